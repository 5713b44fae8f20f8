"""The private PostgreSQL, as its clients see it.

Each client holds a shared lock on `clients.lock` while it lives, and starts a keeper (see `keeper`) if there is none.
"""

import fcntl
import hashlib
import os
import pwd
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

import platformdirs
import psycopg2
from psycopg2.extensions import connection as Connection  # noqa: N812

from crawlproj.errors import UserError, one_line
from crawlproj.processes import python_module
from crawlproj.store.binaries import find_binaries

LONGEST_SOCKET_FOLDER = 88  # bytes; macOS allows 103 for the folder and "/.s.PGSQL.5432"
START_SECONDS = 600  # recovery after a crash may replay gigabytes


def default_home() -> Path:
    """Return the folder for all that crawlproj keeps. Root's lies outside /root, which PostgreSQL may not enter."""
    if chosen := os.environ.get("CRAWLPROJ_HOME"):
        return Path(chosen).expanduser().resolve()
    return Path("/var/lib/crawlproj") if os.geteuid() == 0 else platformdirs.user_data_path("crawlproj")


def make_home(home: Path) -> Path:
    if not home.exists():
        home.mkdir(parents=True, exist_ok=True)
        home.chmod(0o711 if os.geteuid() == 0 else 0o700)
    return home


@dataclass(frozen=True)
class Cluster:
    home: Path

    @property
    def folder(self) -> Path:
        return self.home / "database"

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def log(self) -> Path:
        return self.home / "database.log"

    @property
    def socket_folder(self) -> Path:
        if len(bytes(self.folder)) <= LONGEST_SOCKET_FOLDER and "," not in str(self.folder):
            return self.folder
        return Path("/tmp", f"crawlproj-{hashlib.sha256(bytes(self.folder)).hexdigest()[:16]}")

    @property
    def url(self) -> str:
        return f"postgresql://crawlproj@/postgres?host={quote(str(self.socket_folder))}&port=5432"

    @cached_property
    def owner(self) -> dict[str, Any]:
        """The arguments with which `subprocess` runs PostgreSQL, which refuses to be root."""
        if os.geteuid() != 0:
            return {}
        if self.data.exists():
            user, group = self.data.stat().st_uid, self.data.stat().st_gid
        else:
            try:
                account = pwd.getpwnam("postgres")
            except KeyError:
                account = pwd.getpwnam("nobody")
            user, group = account.pw_uid, account.pw_gid
        return {"user": user, "group": group, "extra_groups": []}

    def binaries(self) -> Path:
        version = self.data / "PG_VERSION"
        return find_binaries(self.home, int(version.read_text()) if version.exists() else None)

    def connect(self) -> Connection:
        """Connect, first making and starting the server if need be. It stays up as long as this process does."""
        try:
            _join(self)
            with self._starting():
                return self._wait_for_server()
        except OSError as error:
            raise UserError(
                f"The private database cannot use {error.filename or self.home} ({one_line(error)}): "
                "set CRAWLPROJ_HOME to a folder of your own."
            ) from error

    def keep_up(self, seconds: float) -> None:
        """Keep the server up for a while after its last client, so that another program can connect."""
        marker = self.home / "keep-until"
        marker.touch()
        os.utime(marker, (time.time() + seconds,) * 2)

    def lock_file(self, name: str) -> IO[str]:
        return _open_private(self.home / f"{name}.lock")

    @contextmanager
    def _starting(self) -> Iterator[None]:
        with self.lock_file("start") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _wait_for_server(self) -> Connection:
        began, keepers = time.monotonic(), 0
        while True:
            keepers += self._ensure_keeper()
            try:
                return psycopg2.connect(self.url, sslmode="disable", target_session_attrs="any")
            except psycopg2.OperationalError as error:
                # After a crash, the old server's children can keep a new one out for a moment.
                if keepers > 8 or time.monotonic() > began + START_SECONDS:
                    raise UserError(
                        f"The private database did not start ({self._last_complaint() or one_line(error)}): "
                        f"see {self.log}."
                    ) from error
                time.sleep(0.01 + 0.1 * max(0, keepers - 1))

    def _ensure_keeper(self) -> bool:
        """Start a keeper unless one is alive, and say whether it was needed."""
        with self.lock_file("keeper") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            self._make_private(self.folder)
            self._make_private(self.socket_folder)
            binaries = self.binaries()
            if not self.data.exists():
                self._initialise(binaries)
            command = python_module("crawlproj.store.keeper", self.home, binaries, lock.fileno())
            with _open_private(self.log) as log:
                # The shell ends at once, which leaves the keeper nobody's child.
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
            return True

    def _make_private(self, folder: Path) -> None:
        user = self.owner.get("user", os.geteuid())
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.is_symlink() or folder.lstat().st_uid not in (user, os.geteuid()):
            raise UserError(f"{folder} belongs to another user: remove it, or set CRAWLPROJ_HOME to another folder.")
        os.chown(folder, user, self.owner.get("group", -1), follow_symlinks=False)
        folder.chmod(0o700)
        if self.owner and subprocess.run(["test", "-w", folder], check=False, **self.owner).returncode:
            raise UserError(
                f"PostgreSQL will not run as root, and no other user may enter {self.home}: "
                "set CRAWLPROJ_HOME to a folder that others can reach, such as /var/lib/crawlproj."
            )

    def _initialise(self, binaries: Path) -> None:
        """Make the data folder under another name, so that an interrupted attempt is never taken for a database."""
        draft = self.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        locale = "en_US.UTF-8" if os.uname().sysname == "Darwin" else "C.UTF-8"
        options = ["--username=crawlproj", "--auth=trust", "--encoding=UTF8", "--locale=C", f"--lc-ctype={locale}"]
        initdb = subprocess.run(
            [binaries / "initdb", *options, draft], capture_output=True, text=True, cwd="/", check=False, **self.owner
        )
        if initdb.returncode:
            cause = " ".join(initdb.stderr.split())
            raise UserError(f"The private database could not be made in {self.folder} ({cause}): set DATABASE_URL.")
        draft.rename(self.data)

    def _last_complaint(self) -> str:
        lines = self.log.read_text(errors="replace").splitlines()[-20:]
        return next((line.partition(":  ")[2] for line in reversed(lines) if "FATAL:" in line or "PANIC:" in line), "")


def _open_private(path: Path) -> IO[str]:
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "a")


@cache
def _join(cluster: Cluster) -> int:
    """Count this process as a client until it ends. This waits while a keeper is stopping the server."""
    make_home(cluster.home)
    with cluster.lock_file("clients") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        return os.dup(lock.fileno())
