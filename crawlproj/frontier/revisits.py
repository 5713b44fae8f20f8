"""Continuous mode: go on making pages pending as they come due."""

import asyncio
import time
from datetime import UTC, datetime

from crawlproj.frontier.enqueuer import Enqueuer
from crawlproj.frontier.frontier import Frontier
from crawlproj.frontier.writer import BatchWriter
from crawlproj.store.async_database import AsyncDatabase
from crawlproj.store.crawling.depths import remeasure
from crawlproj.store.crawling.revisits import mark_due, next_due
from crawlproj.store.crawling.site_wide import mark_site_wide

LONGEST_SLEEP = 3600.0
SHARE_OF_TIME = 0.02  # finding what is due reads every page's row


async def revisit_for_ever(
    frontier: Frontier, database: AsyncDatabase, writer: BatchWriter, enqueuer: Enqueuer, days: float
) -> None:
    while True:
        began = time.monotonic()
        await database.call(mark_due, days)
        frontier.reload()
        await writer.flush()
        due = await database.call(next_due, days)
        if await database.call(remeasure):
            enqueuer.forget()
        await database.call(mark_site_wide)
        # A page that is fetched meanwhile is due after no less than an eighth of the mean.
        wait = min((due - datetime.now(UTC)).total_seconds() if due else LONGEST_SLEEP, days * 86400 / 8, LONGEST_SLEEP)
        await asyncio.sleep(max(wait, (time.monotonic() - began) / SHARE_OF_TIME, 0.5))
