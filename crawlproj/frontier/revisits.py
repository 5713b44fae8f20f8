"""Continuous mode: go on making pages pending as they come due."""

import asyncio
import time
from datetime import UTC, datetime

from crawlproj.frontier.frontier import Frontier
from crawlproj.store.crawling.depths import remeasure
from crawlproj.store.crawling.revisits import mark_due, next_due

LONGEST_SLEEP = 3600.0
SHARE_OF_TIME = 0.02  # finding what is due reads every page's row


async def keep_fresh(frontier: Frontier, days: float) -> None:
    while True:
        began = time.monotonic()
        await frontier.ledger.call(mark_due, days)
        frontier.look_again()
        await frontier.committed()
        due = await frontier.ledger.call(next_due, days)
        if await frontier.ledger.call(remeasure):
            frontier.intake.forget()
        # A page that is fetched meanwhile is due after no less than an eighth of the mean.
        wait = min((due - datetime.now(UTC)).total_seconds() if due else LONGEST_SLEEP, days * 86400 / 8, LONGEST_SLEEP)
        await asyncio.sleep(max(wait, (time.monotonic() - began) / SHARE_OF_TIME, 0.5))
