"""The detached process that runs the private PostgreSQL, and stops it once nobody uses it.

It inherits the lock on `keeper.lock`, which tells clients that it is alive.
"""

import fcntl
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

import psycopg2

from crawlproj.store.cluster import Cluster

LINGER_SECONDS = 2.0  # a script's next command finds the server still up
SERVER_SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "shared_buffers": "512MB",
    "work_mem": "64MB",
    "maintenance_work_mem": "256MB",
    "max_wal_size": "4GB",
    "random_page_cost": "1.1",
    "autovacuum_naptime": "1s",  # each fetch leaves a dead row, whose room new URLs can use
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


def _has_lock(clients: IO[str]) -> bool:
    try:
        fcntl.flock(clients, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def keep(cluster: Cluster, binaries: Path, keeper_lock: int) -> None:
    server, used, marker = Server(cluster, binaries), time.monotonic(), cluster.home / "keep-until"
    with cluster.lock_file("clients") as clients:
        while server.alive():
            time.sleep(0.2)
            if not _has_lock(clients) or (marker.exists() and marker.stat().st_mtime > time.time()):
                used = time.monotonic()
            elif time.monotonic() > used + LINGER_SECONDS:
                if server.visitors():
                    used = time.monotonic()
                else:
                    server.stop()
                    break
            fcntl.flock(clients, fcntl.LOCK_UN)
        # A client that waits for the clients' lock must find this keeper gone.
        os.close(keeper_lock)


if __name__ == "__main__":
    keep(Cluster(Path(sys.argv[1])), Path(sys.argv[2]), int(sys.argv[3]))
