"""The frontier: a few pending URLs of each active site, and the loop that keeps them in step with the database.

Every URL is committed before it is fetched, and comes back through its site's window. So a first run, a restart and a
recovery from a crash take the same path.
"""

import asyncio
import time
from dataclasses import dataclass

from crawlproj.frontier.site import SiteContext, SiteCrawler
from crawlproj.frontier.strategy import Strategy
from crawlproj.runtime.tasks import BackgroundTasks
from crawlproj.store.async_database import AsyncDatabase
from crawlproj.store.crawling.changes import Rank
from crawlproj.store.crawling.pending import pending_targets
from crawlproj.store.steering import seconds_since_request

COMMIT_SECONDS = 0.25
CLAIM_SECONDS = 0.4  # between looks for sites whose rest is over, or that another worker has left


@dataclass(frozen=True)
class FrontierOptions:
    most_sites: int
    continuous: bool


class Frontier:
    def __init__(
        self,
        options: FrontierOptions,
        database: AsyncDatabase,
        context: SiteContext,
        strategy: Strategy,
        tasks: BackgroundTasks,
    ) -> None:
        self._options, self._database, self._strategy, self._tasks = options, database, strategy, tasks
        self._context, self._writer, self._leases = context, context.writer, context.leases
        self._limiter = context.limiter
        self.sites: dict[int, SiteCrawler] = {}
        self._full = False  # sites are waiting for room
        self._more_work = True
        self._claim_at = 0.0
        self._reconnections = 0
        self._loop: asyncio.Task[None] | None = None
        self._closing = False

    @property
    def busy(self) -> bool:
        return bool(self.sites or self._more_work or self._leases.expects_seeds or self._writer.busy)

    def notify_pending(self, site_id: int, best: Rank) -> None:
        """Learn that a site has gained pending URLs, of this rank at best."""
        if site := self.sites.get(site_id):
            site.window.notify_pending(best)

    def notify_finished(self, site_id: int) -> None:
        """Learn that a request to the site is done. If the site has run out of URLs, that page's links are urgent."""
        if (site := self.sites.get(site_id)) and not site.window.targets:
            self._writer.request_commit()

    def reload(self) -> None:
        """Learn that URLs were made pending by something other than a batch."""
        self._claim_at, self._more_work = 0.0, True
        for site in self.sites.values():
            site.window.more = True
        self._writer.request_commit()

    def start(self) -> None:
        self._loop = self._tasks.spawn(self._run())
        self._loop.add_done_callback(lambda _: self._writer.stop())

    async def close(self) -> None:
        """Stop all work, and commit what is left."""
        self._closing = True
        self._writer.request_commit()
        await self._tasks.cancel(but=self._loop)
        for site in self.sites.values():
            site.store_trouble()
        await self._commit()

    async def _run(self) -> None:
        await self._strategy.open()
        while not self._closing:
            self._writer.clear_request()
            began = time.monotonic()
            unclaimed = bool(self._writer.batch) and await self._commit()
            await self._strategy.after_commit()
            if self._database.reconnections != self._reconnections:
                self._reconnections = self._database.reconnections
                self.reload()
            if began >= self._claim_at or (unclaimed and not self._full):
                await self._claim_sites()
            await self._fill_windows()
            if self._limiter:
                self._limiter.refresh(self._full)
            self._context.wake_engine()
            if not self._writer.lagging:
                await self._writer.wait_for_request(COMMIT_SECONDS)
                await self._let_batch_grow()

    async def _let_batch_grow(self) -> None:
        """Wait a moment while sites are at work: small batches cost the database far more for each page."""
        busy = min(len(self.sites), self._limiter.width - 1) if self._limiter else len(self.sites)
        until = time.monotonic() + min(busy * 0.002, 0.05)
        await asyncio.sleep(0)  # the sites that have just been woken go first
        while time.monotonic() < until and not self._all_wait_for_commit:
            await asyncio.sleep(0.001)

    @property
    def _all_wait_for_commit(self) -> bool:
        batch = self._writer.batch
        if self._limiter and len(batch.settled) >= self._limiter.in_flight:
            return True
        return len(self._context.idle) + len(batch.retired) >= len(self.sites)

    async def _commit(self) -> bool:
        """Commit, and say whether a site that nobody works on has gained URLs."""
        self._strategy.before_commit(last=self._closing)
        batch, gained = await self._writer.commit()
        for row in batch.settled:
            if site := self.sites.get(row["site_id"]):
                site.window.settle(row["id"])
        for site_id in batch.retired:
            del self.sites[site_id]
        elsewhere = {site_id: gain for site_id, gain in gained.items() if site_id not in self.sites}
        if batch.retired:
            self._claim_at = 0.0
        self._more_work |= bool(batch.retired or elsewhere)
        for site_id, gain in gained.items():
            self.notify_pending(site_id, gain.rank)
        self._leases.notify_pending(elsewhere)
        return any(gain.worker is None for gain in elsewhere.values())

    async def _claim_sites(self) -> None:
        self._claim_at = time.monotonic() + CLAIM_SECONDS
        room = self._options.most_sites - len(self.sites)
        # Sites that are set aside get another try only while there is other work, or they would never let it end.
        probe = self._options.continuous or any(not site.is_set_aside for site in self.sites.values())
        claim = await self._leases.claim(list(self.sites), room, probe)
        self._more_work = claim.more_work or self._claim_at == 0.0
        self._full = claim.more_free and len(claim.sites) >= room * 0.9
        if claim.sites and (slowed := list(self._context.steering.slowed)):
            self._context.gate.note_requests(await self._database.call(seconds_since_request, slowed))
        # Many sites that start together would stay in step, and their responses queue up at every round.
        spacing = min(self._context.gate.pace.delay, 1) / max(len(claim.sites), 100)
        for place, site in enumerate(claim.sites if not self._closing else ()):
            crawler = self.sites[site.id] = SiteCrawler(site, self._context, lambda: self._full)
            self._tasks.spawn(crawler.run(after=place * spacing))

    async def _fill_windows(self) -> None:
        sizes = {site_id: size for site_id, site in self.sites.items() if (size := site.window.wanted)}
        if sizes:
            for site_id, targets in (await self._database.call(pending_targets, sizes)).items():
                self.sites[site_id].window.fill(targets, sizes[site_id])
