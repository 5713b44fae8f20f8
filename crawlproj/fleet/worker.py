"""This process as one worker of a fleet: it shows that it lives, takes its share of sites, and passes others on."""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress

from crawlproj.download.errors import FetchError, NotLeasedError
from crawlproj.download.gate import Gate
from crawlproj.download.router import Router
from crawlproj.errors import UserError
from crawlproj.fleet.budget import SharedBudget
from crawlproj.fleet.connection import Fleet
from crawlproj.fleet.messages import Messages
from crawlproj.fleet.server_leases import ServerLeases
from crawlproj.fleet.turns import RENEW_SECONDS
from crawlproj.frontier.frontier import Frontier
from crawlproj.frontier.leases import Claim, Leases
from crawlproj.frontier.recorder import Recorder
from crawlproj.items import Kind, Target
from crawlproj.parsing.urls import host_of
from crawlproj.runtime.tasks import BackgroundTasks
from crawlproj.store.async_database import AsyncDatabase
from crawlproj.store.crawling import workers
from crawlproj.store.crawling.changes import Gain
from crawlproj.store.crawling.runs import stored_pauses

POLL_SECONDS = 0.2
IDLE_SECONDS = 0.3  # longer, so that it adds no request to Redis while messages are being polled
HEARTBEAT_SECONDS = 0.5


class Worker(Leases):
    def __init__(
        self, fleet: Fleet, database: AsyncDatabase, gate: Gate, router: Router, messages: Messages, budget: int
    ) -> None:
        """`budget` is the run's CLOSESPIDER_PAGECOUNT, which all its workers share."""
        super().__init__(database)
        self.worker_id = self._id = fleet.membership.id
        self._fleet, self._membership, self._messages = fleet, fleet.membership, messages
        self._gate, self._router, self._budget = gate, router, SharedBudget(fleet.database, budget)
        crawl = database.crawl
        self._servers = ServerLeases(fleet.redis, self._id, f"{crawl.id} {crawl.created_at.timestamp()}")

    @property
    def expects_seeds(self) -> bool:
        return self._messages.expects_seeds

    @property
    def budget_spent(self) -> bool:
        return self._budget.is_spent

    @property
    def pages_elsewhere(self) -> int:
        return sum(other.pages for other in self._membership.others)

    def start(self, tasks: BackgroundTasks, frontier: Frontier, recorder: Recorder) -> None:
        def restore_redis() -> None:
            self._fleet.turns.restore(self._gate.clocks)
            tasks.spawn(self._servers.renew())
            tasks.spawn(self._restore_stored_pauses())

        tasks.spawn(self._fleet.redis.send_for_ever(IDLE_SECONDS, on_new_epoch=restore_redis))
        tasks.spawn(self._beat_for_ever(frontier, recorder))
        tasks.spawn(self._renew_leases_for_ever(frontier))
        tasks.spawn(self._messages.exchange_for_ever(frontier, POLL_SECONDS))

    async def close(self) -> None:
        """Hand everything back, so that others need not wait to find this worker silent."""
        self._servers.release(keep=())
        with suppress(TimeoutError, UserError):
            async with asyncio.timeout(2):
                await self._fleet.redis.flush()
        try:
            await self._database.call(workers.leave, self._id)
        finally:
            self._fleet.close()

    async def claim(self, active: Collection[int], room: int, probe: bool) -> Claim:
        if not self._membership.is_valid:
            return Claim([], True, False)
        spent, load = self.budget_spent, self._load(active)
        sites, rest = await self._database.call(
            workers.claim_sites, self._id, load, active, 0 if spent else room, probe
        )
        # The last requests of a spent budget may be another worker's, and still to be made.
        return Claim(sites, rest.held, False) if spent else Claim(sites, rest.held or rest.waiting, rest.free)

    async def check_site(self, target: Target) -> None:
        if self._membership.evicted:
            raise NotLeasedError
        if target.is_seed:
            self._router.trust([target.url])  # another worker may have been given it a moment ago
        server = host_of(target.url)
        with suppress(FetchError):
            server = (await self._router.route(target.url)).server
        await self._servers.lease(target.site_id, server)

    async def check_budget(self, target: Target) -> None:
        counts = self._budget.limit and not target.tries and target.kind != Kind.SITEMAP
        if counts and not await self._budget.take():
            raise NotLeasedError

    def notify_pending(self, sites: dict[int, Gain]) -> None:
        self._messages.announce(sites)

    def _load(self, active: Collection[int]) -> workers.Load:
        others = self._membership.others
        return workers.Load(self._servers.count(active), sum(other.servers for other in others), len(others) + 1)

    async def _restore_stored_pauses(self) -> None:
        """Some pauses were set by workers that are gone."""
        self._fleet.turns.restore_stored(await self._fleet.database.call(stored_pauses))

    async def _beat_for_ever(self, frontier: Frontier, recorder: Recorder) -> None:
        membership, known_revision = self._membership, None
        await membership.join()
        while True:
            if membership.evicted and not frontier.sites:
                await membership.join()
            was_valid = membership.is_valid
            if crawl := await membership.beat(self._load(frontier.sites).mine, recorder.pages):
                if not was_valid:
                    frontier.reload()
                if crawl.revision != known_revision:
                    known_revision = crawl.revision
                    self._messages.learn_scope(await self._fleet.database.call(workers.seeds_and_scope))
                self._budget.note_spent(crawl.spent)
            for site in frontier.sites.values() if self.budget_spent else ():
                site.reconsider()
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _renew_leases_for_ever(self, frontier: Frontier) -> None:
        turns, lapses, renew_at = self._fleet.turns, 0, 0.0
        while True:
            await turns.beat()
            if turns.lapses != lapses or time.monotonic() > renew_at:
                lapses, renew_at = turns.lapses, time.monotonic() + RENEW_SECONDS
                await self._servers.renew()
            await turns.renew()
            await asyncio.sleep(1)
            self._servers.release(keep=() if self._membership.evicted else frontier.sites)
            load, others = self._load(frontier.sites), self._membership.others
            if others and load.mine - min(other.servers for other in others) >= 2:
                self._servers.shed(load.mine + (load.mine + load.others) // -load.workers)
