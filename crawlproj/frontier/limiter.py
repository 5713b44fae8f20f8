"""Limits the requests in flight in a best-first crawl, so that each choice of a URL can use the latest results."""

import asyncio
import heapq
import time

from crawlproj.frontier.window import Window
from crawlproj.items import Target

PATIENCE = 0.5  # seconds; a slower server holds the others back no longer
SHED_SECONDS = 2.0


class BestFirstLimiter:
    def __init__(self) -> None:
        self.width = 1
        self._waiting: dict[Window, tuple[asyncio.Future[Target | None], bool]] = {}
        self._in_flight: list[tuple[Window, int, float]] = []
        self._due = False
        self._shed_at = 0.0

    @property
    def in_flight(self) -> int:
        """How many URLs have been chosen whose results are not yet committed."""
        return len(self._in_flight)

    @property
    def full(self) -> bool:
        return self.in_flight >= self.width

    async def take(self, window: Window, last: bool) -> Target | None:
        """Wait until the window's best URL is the best of any site whose pause is over, and take it.

        Return None if the site should rather make room for others.
        """
        choice: asyncio.Future[Target | None] = asyncio.get_running_loop().create_future()
        self._waiting[window] = choice, last
        self._decide_soon()
        return await choice

    def refresh(self, crowded: bool) -> None:
        """Learn that the windows are up to date with the database. If `crowded`, other sites wait for room."""
        now = time.monotonic()
        self._in_flight = [
            (window, url, at) for window, url, at in self._in_flight if url in window.taken and now < at + PATIENCE
        ]
        if crowded and now > self._shed_at:
            self._shed_at = now + SHED_SECONDS
            for window in heapq.nlargest((len(self._waiting) + 9) // 10, self._waiting, _rank):
                self._answer(window, chosen=False)
        self._decide_soon()

    def _decide_soon(self) -> None:
        """Sites that have just been woken come first, so that they are among those to choose from."""
        if not self._due:
            self._due = True
            asyncio.get_running_loop().call_soon(self._decide)

    def _decide(self) -> None:
        self._due = False
        for window in [window for window in self._waiting if not window.targets or not window.targets[0].depth]:
            self._answer(window, chosen=bool(window.targets))  # a seed is fetched whatever is learnt
        for window in heapq.nsmallest(self.width - self.in_flight, self._waiting, _rank):
            self._answer(window, chosen=True)

    def _answer(self, window: Window, chosen: bool) -> None:
        choice, last = self._waiting.pop(window)
        if not choice.cancelled():
            target = window.take(last) if chosen else None
            choice.set_result(target)
            if target:
                self._in_flight.append((window, target.id, time.monotonic()))


def _rank(window: Window) -> tuple[float, int]:
    return window.targets[0].rank if window.targets else (float("inf"), 0)
