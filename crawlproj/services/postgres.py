"""The private PostgreSQL, as its clients see it."""

import os
import pwd
import shutil
import subprocess
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psycopg2
from psycopg2.extensions import connection as Connection  # noqa: N812

from crawlproj.errors import UserError, one_line
from crawlproj.services.binaries import find_binaries
from crawlproj.services.home import private_folder, socket_folder
from crawlproj.services.supervisor import Keeping

START_SECONDS = 600  # recovery after a crash may replay gigabytes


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
    def keeping(self) -> Keeping:
        return Keeping(self.home, "database")

    @property
    def socket_folder(self) -> Path:
        return socket_folder(self.folder)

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
        with self.keeping.starting():
            return self._wait_for_server()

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
                        f"see {self.keeping.log}."
                    ) from error
                time.sleep(0.01 + 0.1 * max(0, keepers - 1))

    def _ensure_keeper(self) -> bool:
        """Start a keeper unless one is alive, and say whether it was needed."""
        with self.keeping.vacancy() as start_keeper:
            if start_keeper:
                self._make_private(self.folder)
                self._make_private(self.socket_folder)
                binaries = self.binaries()
                if not self.data.exists():
                    self._initialise(binaries)
                start_keeper("crawlproj.services.postgres_daemon", binaries)
            return bool(start_keeper)

    def _make_private(self, folder: Path) -> None:
        private_folder(folder, self.owner.get("user", -1), self.owner.get("group", -1))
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
        lines = self.keeping.log.read_text(errors="replace").splitlines()[-20:]
        return next((line.partition(":  ")[2] for line in reversed(lines) if "FATAL:" in line or "PANIC:" in line), "")
