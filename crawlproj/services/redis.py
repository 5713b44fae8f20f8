"""The private Redis, for workers on one machine, as its clients see it."""

import time
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from crawlproj.errors import UserError, one_line
from crawlproj.services.binaries import find_redis
from crawlproj.services.home import default_home, private_folder
from crawlproj.services.sockets import client_path, link_socket
from crawlproj.services.supervisor import Supervisor

START_SECONDS = 20


class PrivateRedis:
    def __init__(self, home: Path | None = None) -> None:
        self.home = home or default_home()
        self.supervisor = Supervisor(self.home, "redis")
        self.socket = self.home / "redis" / "socket"

    def connect(self) -> str:
        """Start the server if need be, and return its URL. It stays up as long as this process does."""
        with self.supervisor.starting():
            link_socket(self.socket)
            deadline = time.monotonic() + START_SECONDS
            while True:
                self.supervisor.ensure_daemon("crawlproj.services.redis_daemon", self._prepare)
                try:
                    with self.client() as client:
                        client.ping()
                    return f"unix://{client_path(self.socket)}"
                except redis.ConnectionError as error:
                    if time.monotonic() > deadline:
                        raise UserError(
                            f"The private Redis did not start ({one_line(error)}): see {self.supervisor.log}."
                        ) from error
                    time.sleep(0.02)

    def client(self) -> redis.Redis:
        return redis.Redis(unix_socket_path=str(client_path(self.socket)), retry=Retry(NoBackoff(), 0))

    def _prepare(self) -> Path:
        private_folder(self.socket.parent)
        return find_redis(self.home)
