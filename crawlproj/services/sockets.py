"""The path by which clients reach a private server's Unix socket.

The server binds its socket in the home by a relative name, so any home will do for it. A client needs a path that is
short and can stand in a URL. Where the socket's own path is not, it uses a symbolic link under /tmp. Each client makes
that link again, so cleaning /tmp does no harm.
"""

import hashlib
from pathlib import Path

from crawlproj.services.home import private_folder

LONGEST_FOLDER = 88  # bytes; macOS allows 103 for the folder and "/.s.PGSQL.5432"


def client_path(socket: Path) -> Path:
    """Return the socket's own path if clients can use it, or else that of the link."""
    folder = bytes(socket.parent)
    if len(folder) <= LONGEST_FOLDER and str(socket).isprintable() and not set(folder) & set(b",%?#"):
        return socket
    return Path("/tmp", f"crawlproj-{hashlib.sha256(folder).hexdigest()[:16]}", socket.name)


def link_socket(socket: Path, user: int = -1, group: int = -1) -> None:
    """Make `client_path` lead to the socket, in a folder that only that user, or else this process's, can enter."""
    if (link := client_path(socket)) == socket:
        return
    private_folder(link.parent, user, group)
    if not link.is_symlink() or link.readlink() != socket:
        link.unlink(missing_ok=True)
        link.symlink_to(socket)
