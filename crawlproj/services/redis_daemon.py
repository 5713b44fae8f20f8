"""The detached process that runs the private Redis: see `supervisor`."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import redis

from crawlproj.services.redis import PrivateRedis


class RedisServer:
    """The server's process. It is always a new one, since the workers can rebuild all that it holds."""

    def __init__(self, private: PrivateRedis, program: str) -> None:
        with suppress(redis.ConnectionError), private.client() as client:
            client.shutdown(nosave=True)  # one is still running if an earlier daemon was killed
        self._socket = private.socket
        self._socket.unlink(missing_ok=True)
        options = ["--port", "0", "--unixsocket", self._socket.name, "--save", "", "--loglevel", "warning"]
        self._child = subprocess.Popen([program, *options], cwd=self._socket.parent)
        while self._child.poll() is None and not self._socket.exists():
            time.sleep(0.002)

    def is_alive(self) -> bool:
        """A server whose socket has been removed is stopped, so that the next client starts one that it can reach."""
        if not self._socket.exists():
            self.stop()
        return self._child.poll() is None

    def has_connections(self) -> bool:
        return False  # only crawlproj's commands know its address

    def stop(self) -> None:
        self._child.terminate()
        self._child.wait()


if __name__ == "__main__":
    _private = PrivateRedis(Path(sys.argv[1]))
    _private.supervisor.supervise(RedisServer(_private, sys.argv[2]), int(sys.argv[3]))
