"""What workers hear from outside, and tell each other: new work on a site, new seeds, more scope."""

import asyncio
from functools import partial

from scrapy import Spider

from crawlproj.download.router import Router
from crawlproj.fleet.connection import Fleet
from crawlproj.fleet.queues import SeedQueue, WorkerQueues, seed_in
from crawlproj.frontier.frontier import Frontier
from crawlproj.frontier.scope import Scope
from crawlproj.frontier.seeds import Seeds
from crawlproj.frontier.writer import BatchWriter
from crawlproj.parsing.domains import own_domain
from crawlproj.parsing.urls import host_of
from crawlproj.store.crawling.changes import Rank
from crawlproj.store.crawling.workers import SeedsAndScope, holders


class Messages:
    def __init__(
        self, fleet: Fleet, spider: Spider, writer: BatchWriter, seeds: Seeds, scope: Scope, router: Router
    ) -> None:
        self.expects_seeds = True
        self._fleet, self._redis = fleet, fleet.redis
        self._writer, self._seeds, self._scope, self._router = writer, seeds, scope, router
        self._queues = WorkerQueues(fleet.redis, spider)
        self._seed_queue = SeedQueue(fleet.redis, spider.settings, [fleet.database.crawl.name, spider.name])
        self._seeds_widen_scope = getattr(spider, "seeds_set_scope", False)
        self._unsent: dict[int, Rank] = {}

    def announce(self, sites: dict[int, Rank]) -> None:
        """Tell the workers that hold these sites that they have gained pending URLs."""
        self._unsent.update(sites)

    async def exchange_for_ever(self, frontier: Frontier, seconds: float) -> None:
        while True:
            await self._send()
            for message in await self._redis.call(partial(self._queues.receive, self._fleet.membership.id)):
                frontier.notify_pending(message["site"], tuple(message["rank"]))
            await self._take_seeds()
            await asyncio.sleep(seconds)

    def learn_scope(self, stored: SeedsAndScope) -> None:
        self._router.trust(stored.seeds)
        for domain in stored.domains:
            self._scope.widen(domain)  # this worker may have refused some of its URLs meanwhile

    async def _send(self) -> None:
        ranks, self._unsent = self._unsent, {}
        if ranks:
            sites = await self._fleet.database.call(holders, ranks)
            messages = [(site.worker, site.origin, {"site": site.id, "rank": ranks[site.id]}) for site in sites]
            await self._redis.call(partial(self._queues.send, messages))

    async def _take_seeds(self) -> None:
        entries = await self._redis.call(self._seed_queue.peek)
        self.expects_seeds = bool(entries)
        if not entries:
            return
        for url in filter(None, (seed_in(entry) for *_, entry in entries)):
            self._seeds.add_url(url)
            if self._seeds_widen_scope and url not in self._scope:
                self._scope.widen(own_domain(host_of(url)))
        if await self._writer.flush():
            await self._redis.call(partial(self._seed_queue.remove, entries))
