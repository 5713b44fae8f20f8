"""The private Redis, for workers on one machine. Run as a module, this is its keeper."""

import subprocess
import sys
import time
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from crawlproj.errors import UserError, one_line
from crawlproj.services.binaries import find_redis
from crawlproj.services.home import default_home, private_folder, socket_folder
from crawlproj.services.supervisor import Keeping

START_SECONDS = 20


class PrivateRedis:
    def __init__(self, home: Path | None = None) -> None:
        self.home = home or default_home()
        self.keeping = Keeping(self.home, "redis")
        self.socket = socket_folder(self.home / "redis") / "socket"

    def connect(self) -> str:
        """Start the server if need be, and return its URL. It stays up as long as this process does."""
        deadline = time.monotonic() + START_SECONDS
        with self.keeping.starting():
            while True:
                with self.keeping.vacancy() as start_keeper:
                    if start_keeper:
                        private_folder(self.socket.parent)
                        start_keeper("crawlproj.services.redis", find_redis(self.home))
                try:
                    with self.client() as client:
                        client.ping()
                    return f"unix://{self.socket}"
                except redis.ConnectionError as error:
                    if time.monotonic() > deadline:
                        raise UserError(
                            f"The private Redis did not start ({one_line(error)}): see {self.keeping.log}."
                        ) from error
                    time.sleep(0.02)

    def client(self) -> redis.Redis:
        return redis.Redis(unix_socket_path=str(self.socket), retry=Retry(NoBackoff(), 0))


class Server:
    def __init__(self, private: PrivateRedis, program: str) -> None:
        self._private = private
        self.stop_quietly()  # one that outlived its keeper holds nothing that the workers cannot rebuild
        options = [
            "--port",
            "0",
            "--unixsocket",
            str(private.socket),
            "--save",
            "",
            "--dir",
            str(private.socket.parent),
        ]
        self._child = subprocess.Popen([program, *options, "--loglevel", "warning"])

    def alive(self) -> bool:
        return self._child.poll() is None

    def visitors(self) -> int:
        return 0

    def stop(self) -> None:
        self._child.terminate()
        self._child.wait()

    def stop_quietly(self) -> None:
        try:
            with self._private.client() as client:
                client.shutdown(nosave=True)
        except redis.ConnectionError:
            return


if __name__ == "__main__":
    _private = PrivateRedis(Path(sys.argv[1]))
    _private.keeping.keep(Server(_private, sys.argv[2]), int(sys.argv[3]))
