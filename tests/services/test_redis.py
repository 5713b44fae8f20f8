"""The private Redis."""

import subprocess
import sys

import pytest
import redis

from crawlproj.services.redis import PrivateRedis
from tests.support.product import wait_until

CLIENT = """import pathlib, sys, crawlproj.services.redis as r
for _ in sys.stdin: print(r.PrivateRedis(pathlib.Path(sys.argv[1])).connect(), flush=True)"""


@pytest.mark.parametrize("name", ["plain", """Jo's "web" \\ study""", "a,b 100% #1?" * 10])
def test_in_any_home_it_is_replaced_when_its_socket_is_removed_and_stops_after_its_last_client(home, name):
    private = PrivateRedis(home / name)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLIENT, private.home], **pipes) as client:

        def connect_and_get_pid():
            print(file=client.stdin, flush=True)
            with redis.from_url(client.stdout.readline().rstrip("\n")) as server:
                return server.info()["process_id"]

        first = connect_and_get_pid()
        assert connect_and_get_pid() == first
        private.socket.unlink()
        assert connect_and_get_pid() != first
    wait_until(lambda: not private.socket.exists())
