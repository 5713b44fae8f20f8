"""The detached process that runs the private PostgreSQL: see `keeping`."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psycopg2

from crawlproj.services.postgres import Cluster

SERVER_SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "shared_buffers": "512MB",
    "work_mem": "64MB",
    "maintenance_work_mem": "256MB",
    "max_wal_size": "4GB",
    "random_page_cost": "1.1",
    "autovacuum_naptime": "1s",  # each fetch leaves a dead row, whose room new URLs can use
    "max_connections": "200",
    "jit": "off",
    "log_checkpoints": "off",
    "log_min_error_statement": "panic",  # a batch is megabytes long
}


class Server:
    """The server process: our child, or one that outlived an earlier keeper."""

    def __init__(self, cluster: Cluster, binaries: Path) -> None:
        self._cluster = cluster
        self._child: subprocess.Popen[bytes] | None = None
        if self.visitors() is None:
            settings = {**SERVER_SETTINGS, "unix_socket_directories": f'"{cluster.socket_folder}"'}
            options = [f"--{name}={value}" for name, value in settings.items()]
            self._child = subprocess.Popen([binaries / "postgres", "-D", cluster.data, *options], **cluster.owner)
        self._pid = self._child.pid if self._child else int((cluster.data / "postmaster.pid").read_text().split()[0])

    def visitors(self) -> int | None:
        """Return how many other programs are connected, or None if the server does not answer."""
        try:
            with closing(psycopg2.connect(self._cluster.url)) as connection, connection.cursor() as cursor:
                cursor.execute("select from pg_stat_activity where backend_type = 'client backend'")
                return cursor.rowcount - 1
        except psycopg2.Error:
            return None

    def alive(self) -> bool:
        return self._child.poll() is None if self._child else self.visitors() is not None

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGINT)
        if self._child:
            self._child.wait()
        while not self._child and (self._cluster.data / "postmaster.pid").exists():
            time.sleep(0.05)


if __name__ == "__main__":
    _cluster = Cluster(Path(sys.argv[1]))
    _cluster.keeping.keep(Server(_cluster, Path(sys.argv[2])), int(sys.argv[3]))
