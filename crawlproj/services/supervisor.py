"""A private server that runs while any command uses it.

Each client holds a shared lock while it lives. A detached keeper runs the server, and stops it once it can have that
lock to itself. The keeper holds a second lock, which tells clients that it is alive.
"""

import fcntl
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO, Protocol

from crawlproj.errors import UserError, one_line
from crawlproj.runtime.processes import python_module
from crawlproj.services.home import make_home

LINGER_SECONDS = 2.0  # a script's next command finds the server still up


class Server(Protocol):
    def alive(self) -> bool: ...
    def visitors(self) -> int | None: ...
    def stop(self) -> None: ...


@dataclass(frozen=True)
class Keeping:
    home: Path
    name: str

    @property
    def log(self) -> Path:
        return self.home / f"{self.name}.log"

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Count this process as a client until it ends, and keep others from starting the server meanwhile."""
        try:
            _join(self)
            with self.lock_file("start") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except OSError as error:
            raise UserError(
                f"The private {self.name} cannot use {error.filename or self.home} ({one_line(error)}): "
                "set CRAWLPROJ_HOME to a folder of your own."
            ) from error

    @contextmanager
    def vacancy(self) -> Iterator[Callable[[str, Path], None] | None]:
        """If there is no keeper, yield what starts one, given its module and where the server's programs are."""
        with self.lock_file("keeper") as lock:
            yield partial(self._start_keeper, lock) if _has_lock(lock) else None

    def keep_up(self, seconds: float) -> None:
        """Keep the server up for a while after its last client, so that another program can connect."""
        marker = self.home / "keep-until"
        marker.touch()
        os.utime(marker, (time.time() + seconds,) * 2)

    def keep(self, server: Server, keeper_lock: int) -> None:
        """Be the keeper, until the server has stopped."""
        used, marker = time.monotonic(), self.home / "keep-until"
        with self.lock_file("clients") as clients:
            while server.alive():
                time.sleep(0.2)
                if not _has_lock(clients) or (marker.exists() and marker.stat().st_mtime > time.time()):
                    used = time.monotonic()
                elif time.monotonic() > used + LINGER_SECONDS:
                    if not server.visitors():
                        server.stop()
                        break
                    used = time.monotonic()
                fcntl.flock(clients, fcntl.LOCK_UN)
            # A client that waits for the clients' lock must find this keeper gone.
            os.close(keeper_lock)

    def lock_file(self, purpose: str) -> IO[str]:
        return _open_private(self.home / f".{self.name}-{purpose}.lock")

    def _start_keeper(self, lock: IO[str], module: str, programs: Path) -> None:
        with _open_private(self.log) as log:
            # The shell ends at once, which leaves the keeper nobody's child.
            subprocess.run(
                ["/bin/sh", "-c", '"$@" &', "sh", *python_module(module, self.home, programs, lock.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
                cwd="/",
                check=True,
            )


def _has_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open_private(path: Path) -> IO[str]:
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "a")


@cache
def _join(keeping: Keeping) -> int:
    """This waits while a keeper is stopping the server."""
    make_home(keeping.home)
    with keeping.lock_file("clients") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        return os.dup(lock.fileno())
