"""What workers hear from outside, and tell each other: new work on a site, new seeds, more scope."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING, Any

from scrapy import Spider
from scrapy.settings import BaseSettings

from crawlproj.fleet.queues import Feed, HandOvers, seed_in
from crawlproj.fleet.redis_client import Line
from crawlproj.parsing.domains import own_domain
from crawlproj.parsing.urls import host_of
from crawlproj.store.async_database import Ledger
from crawlproj.store.crawling.changes import Rank
from crawlproj.store.crawling.workers import holders

if TYPE_CHECKING:
    from crawlproj.frontier.frontier import Frontier


class News:
    def __init__(self, line: Line, settings: BaseSettings, spider: Spider, worker: int) -> None:
        self.to_tell: dict[int, Rank] = {}  # other workers' sites that have gained work here
        self.expects_seeds = True
        self._line, self._worker, self._hand_overs = line, worker, HandOvers(line, spider)
        crawl = getattr(spider, "crawl", None)
        self._feed = Feed(line, settings, [crawl if isinstance(crawl, str) else spider.name, spider.name])
        self._seeds_widen = getattr(spider, "seeds_set_scope", False)

    async def follow(self, frontier: Frontier, ledger: Ledger, seconds: float) -> None:
        while True:
            await self._tell(ledger)
            for news in await self._line.call(partial(self._hand_overs.receive, self._worker)):
                frontier.stir(news["site"], tuple(news["rank"]))
            await self._take_seeds(frontier)
            await asyncio.sleep(seconds)

    def learn_scope(self, frontier: Frontier, stored: Any) -> None:
        frontier.downloader.router.trust(stored.seeds)
        if frontier.domains is not None:
            for domain in set(stored.domains) - frontier.domains:
                frontier.widen_scope(domain)  # this worker may have refused some of its URLs meanwhile

    async def _tell(self, ledger: Ledger) -> None:
        stirred, self.to_tell = self.to_tell, {}
        if stirred:
            sites = await ledger.call(holders, stirred)
            messages = [(s.worker, s.origin, {"site": s.id, "rank": stirred[s.id]}) for s in sites]
            await self._line.call(partial(self._hand_overs.send, messages))

    async def _take_seeds(self, frontier: Frontier) -> None:
        entries = await self._line.call(self._feed.peek)
        self.expects_seeds = bool(entries)
        if not entries:
            return
        for url in filter(None, (seed_in(entry) for *_, entry in entries)):
            frontier.add_seed(url)
            frontier.intake.offer(frontier.intake.target(url, 0), None)
            if self._seeds_widen and not frontier.in_scope(url):
                frontier.widen_scope(own_domain(host_of(url)))
        if await frontier.committed():
            await self._line.call(partial(self._feed.remove, entries))
