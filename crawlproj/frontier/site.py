"""The work on one site: take its best URL, clear it, wait for a turn, hand it over, and learn from the answer."""

import logging
import time
from typing import TYPE_CHECKING

from crawlproj.download.fetch import Fetch, FetchError, HeldError, LeavingError, RefusedError
from crawlproj.frontier.sitemaps import fetch_sitemap
from crawlproj.frontier.window import Window
from crawlproj.items import Kind, Skip, Target
from crawlproj.parsing.urls import host_of
from crawlproj.runtime.terminal import printable
from crawlproj.store.crawling.batch import PENDING
from crawlproj.store.encoding import storable

if TYPE_CHECKING:
    from crawlproj.frontier.frontier import Frontier

logger = logging.getLogger(__name__)

MOST_FAILURES = 6  # of different URLs in a row; a robots.txt that cannot be read counts double
LONGEST_BACK_OFF = 3600.0
CROWD = 8  # sites that may queue for one server while others wait for room in the frontier
TENURE = 60.0  # seconds after which a site makes room for those that wait


class Site:
    def __init__(
        self, frontier: Frontier, site_id: int, origin: str, failures: int, set_aside: str | None, has_robots: bool
    ) -> None:
        self.id, self.origin, self.host = site_id, origin, host_of(origin)
        self.window = Window()
        self.has_robots = has_robots  # the record may hold a copy of its robots.txt
        self.set_aside = set_aside  # why; it stays so until the site answers again
        self._frontier, self._downloader = frontier, frontier.downloader
        self._failures = failures
        self._just_failed = False
        self._heir: int | None = None  # the worker that it goes to
        self._rest: float | None = None  # once set, the site leaves the frontier for so many seconds

    async def work(self) -> None:
        """Fetch the site's URLs until it has none left or must rest."""
        leaves_at = time.monotonic() + TENURE
        while self._rest is None and await self._has_work():
            try:
                await self._downloader.gate.rested(self.host)
                if self.window.targets:
                    # After a failure try the far end, so that one broken folder is not taken for a broken site.
                    funnel, last = self._frontier.funnel, self._just_failed
                    if target := await funnel.take(self.window, last) if funnel else self.window.take(last):
                        await self._visit(target)
                    else:
                        self._rest = 0.0
            except LeavingError as leaving:
                self._rest, self._heir = 0.0, leaving.heir
            except HeldError as held:
                self._set_aside(str(held), held.seconds)
            if self._rest is None and self._frontier.full and time.monotonic() > leaves_at:
                self._rest = 0.0
        while self.window.taken:
            await self._wait_for_record()

    @property
    def farewell(self) -> dict[str, object]:
        """What the record keeps of the site while it is out of the frontier."""
        set_aside = storable(self.set_aside) if self._rest else None
        row = {"id": self.id, "failures": self._failures, "set_aside": set_aside, "rest": self._rest or 0.0}
        return row | {"worker": self._frontier.worker and self._frontier.worker.id, "heir": self._heir}

    async def _has_work(self) -> bool:
        while not self.window.targets:
            if not (self.window.more or self.window.taken):
                return False
            await self._wait_for_record()
        if self.window.wanted and len(self.window.targets) < 64:
            self._frontier.hurry()
        return True

    async def _wait_for_record(self) -> None:
        self.window.changed.clear()
        self._frontier.hurry()
        self._frontier.waiting.add(self.id)
        await self.window.changed.wait()
        self._frontier.waiting.remove(self.id)

    async def _visit(self, target: Target) -> None:
        frontier = self._frontier
        fetch = Fetch(may_retry=target.tries < frontier.retry_times)
        try:
            await frontier.clear(target)
            proxy = target.request and target.request.get("meta", {}).get("proxy")
            fetch.route = await self._downloader.router.route(target.url, proxy or None)
            if frontier.full and self._downloader.gate.crowd(fetch.route.server) >= CROWD:
                self.window.put_back(target)
                self._rest = TENURE
                return
            fetch.turn = await self._downloader.gate.turn(self.host, fetch.route.server)
        except RefusedError as refusal:
            frontier.batch.settle(target, refusal.skip)
            if frontier.funnel:
                frontier.hurry()
            return
        except HeldError:
            self.window.put_back(target)
            raise
        except FetchError as error:
            if not error.lasting:
                self.window.put_back(target)
                self._fail(str(error), weight=2, tries=0)
                return
            fetch.error = error
        if target.kind == Kind.SITEMAP:
            await fetch_sitemap(frontier, target, fetch)
        else:
            await frontier.hand_over(target, fetch)
        self._learn(target, fetch)

    def _learn(self, target: Target, fetch: Fetch) -> None:
        if fetch.sent:
            self._frontier.batch.add_request(self.id, fetch.seconds)
        self._just_failed = fetch.failed
        if not fetch.failed:
            self._failures, self.set_aside = 0, None
            return
        target.tries += 1
        if fetch.retrying:
            self._frontier.batch.settle(target, Skip(PENDING.reason, fetch.trouble))
        # A retry tells about the page, and only a first try about the site.
        self._fail(fetch.trouble, weight=int(target.tries == 1 or bool(self.set_aside)), tries=target.tries)

    def _fail(self, trouble: str, weight: int, tries: int) -> None:
        self._failures += weight
        steps = max(self._failures // max(weight, 1), 1) if weight else tries
        seconds = min(max(self._downloader.gate.pace.delay, 0.1) * 2 ** min(steps, 20), LONGEST_BACK_OFF)
        if self._failures >= MOST_FAILURES:
            self._set_aside(trouble, seconds)
        else:
            self._downloader.gate.back_off(self.host, seconds)

    def _set_aside(self, why: str, seconds: float) -> None:
        if not self.set_aside:
            logger.warning("%s is set aside: %s.", self.origin, printable(why))
        self.set_aside, self._rest = why, seconds
