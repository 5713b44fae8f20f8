"""What workers hear from outside, and tell each other: new work on a site, new seeds, more scope."""

import asyncio
from functools import partial

import orjson
from scrapy import Spider

from crawlproj.download.router import Router
from crawlproj.fleet.connection import Fleet
from crawlproj.fleet.seed_queue import SeedQueue, seed_in
from crawlproj.frontier.frontier import Frontier
from crawlproj.frontier.scope import Scope
from crawlproj.frontier.seeds import Seeds
from crawlproj.frontier.writer import BatchWriter
from crawlproj.parsing.domains import own_domain
from crawlproj.parsing.urls import host_of
from crawlproj.store.crawling.changes import Gain, Rank, as_json
from crawlproj.store.crawling.workers import SeedsAndScope

UNREAD_MS = 60_000  # what a dead worker was told is then thrown away


class Messages:
    def __init__(
        self, fleet: Fleet, spider: Spider, writer: BatchWriter, seeds: Seeds, scope: Scope, router: Router
    ) -> None:
        self.expects_seeds = True
        self._fleet, self._redis = fleet, fleet.redis
        self._writer, self._seeds, self._scope, self._router = writer, seeds, scope, router
        self._seed_queue = SeedQueue(fleet.redis, spider.settings, [fleet.database.crawl.name, spider.name])
        self._seeds_widen_scope = getattr(spider, "seeds_set_scope", False)
        self._unsent: dict[int, dict[int, Rank]] = {}  # by worker, then by site

    def announce(self, sites: dict[int, Gain]) -> None:
        """Tell the workers that hold these sites that they have gained pending URLs."""
        for site_id, (rank, worker) in sites.items():
            if worker:
                ranks = self._unsent.setdefault(worker, {})
                ranks[site_id] = min(rank, ranks.get(site_id, rank))

    async def exchange_for_ever(self, frontier: Frontier, seconds: float) -> None:
        """The URLs themselves are in the database, so a message that is lost costs only time."""
        while True:
            for worker, ranks in self._unsent.items():
                self._redis.tell("post", str(worker), as_json(list(ranks.items())), UNREAD_MS)
            self._unsent = {}
            messages, has_seeds = await asyncio.gather(
                self._redis.ask("collect", str(self._fleet.membership.id)),
                self._redis.ask("exists", self._seed_queue.keys),
            )
            for message in messages:
                for site_id, rank in orjson.loads(message):
                    frontier.notify_pending(site_id, tuple(rank))
            await self._take_seeds(await self._redis.call(self._seed_queue.peek) if has_seeds else [])
            await asyncio.sleep(seconds)

    def learn_scope(self, stored: SeedsAndScope) -> None:
        self._router.trust(stored.seeds)
        for domain in stored.domains:
            self._scope.widen(domain)  # this worker may have refused some of its URLs meanwhile

    async def _take_seeds(self, entries: list[tuple[str, bytes, bytes]]) -> None:
        self.expects_seeds = bool(entries)
        if not entries:
            return
        for url in filter(None, (seed_in(entry) for *_, entry in entries)):
            self._seeds.add_url(url)
            if self._seeds_widen_scope and url not in self._scope:
                self._scope.widen(own_domain(host_of(url)))
        if await self._writer.flush():
            await self._redis.call(partial(self._seed_queue.remove, entries))
