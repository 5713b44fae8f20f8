"""The batch that is being filled, and its commit."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from crawlproj.store.async_database import AsyncDatabase
from crawlproj.store.crawling.batch import Batch
from crawlproj.store.crawling.changes import Gain
from crawlproj.store.crawling.commit import commit

LONGEST_LAG = 1.0  # no request is made while an older result is uncommitted
MOST_OFFERS = 15_000  # in one batch, so that it commits well within that time


class BatchWriter:
    """Anything may add to `batch`. The frontier's loop commits it, several times a second or on request."""

    def __init__(self, database: AsyncDatabase) -> None:
        self.batch = Batch()
        self._database = database
        self._committing: Batch | None = None
        self._syncs: set[Callable[[], None]] = set()
        self._requested, self._committed = asyncio.Event(), asyncio.Event()
        self._stopped = False

    @property
    def busy(self) -> bool:
        return bool(self.batch or self._committing)

    @property
    def lagging(self) -> bool:
        began = (self._committing and self._committing.began) or self.batch.began
        return len(self.batch.offers) > MOST_OFFERS or bool(began and time.monotonic() - began > LONGEST_LAG)

    def request_commit(self) -> None:
        self._requested.set()

    def sync_before_commit(self, sync: Callable[[], None]) -> None:
        """Have a file made durable, in a thread, before the present batch is committed."""
        self._syncs.add(sync)

    async def flush(self) -> bool:
        """Wait until all that is in the batch now is committed, or the crawl has stopped, and say if it is."""
        batch = self.batch
        while batch and (batch is self.batch or batch is self._committing) and not self._stopped:
            self._committed.clear()
            self.request_commit()
            await self._committed.wait()
        return not self._stopped

    async def wait_for_room(self) -> None:
        while len(self.batch.offers) > MOST_OFFERS and not self._stopped:
            await self.flush()

    async def wait_for_request(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._requested.wait()

    def clear_request(self) -> None:
        self._requested.clear()

    async def commit(self) -> tuple[Batch, dict[int, Gain]]:
        """Commit the batch. Return it, with the sites that gained pending URLs."""
        if self._committing is not None:  # after a batch that failed, a later one could leave gaps in the record
            return Batch(), {}
        batch, syncs = self.batch, self._syncs
        self._committing, self.batch, self._syncs = batch, Batch(), set()
        for sync in syncs:
            await asyncio.to_thread(sync)
        gained = await self._database.call(commit, batch, self._database.shared)
        self._committing = None
        self._committed.set()
        return batch, gained

    def stop(self) -> None:
        """Let nobody wait for a commit any longer."""
        self._stopped = True
        self._committed.set()
