"""A worker's place in its fleet, which lasts while its heartbeat reaches the database."""

import asyncio
import logging
import os
import secrets
import socket
import time

from crawlproj.download.errors import NotLeasedError
from crawlproj.store.async_database import AsyncDatabase
from crawlproj.store.crawling import workers

logger = logging.getLogger(__name__)

STEADY_SECONDS = 3.0  # after an outage everyone has been silent, so nobody is evicted until all have had this long
VALID_SECONDS = workers.SILENCE_SECONDS - 1


class Membership:
    def __init__(self, database: AsyncDatabase) -> None:
        self.id = secrets.randbits(62) | 2**62  # all of one length, so that none begins another
        self.others: list[workers.WorkerRow] = []
        self.evicted = False  # the others took this worker for dead, and have its sites
        self._database = database
        self._valid_until = self._steady_since = self._last_beat = 0.0

    @property
    def is_valid(self) -> bool:
        return time.monotonic() < self._valid_until

    async def wait_until_valid(self) -> None:
        while not self.is_valid:
            if self.evicted:
                raise NotLeasedError
            await asyncio.sleep(0.05)

    async def join(self) -> None:
        await self._database.call(workers.join, self.id, f"{socket.gethostname()}:{os.getpid()}")
        self.evicted = False

    async def beat(self, servers: int, pages: int) -> workers.CrawlState | None:
        """Show that this worker lives, and evict those that do not. Return the crawl's state, unless evicted."""
        began = time.monotonic()
        crawl, self.others = await self._database.call(workers.heartbeat, self.id, servers, pages)
        if crawl is None and not self.evicted:
            logger.warning("This worker was silent for too long. It gives up its sites, and joins again.")
        self.evicted = crawl is None
        self._valid_until = 0.0 if self.evicted else began + VALID_SECONDS
        now = time.monotonic()
        if now - self._last_beat >= STEADY_SECONDS / 2:
            self._steady_since = now
        self._last_beat = now
        if now - self._steady_since > STEADY_SECONDS:
            await self._database.call(workers.evict_silent_workers)
        return crawl
