"""Keeps a private server running while any command uses it, by means of three file locks in CRAWLPROJ_HOME.

A detached daemon runs the server. The locks are:

- clients: each command holds it shared until it ends. The daemon stops the server once it can take it exclusively.
- daemon: the daemon holds it while it lives, so a command that can take it knows that it must start one.
- start: a command holds it while it waits for the server, so that only one at a time starts it.
"""

import fcntl
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Protocol

from crawlproj.errors import UserError, one_line
from crawlproj.runtime.processes import python_module
from crawlproj.services.home import make_home

LINGER_SECONDS = 2.0  # so that a script's next command finds the server still up
DAEMON_LOCK = "keeper"  # part of a file's name, which must be the same for every release that shares a home


class Server(Protocol):
    """A server's process, as its daemon sees it."""

    def is_alive(self) -> bool: ...

    def has_connections(self) -> bool:
        """Say whether a program that holds no lock, such as a notebook, is using the server."""

    def stop(self) -> None: ...


@dataclass(frozen=True)
class Supervisor:
    home: Path
    name: str  # of the server, in messages and in the names of its log and locks

    @property
    def log(self) -> Path:
        return self.home / f"{self.name}.log"

    @property
    def _stay_up_marker(self) -> Path:
        """A file whose modification time is the moment before which no server is stopped."""
        return self.home / "keep-until"

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Count this process as a client until it ends, and keep others from starting the server meanwhile."""
        try:
            _register_client(self)
            with self.lock_file("start") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except OSError as error:
            raise UserError(
                f"The private {self.name} cannot use {error.filename or self.home} ({one_line(error)}): "
                "set CRAWLPROJ_HOME to a folder of your own."
            ) from error

    def ensure_daemon(self, module: str, prepare: Callable[[], Path]) -> bool:
        """Run the module as the daemon unless one is alive, and return whether it was started.

        `prepare` is called first, and returns where the server's programs are. The module's arguments are the home,
        that path, and the descriptor to pass to `supervise`.
        """
        with self.lock_file(DAEMON_LOCK) as lock:
            if not _try_lock(lock):
                return False
            self._detach(python_module(module, self.home, prepare(), lock.fileno()), lock)
            return True

    def stay_up(self, seconds: float) -> None:
        """Keep the server up for that long even without clients, so that another program can connect."""
        self._stay_up_marker.touch()
        os.utime(self._stay_up_marker, (time.time() + seconds,) * 2)

    def supervise(self, server: Server, daemon_lock: int) -> None:
        """The daemon's loop: stop the server once nothing has used it for LINGER_SECONDS, or return if it dies."""
        last_used, marker = time.monotonic(), self._stay_up_marker
        with self.lock_file("clients") as clients:
            while server.is_alive():
                time.sleep(0.2)
                if not _try_lock(clients) or (marker.exists() and marker.stat().st_mtime > time.time()):
                    last_used = time.monotonic()
                elif time.monotonic() > last_used + LINGER_SECONDS:
                    if not server.has_connections():
                        server.stop()
                        break
                    last_used = time.monotonic()
                fcntl.flock(clients, fcntl.LOCK_UN)
            # Released before the clients' lock, so that a client that waits for that one starts a new daemon.
            os.close(daemon_lock)

    def lock_file(self, purpose: str) -> IO[str]:
        return _open_private(self.home / f".{self.name}-{purpose}.lock")

    def _detach(self, command: Sequence[str], lock: IO[str]) -> None:
        with _open_private(self.log) as log:
            # The shell ends at once, so the daemon is not this process's child.
            subprocess.run(
                ["/bin/sh", "-c", '"$@" &', "sh", *command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
                cwd="/",
                check=True,
            )


def _try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open_private(path: Path) -> IO[str]:
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "a")


@cache
def _register_client(supervisor: Supervisor) -> int:
    """Take the clients' lock for the rest of this process's life. This waits while a daemon is stopping the server."""
    make_home(supervisor.home)
    with supervisor.lock_file("clients") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        return os.dup(lock.fileno())
