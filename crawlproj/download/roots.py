"""The root certificates that are trusted."""

import re
import ssl
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import certifi

_CERTIFICATE = re.compile(rb"-----BEGIN (?:TRUSTED )?CERTIFICATE-----[\w\s+/=]+-----END [A-Z ]+-----")


def trusted_roots() -> bytes:
    """Return in PEM the system's roots, or those that SSL_CERT_FILE and SSL_CERT_DIR name, and Mozilla's."""
    paths = ssl.get_default_verify_paths()
    return _read_roots(paths.cafile, paths.capath)


@cache
def _read_roots(file: str | None, folder: str | None) -> bytes:
    hashed = Path(folder).glob("[0-9a-f]" * 8 + ".[0-9]*") if folder else ()
    roots: dict[bytes, bytes] = {}
    for path in filter(None, (file, *hashed, certifi.where())):
        with suppress(FileNotFoundError, PermissionError):  # as OpenSSL passes over them
            roots |= {b"".join(root.split()): root for root in _CERTIFICATE.findall(Path(path).read_bytes())}
    return b"\n".join(roots.values()) + b"\n"


class RootsFile:
    """The trusted roots in one file. Given in any other way, libcurl would parse them again for each connection."""

    def __init__(self) -> None:
        self._path: Path | None = None

    def path(self) -> bytes:
        if not (self._path and self._path.exists()):  # a crawl may outlast the cleaning of temporary files
            roots = trusted_roots()
            with tempfile.NamedTemporaryFile(prefix="crawlproj-roots-", suffix=".pem", delete=False) as file:
                file.write(roots)
            self._path = Path(file.name)
        return bytes(self._path)

    def close(self) -> None:
        if self._path:
            self._path.unlink(missing_ok=True)
