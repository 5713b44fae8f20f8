"""The detached process that runs the private PostgreSQL: see `supervisor`."""

import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psycopg2

from crawlproj.errors import UserError
from crawlproj.services.postgres import Cluster
from crawlproj.services.postmaster import running_pid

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


class PostgresServer:
    """The server's process: a new child, or one that is still running because an earlier daemon was killed."""

    def __init__(self, cluster: Cluster, binaries: Path) -> None:
        self._cluster = cluster
        self._child = None if running_pid(cluster.data) else _start(cluster, binaries)

    def is_alive(self) -> bool:
        return self._child.poll() is None if self._child else running_pid(self._cluster.data) is not None

    def has_connections(self) -> bool:
        try:
            self._cluster.link_socket()
            with closing(psycopg2.connect(self._cluster.url)) as connection, connection.cursor() as cursor:
                cursor.execute("select from pg_stat_activity where backend_type = 'client backend'")
                return cursor.rowcount > 1
        except psycopg2.Error, OSError, UserError:
            return False

    def stop(self) -> None:
        if self._child:
            self._child.send_signal(signal.SIGINT)
        else:
            self._cluster.request_shutdown()
        while self.is_alive():
            time.sleep(0.02)


def _start(cluster: Cluster, binaries: Path) -> subprocess.Popen[bytes]:
    # PostgreSQL refuses to start if any process has the number in one of these. It still checks its shared memory,
    # which keeps it out while a process of an earlier server remains.
    for stale in (cluster.data / "postmaster.pid", Path(f"{cluster.socket}.lock")):
        stale.unlink(missing_ok=True)
    # The server works in its data folder, so this is ".." unless that is a link. An absolute path may be too long.
    socket_folder = str(cluster.folder.resolve().relative_to(cluster.data.resolve(), walk_up=True))
    settings = SERVER_SETTINGS | {"unix_socket_directories": f'"{socket_folder.replace('"', '""')}"'}
    options = [f"--{name}={value}" for name, value in settings.items()]
    return subprocess.Popen([binaries / "postgres", "-D", cluster.data, *options], **cluster.run_as)


if __name__ == "__main__":
    _cluster = Cluster(Path(sys.argv[1]))
    _cluster.supervisor.supervise(PostgresServer(_cluster, Path(sys.argv[2])), int(sys.argv[3]))
