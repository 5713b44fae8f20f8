"""The private PostgreSQL, as its clients see it."""

import os
import pwd
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psycopg2
from psycopg2.extensions import connection as Connection  # noqa: N812

from crawlproj.errors import UserError, one_line
from crawlproj.services.binaries import find_binaries, runnable_initdb
from crawlproj.services.home import private_folder
from crawlproj.services.postmaster import is_ready, running_pid
from crawlproj.services.sockets import client_path, link_socket
from crawlproj.services.supervisor import Supervisor

START_SECONDS = 600  # recovery after a crash may replay gigabytes
MOST_STARTS = 9  # after a crash, the old server's processes can keep a new one out for a moment


@dataclass(frozen=True)
class Cluster:
    """The data folder and server under one home."""

    home: Path

    @property
    def folder(self) -> Path:
        return self.home / "database"

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def supervisor(self) -> Supervisor:
        return Supervisor(self.home, "database")

    @property
    def socket(self) -> Path:
        return self.folder / ".s.PGSQL.5432"

    @property
    def url(self) -> str:
        return f"postgresql://crawlproj@/postgres?host={quote(str(client_path(self.socket).parent))}&port=5432"

    @cached_property
    def run_as(self) -> dict[str, Any]:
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
        with self.supervisor.starting():
            self.link_socket()
            return self._wait_for_server()

    def link_socket(self) -> None:
        link_socket(self.socket, *self._owner)

    def request_shutdown(self) -> None:
        """Tell the server, if it is running, to end its sessions and stop."""
        if pid := running_pid(self.data):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGINT)

    @property
    def _owner(self) -> tuple[int, int]:
        return self.run_as.get("user", -1), self.run_as.get("group", -1)

    def _wait_for_server(self) -> Connection:
        began, starts = time.monotonic(), 0
        while True:
            starts += self.supervisor.ensure_daemon("crawlproj.services.postgres_daemon", self._prepare)
            try:
                return psycopg2.connect(self.url, sslmode="disable", target_session_attrs="any")
            except psycopg2.OperationalError as error:
                if starts >= MOST_STARTS or time.monotonic() > began + START_SECONDS:
                    raise UserError(
                        f"The private database did not start ({self._last_logged_error() or one_line(error)}): "
                        f"see {self.supervisor.log}."
                    ) from error
            if is_ready(self.data) and not self.socket.exists():
                self.request_shutdown()  # PostgreSQL makes its socket only when it starts
            time.sleep(0.01 + 0.1 * max(0, starts - 1))

    def _prepare(self) -> Path:
        """Make the data folder if there is none, and return the folder of the programs that can run it."""
        private_folder(self.folder, *self._owner)
        if self.run_as and subprocess.run(["test", "-w", self.folder], check=False, **self.run_as).returncode:
            raise UserError(
                f"PostgreSQL will not run as root, and no other user may enter {self.home}: "
                "set CRAWLPROJ_HOME to a folder that others can reach, such as /var/lib/crawlproj."
            )
        binaries = self.binaries()
        if not self.data.exists():
            self._initialise(binaries)
        return binaries

    def _initialise(self, binaries: Path) -> None:
        """Make the data folder under another name, so that an interrupted attempt is never taken for a database."""
        draft = self.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        locale = "en_US.UTF-8" if os.uname().sysname == "Darwin" else "C.UTF-8"
        options = ["--username=crawlproj", "--auth=trust", "--encoding=UTF8", "--locale=C", f"--lc-ctype={locale}"]
        with runnable_initdb(binaries) as program:
            command = [str(program), *options, "--no-instructions", str(draft)]
            initdb = subprocess.run(command, capture_output=True, text=True, cwd="/", check=False, **self.run_as)
        if initdb.returncode:
            cause = " ".join(initdb.stderr.split())
            raise UserError(f"The private database could not be made in {self.folder} ({cause}): set DATABASE_URL.")
        draft.rename(self.data)

    def _last_logged_error(self) -> str:
        lines = self.supervisor.log.read_text(errors="replace").splitlines()[-20:]
        return next((line.partition(":  ")[2] for line in reversed(lines) if "FATAL:" in line or "PANIC:" in line), "")
