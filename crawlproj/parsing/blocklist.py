"""Blocks: names and URL prefixes that are not to be asked for anything.

A block is written without a scheme, and holds for http and https alike.

    example.edu               that host, and every host under it
    www.example.edu/          that host alone, on any port
    www.example.edu/staff/    URLs that begin so
    www.example.edu:8080/     that port alone
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from crawlproj.errors import UserError
from crawlproj.parsing.urls import host_of, normalise, origin_of

_SCHEME = re.compile(r"https?://", re.IGNORECASE)


def read_block(typed: str) -> str:
    """Return a host, a domain or a URL prefix in the one spelling that blocks have."""
    text = typed.strip()
    bare = _SCHEME.sub("", text, 1) if _SCHEME.match(text) else text
    name = bare.removeprefix("*").removeprefix(".").removesuffix("*")
    url = normalise(f"{'https' if text.lower().startswith('https:') else 'http'}://{name}")
    usable = url and re.fullmatch(r"[\w.:-]+", host_of(url)) and not re.search(r"[\s*]|^[^/]*@|^(\w+:)?/", name)
    if not (url and usable):
        raise UserError(
            f"{typed[:80]!r} is not a host, a domain or a URL prefix: "
            "write one like example.edu or https://www.example.edu/staff/, with no pattern."
        )
    host, port, path = _parts(url)
    if name.rstrip("/") != bare.rstrip("/*") and path == "/" and not port:
        return host_in_url(host)  # *.example.edu
    whole_domain = bare == text and "/" not in name and not port and path == "/"
    return host_in_url(host) + ("" if whole_domain else f"{port}{path}")


def read_host(typed: str) -> str:
    """Return the one host that a name or a site's address stands for."""
    host, _, path = _parts(f"http://{(block := read_block(typed))}{'/' * ('/' not in block)}")
    if path != "/" or "*" in typed or typed.strip().startswith("."):
        raise UserError(f"{typed[:80]!r} is not one host: write its name alone, such as www.example.edu.")
    return host


def host_in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


class Blocklist:
    def __init__(self, blocks: Iterable[str] = ()) -> None:
        self._domains: dict[str, str] = {}
        self._prefixes: defaultdict[str, list[tuple[str, str, str]]] = defaultdict(list)  # port, path and block
        for block in blocks:
            if "/" in block:
                host, port, path = _parts(f"http://{block}")
                self._prefixes[host].append((port, unquote(path), block))
            else:
                self._domains[host_of(f"http://{block}")] = block

    def __bool__(self) -> bool:
        return bool(self._domains or self._prefixes)

    def blocking(self, url: str) -> str | None:
        """Return a block that covers the URL."""
        if not self:
            return None
        host, port, path = _parts(url)
        port = port or (":443" if url.startswith("https") else ":80")
        for own_port, prefix, block in self._prefixes.get(host, ()):
            if own_port in ("", port) and unquote(path).startswith(prefix):
                return block
        return next(self._over(host), None)

    def touching(self, host: str) -> list[str]:
        """Return the blocks that cover some of the host's URLs, or all."""
        return [*self._over(host), *(block for *_, block in self._prefixes.get(host, ()))]

    def _over(self, host: str) -> Iterator[str]:
        while host:
            if host in self._domains:
                yield self._domains[host]
            host = host.partition(".")[2]


def _parts(url: str) -> tuple[str, str, str]:
    """Return the host, the port with its colon, and the rest."""
    origin = origin_of(url)
    _, colon, port = origin.partition("//")[2].rpartition("]")[2].partition(":")
    return host_of(url), colon + port, url[len(origin) :]
