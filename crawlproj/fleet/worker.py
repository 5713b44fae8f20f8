"""This process as one worker of a fleet: it shows that it lives, takes its share of sites, and passes others on."""

import asyncio
import logging
import os
import secrets
import socket
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from scrapy import Spider
from scrapy.settings import BaseSettings

from crawlproj.download.fetch import LeavingError
from crawlproj.engine.downloader import Downloader
from crawlproj.errors import UserError
from crawlproj.fleet.gate import SharedGate
from crawlproj.fleet.messages import News
from crawlproj.fleet.redis_client import Line
from crawlproj.fleet.server_leases import Servers
from crawlproj.items import Kind, Target
from crawlproj.store.async_database import Ledger
from crawlproj.store.crawling import workers
from crawlproj.store.crawling.changes import Rank
from crawlproj.store.crawling.runs import owed_pauses
from crawlproj.store.database import Database

if TYPE_CHECKING:
    from crawlproj.frontier.frontier import Frontier

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.2
PULSE_SECONDS = 0.5
STEADY_SECONDS = 3.0  # after an outage everyone has been silent, so nobody is buried until all have had this long
TRUST_SECONDS = workers.SILENCE_SECONDS - 1


class Worker:
    def __init__(self, settings: BaseSettings, spider: Spider, ledger: Ledger, downloader: Downloader) -> None:
        self.id = secrets.randbits(62) | 2**62  # all of one length, so that none begins another
        self.line = Line(settings)
        self.others: list[Any] = []
        self.spent = False  # the run's page budget
        self._budget = settings.getint("CLOSESPIDER_PAGECOUNT")
        self._ledger = ledger
        # A connection of its own, since a commit may wait for other workers'.
        self._pulse = Ledger(Database(settings["DATABASE_URL"]), ledger.crawl, ledger.patience, shared=True)
        self._trusted_until = 0.0
        self._buried = False
        self._revision: int | None = None
        self._gate = downloader.gate = SharedGate(
            downloader.gate.pace, self.line, str(self.id), self._in_fleet, self._vouched
        )
        crawl = ledger.crawl
        self._servers = Servers(self.line, self.id, f"{crawl.id} {crawl.created_at.timestamp()}")
        self._news = News(self.line, settings, spider, self.id)

    def start(self, frontier: Frontier, pages: Callable[[], int]) -> None:
        self._frontier, self._pages = frontier, pages
        self.line.on_new_epoch = self._tell_all
        frontier.spawn(self.line.pump(TICK_SECONDS))
        frontier.spawn(self._keep_pulse())
        frontier.spawn(self._keep_leases())
        frontier.spawn(self._news.follow(frontier, self._pulse, TICK_SECONDS))

    async def close(self) -> None:
        """Hand everything back, so that others need not wait to find this worker silent."""
        self._servers.release(keep=())
        with suppress(TimeoutError, UserError):
            async with asyncio.timeout(2):
                await self.line.flush()
        try:
            await self._ledger.call(workers.leave, self.id)
        finally:
            self.line.close()
            self._pulse.close()

    @property
    def expects_seeds(self) -> bool:
        return self._news.expects_seeds

    def tell_holders(self, stirred: dict[int, Rank]) -> None:
        self._news.to_tell.update(stirred)

    async def claim(self, active: Collection[int], room: int, probe: bool) -> tuple[list[Any], bool, bool]:
        """Return sites to take up, whether the crawl has work beyond the active sites, and whether any is free."""
        if not self._in_fleet():
            return [], True, False
        spent, room = self.spent, 0 if self.spent else room
        rows, rest = await self._ledger.call(workers.claim_sites, self.id, self._load(), active, room, probe)
        # The last requests of a spent budget may be another worker's, and still to be made.
        return (rows, rest.held, False) if spent else (rows, rest.held or rest.waiting, rest.free)

    async def check_lease(self, target: Target) -> None:
        """Before a site is asked anything, make sure that its server is leased to this worker."""
        site = self._frontier.sites.get(target.site_id)
        if site is None or target.id not in site.window.taken:
            return  # a component's own request, which needs only a turn
        if self._buried or self.spent:
            raise LeavingError
        router = self._frontier.downloader.router
        if target.is_seed:
            router.trust([target.url])  # another worker may have taken it from the feed a moment ago
        await self._servers.lease(site.id, (await router.route(target.url)).server)

    async def check_budget(self, target: Target) -> None:
        if self._budget and not target.tries and target.kind != Kind.SITEMAP and target.site_id in self._frontier.sites:
            self.spent = self.spent or not await self._pulse.call(workers.spend, self._budget)
            if self.spent:
                raise LeavingError

    def _load(self) -> workers.Load:
        mine = self._servers.count(self._frontier.sites)
        return workers.Load(mine, sum(other.servers for other in self.others), len(self.others) + 1)

    def _in_fleet(self) -> bool:
        return time.monotonic() < self._trusted_until

    async def _vouched(self) -> None:
        while not self._in_fleet():
            if self._buried:
                raise LeavingError
            await asyncio.sleep(0.05)

    def _tell_all(self) -> None:
        self._gate.tell_all()
        self._frontier.spawn(self._tell_stored_pauses())

    async def _tell_stored_pauses(self) -> None:
        """Some pauses are owed on behalf of workers that are gone."""
        pauses = await self._pulse.call(owed_pauses)
        self.line.tell("release", str(self.id), "", {name: int(1000 * left) + 1 for name, left in pauses.items()})

    async def _keep_pulse(self) -> None:
        name, steady_since, last = f"{socket.gethostname()}:{os.getpid()}", 0.0, 0.0
        await self._pulse.call(workers.join, self.id, name)
        while True:
            if self._buried and not self._frontier.sites:
                await self._pulse.call(workers.join, self.id, name)
                self._buried = False
            began = time.monotonic()
            revision, self.others = await self._pulse.call(workers.pulse, self.id, self._load().mine, self._pages())
            if revision is None:
                if not self._buried:
                    logger.warning("This worker was silent for too long. It gives up its sites, and joins again.")
                self._buried, self._trusted_until = True, 0.0
            else:
                if not self._in_fleet():
                    self._frontier.look_again()
                self._trusted_until = began + TRUST_SECONDS
                if revision != self._revision:
                    self._revision = revision
                    self._news.learn_scope(self._frontier, await self._pulse.call(workers.seeds_and_scope))
            now = time.monotonic()
            steady_since, last = (steady_since if now - last < STEADY_SECONDS / 2 else now), now
            if now - steady_since > STEADY_SECONDS:
                await self._pulse.call(workers.bury_the_silent)
            await asyncio.sleep(PULSE_SECONDS)

    async def _keep_leases(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._servers.release(keep=() if self._buried else self._frontier.sites)
            load = self._load()
            if self.others and load.mine - min(other.servers for other in self.others) >= 2:
                self._servers.shed(load.mine + (load.mine + load.others) // -load.workers)
            await asyncio.gather(self._gate.renew(), self._servers.renew())
