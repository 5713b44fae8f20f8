"""CLOSESPIDER_PAGECOUNT, which all the workers of a run share."""

import asyncio

from crawlproj.store.async_database import AsyncDatabase
from crawlproj.store.crawling.workers import spend


class SharedBudget:
    def __init__(self, database: AsyncDatabase, limit: int) -> None:
        self.limit, self.is_spent = limit, False
        self._database, self._asking = database, asyncio.Lock()
        self._wanted = self._granted = 0

    def note_spent(self, requests: int) -> None:
        """Learn how many requests the workers have taken between them."""
        self.is_spent |= 0 < self.limit <= requests

    async def take(self) -> bool:
        """Take one request, and say if there was one. All who wait are served by one round trip."""
        self._wanted += 1
        async with self._asking:
            if not (self._granted or self.is_spent):
                asked = self._wanted
                self._granted = await self._database.call(spend, asked, self.limit)
                self.is_spent |= self._granted < asked
            granted = self._granted > 0
            self._wanted, self._granted = self._wanted - 1, self._granted - granted
            return granted
