"""The order of a crawl: the priority that each link is offered with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from crawlproj.frontier.enqueuer import Enqueuer
from crawlproj.frontier.limiter import BestFirstLimiter
from crawlproj.frontier.writer import BatchWriter
from crawlproj.items import Link, Page, Target
from crawlproj.runtime.tasks import BackgroundTasks
from crawlproj.store.async_database import AsyncDatabase


@dataclass(frozen=True)
class StrategyContext:
    database: AsyncDatabase
    writer: BatchWriter
    enqueuer: Enqueuer
    tasks: BackgroundTasks
    seeds: Callable[[], Awaitable[list[str]]]  # this run's, once each has its scheme


class Strategy:
    """Ranks each link once, by a function. A subclass may learn as the crawl goes, and re-rank URLs that wait."""

    limiter: BestFirstLimiter | None = None  # without one, every site is fetched from as soon as its pause is over

    def __init__(self, priority: Callable[[Page, Link], float] | None = None) -> None:
        self._priority = priority

    async def open(self) -> None:
        """Get ready. No page is fetched until this returns."""

    def observe(self, target: Target, page: Page) -> None:
        """See a page as it enters the batch. Whatever this adds to the batch commits with the page."""

    def priorities(self, page: Page) -> list[float]:
        """Return a priority for each link of a page that has been observed."""
        priority = self._priority
        return [priority(page, link) for link in page.links] if priority else [0.0] * len(page.links)

    def before_commit(self, last: bool) -> None:
        """Add to the batch, such as new `priorities`. The last call comes even if `open` failed."""

    async def after_commit(self) -> None:
        """Read from the database what others have added."""
