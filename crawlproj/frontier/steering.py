"""What `steer` has put in force, as one run knows it."""

import asyncio
from collections.abc import Collection

from crawlproj.download.errors import RefusedError
from crawlproj.items import Skip, Target
from crawlproj.parsing.blocklist import Blocklist
from crawlproj.store.crawling.blocked import skip_for


class Steering:
    def __init__(self) -> None:
        self.blocklist = Blocklist()
        self.slowed: Collection[str] = ()  # the hosts that have a delay of their own
        self._resumed = asyncio.Event()
        self._resumed.set()

    @property
    def paused(self) -> bool:
        return not self._resumed.is_set()

    @paused.setter
    def paused(self, paused: bool) -> None:
        (self._resumed.clear if paused else self._resumed.set)()

    async def wait_while_paused(self) -> None:
        while self.paused:
            await self._resumed.wait()

    def judge(self, target: Target) -> Skip | None:
        """The last of every crawl's rules, so that a URL counts as blocked only if it would have been fetched."""
        return skip_for(block) if (block := self.blocklist.blocking(target.url)) else None

    def check(self, url: str) -> None:
        """Raise RefusedError if the URL is blocked."""
        if block := self.blocklist.blocking(url):
            raise RefusedError(skip_for(block))
