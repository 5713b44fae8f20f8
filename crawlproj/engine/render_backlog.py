"""The pages that wait for a browser, or for their scripts to pass the gate. They hold up only their own site."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider

from crawlproj.engine import internals
from crawlproj.runtime.processes import CORES

SITE_SHARE = 2 * CORES  # pages of one site that may be here before its next is fetched
MOST_EXCUSED, MOST_EXCUSED_BYTES = 2_000, 2**27
POLL_SECONDS = 0.5


class RenderBacklog:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._by_site: dict[int, set[asyncio.Event]] = {}  # each is set when its page is done
        self._excused_bytes = 0
        self.excused = 0  # pages here that do not count toward CONCURRENT_REQUESTS

    async def wait_for_share(self, site_id: int) -> None:
        while len(pages := self._by_site.get(site_id, ())) >= SITE_SHARE:
            waits = [asyncio.create_task(done.wait()) for done in pages]
            try:
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for wait in waits:
                    wait.cancel()

    async def run[T](self, work: Coroutine[Any, Any, T], site_id: int, size: int) -> T:
        """Do the work on a page of so many bytes. Raises CloseSpider if the run is stopped meanwhile."""
        task, done = asyncio.create_task(work), asyncio.Event()
        excused = self.excused < MOST_EXCUSED and self._excused_bytes + size < MOST_EXCUSED_BYTES
        self._excuse(excused, size)
        self._by_site.setdefault(site_id, set()).add(done)
        try:
            while not (await asyncio.wait([task], timeout=POLL_SECONDS))[0]:
                if self._is_stopping:
                    raise CloseSpider("shutdown")
            return task.result()
        finally:
            self._excuse(-excused, size)
            self._by_site[site_id].remove(done)
            if not self._by_site[site_id]:
                del self._by_site[site_id]
            done.set()
            if task.cancel():
                await asyncio.wait([task])

    def _excuse(self, pages: int, size: int) -> None:
        self.excused, self._excused_bytes = self.excused + pages, self._excused_bytes + pages * size
        internals.wake(self._crawler.engine)

    @property
    def _is_stopping(self) -> bool:
        """A crawl that has reached CLOSESPIDER_PAGECOUNT still owes the pages that it has counted."""
        crawler = self._crawler
        counted = crawler.crawling and crawler.settings.getint("CLOSESPIDER_PAGECOUNT")
        return internals.is_closing(crawler.engine) and not counted
