"""WORKERS=N: this process starts the other workers of a fleet on one machine, and they end when it does."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Callable

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from crawlproj.errors import UserError
from crawlproj.runtime.processes import python_module

FOLLOWER = "CRAWLPROJ_FOLLOWER"  # set in the environment of the others
SECRET = {"DATABASE_URL": "CRAWLPROJ_DATABASE_URL", "REDIS_URL": "CRAWLPROJ_REDIS_URL"}  # kept out of `ps`


class Followers:
    def __init__(self, command: list[str], settings: BaseSettings) -> None:
        """`command` is what follows `crawlproj`, without settings."""
        self._number = 0 if FOLLOWER in os.environ else settings.getint("WORKERS") - 1
        if self._number and settings["FEEDS"]:
            raise UserError("Several workers cannot write one feed: leave out -o, and use `crawlproj export`.")
        given = {
            name: json.dumps(value.copy_to_dict()) if isinstance(value, BaseSettings) else value
            for name, value in settings.items()
            if settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"] and name not in SECRET
        }
        given |= {"LOG_LEVEL": "WARNING"} if settings["LOG_LEVEL"] == "INFO" else {}
        flags = [word for name, value in given.items() for word in ("-s", f"{name}={value}")]
        self._command = python_module("crawlproj.__main__", *command, *flags)
        self._environment = {
            **os.environ,
            FOLLOWER: "1",
            **{key: settings[name] for name, key in SECRET.items() if settings[name]},
        }
        self._processes: list[subprocess.Popen[bytes]] = []

    def start(self) -> None:
        # In sessions of their own, they hear of a Ctrl-C once, from us.
        self._processes = [
            subprocess.Popen(self._command, stdin=subprocess.PIPE, env=self._environment, start_new_session=True)
            for _ in range(self._number)
        ]

    async def stop(self) -> None:
        if self._processes:
            await asyncio.to_thread(self.end)

    def end(self) -> None:
        """Tell the others to stop, and wait until they have."""
        processes, self._processes = self._processes, []
        for process in processes:
            assert process.stdin
            process.stdin.close()
        failed = sum(bool(process.wait()) for process in processes)
        if failed:
            print(f"{failed} of the other workers failed; the rest took over their work.", file=sys.stderr)


def when_leader_ends(stop: Callable[[], None]) -> None:
    """The leader holds the other end of standard input, so this holds even if it is killed."""
    loop = asyncio.get_running_loop()

    def ended() -> None:
        loop.remove_reader(sys.stdin.fileno())
        stop()

    if FOLLOWER in os.environ:
        loop.add_reader(sys.stdin.fileno(), ended)
