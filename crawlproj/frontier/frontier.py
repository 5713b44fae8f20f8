"""The frontier: a bounded window on the record, and the exchange that keeps the two in step.

Every URL goes into the record before it is fetched, and comes back through a site's window. So a first run, a
restart and a recovery from a crash take the same path.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scrapy.settings import BaseSettings

from crawlproj.download.fetch import Fetch, RefusedError
from crawlproj.engine.downloader import Downloader
from crawlproj.frontier.enqueuer import Intake
from crawlproj.frontier.site import Site
from crawlproj.items import Link, Page, Target
from crawlproj.middlewares.rule import Rule, hooks
from crawlproj.parsing.domains import within
from crawlproj.parsing.urls import host_of
from crawlproj.store.async_database import Ledger
from crawlproj.store.crawling.batch import Batch, commit
from crawlproj.store.crawling.changes import Rank
from crawlproj.store.crawling.pending import pending_targets, waiting_sites

if TYPE_CHECKING:
    from crawlproj.fleet.worker import Worker

COMMIT_SECONDS = 0.25
LOOK_SECONDS = 0.4  # between looks for sites whose rest is over, or that another worker has left
LONGEST_LAG = 1.0  # no request is made while an older result is uncommitted
MOST_OFFERS = 15_000  # in one batch, so that it commits well within that time


@dataclass(frozen=True)
class Engine:
    """What the frontier needs of Scrapy."""

    hand_over: Callable[[Target, Fetch], Awaitable[None]]  # returns when the download has ended
    wake: Callable[[], None]
    fail: Callable[[BaseException], None]


class Frontier:
    def __init__(
        self,
        settings: BaseSettings,
        ledger: Ledger,
        downloader: Downloader,
        rules: Sequence[Rule],
        engine: Engine,
        priority: Callable[[Page, Link], float] | None,
        worker: Worker | None,
    ) -> None:
        self.ledger, self.crawl, self.downloader = ledger, ledger.crawl, downloader
        self.intake = Intake(self.crawl.id, hooks(rules, "judge"), priority)
        self.guide = self.intake.guide
        self.funnel = self.guide.funnel if self.guide else None
        self.domains = None if self.crawl.domains is None else {*self.crawl.domains, *self.crawl.adopted}
        self.hand_over = engine.hand_over
        self.retry_times = settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0
        self.full = False  # sites are waiting for room
        self._engine, self._clears = engine, hooks(rules, "clear")
        self.worker = worker
        if worker:
            self._clears = [worker.check_lease, *self._clears, worker.check_budget]
        self._seeds = set(self.crawl.seeds)
        self._room = settings.getint("FRONTIER_SITES")
        self._continuous = settings.getbool("CONTINUOUS")
        self.sites: dict[int, Site] = {}
        self.waiting: set[int] = set()  # the sites that can do nothing until the next exchange
        self._others_wait = True
        self._look_at = 0.0
        self._reconnections = 0
        self._committing: Batch | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._hurry, self._exchanged = asyncio.Event(), asyncio.Event()
        self._closing = False

    @property
    def batch(self) -> Batch:
        return self.intake.batch

    @property
    def busy(self) -> bool:
        expected = self._others_wait or (self.worker and self.worker.expects_seeds)
        return bool(self.sites or expected or self.batch or self._committing)

    @property
    def lagging(self) -> bool:
        began = (self._committing and self._committing.began) or self.batch.began
        return len(self.batch.offers) > MOST_OFFERS or bool(began and time.monotonic() - began > LONGEST_LAG)

    def in_scope(self, url: str) -> bool:
        return self.domains is None or within(host_of(url), self.domains)

    def widen_scope(self, domain: str) -> None:
        assert self.domains is not None
        self.domains.add(domain)
        self.batch.adopted.append(domain)

    def add_seed(self, url: str) -> None:
        """Count a URL that is about to be offered among the crawl's seeds."""
        if url not in self._seeds:
            self._seeds.add(url)
            self.batch.seeds.append(url)
            self.downloader.router.trust([url])
        self.hurry()

    def stir(self, site_id: int, best: Rank) -> None:
        """Learn that a site has gained pending URLs, of this rank at best."""
        if site := self.sites.get(site_id):
            site.window.stir(best)

    async def clear(self, target: Target) -> None:
        """Ask every rule about a URL that is about to be fetched."""
        if skip := self.intake.judge(target):
            raise RefusedError(skip)
        for clear in self._clears:
            if skip := await clear(target):
                raise RefusedError(skip)

    def hurry(self) -> None:
        """Ask for an exchange now, since somebody is waiting for it."""
        self._hurry.set()

    def look_again(self) -> None:
        """Learn that URLs were made pending behind the frontier's back."""
        self._look_at, self._others_wait = 0.0, True
        for site in self.sites.values():
            site.window.more = True
        self.hurry()

    async def committed(self) -> bool:
        """Wait until all that is in the batch now is in the record, or the crawl has failed, and say which."""
        batch = self.batch
        while batch and (batch is self.batch or batch is self._committing) and not self._exchanging.done():
            self._exchanged.clear()
            self.hurry()
            await self._exchanged.wait()
        return not self._exchanging.done()

    async def room_in_batch(self) -> None:
        while len(self.batch.offers) > MOST_OFFERS and not self._exchanging.done():
            await self.committed()

    def start(self) -> None:
        self._exchanging = asyncio.create_task(self._guarded(self._exchange_until_closed()))
        self._exchanging.add_done_callback(lambda _: self._exchanged.set())

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run something beside the crawl, until that ends. If it fails, so does the crawl."""
        task = asyncio.create_task(self._guarded(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # in case it never began

    async def close(self) -> None:
        """Stop all work, and commit what is left."""
        self._closing = True
        self.hurry()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(self._exchanging, *self._tasks, return_exceptions=True)
        if self._committing is None:  # after a batch that failed, a later one could leave gaps in the record
            await self._commit()

    async def _guarded(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except Exception as error:
            self._engine.fail(error)

    async def _exchange_until_closed(self) -> None:
        if self.guide:
            await self.guide.open(self)
        while not self._closing:
            self._hurry.clear()
            began = time.monotonic()
            stirred = await self._commit() if self.batch else {}
            if self.guide:
                await self.guide.after_commit()
            if self.ledger.reconnections != self._reconnections:
                self._reconnections = self.ledger.reconnections
                self.look_again()
            if began >= self._look_at or (stirred.keys() - self.sites.keys() and not self.full):
                await self._take_up_sites()
            await self._fill_windows()
            if self.funnel:
                self.funnel.turn_over(self.full)
            self._exchanged.set()
            self._engine.wake()
            if not self.lagging:
                with suppress(TimeoutError):
                    async with asyncio.timeout(COMMIT_SECONDS):
                        await self._hurry.wait()
                await self._linger()

    async def _linger(self) -> None:
        """Let the batch grow while sites are at work: small ones cost the database far more for each page."""
        busy = min(len(self.sites), self.funnel.width - 1) if self.funnel else len(self.sites)
        until = time.monotonic() + min(busy * 0.002, 0.05)
        await asyncio.sleep(0)  # the sites that the exchange has woken go first
        while time.monotonic() < until and not self._at_a_standstill:
            await asyncio.sleep(0.001)

    @property
    def _at_a_standstill(self) -> bool:
        if self.funnel and len(self.batch.settled) >= self.funnel.out:
            return True
        return len(self.waiting) + len(self.batch.retired) >= len(self.sites)

    async def _commit(self) -> dict[int, Rank]:
        if self.guide:
            self.guide.before_commit(last=self._closing)
        batch = self._committing = self.batch
        self.intake.batch = Batch()
        stirred = await self.ledger.call(commit, batch)
        self._committing = None
        for row in batch.settled:
            if site := self.sites.get(row["site_id"]):
                site.window.taken.discard(row["id"])
                site.window.changed.set()
        for site_id in batch.retired:
            del self.sites[site_id]
        if batch.retired:
            self._look_at = 0.0
        if batch.retired or stirred.keys() - self.sites.keys():
            self._others_wait = True
        for site_id, rank in stirred.items():
            self.stir(site_id, rank)
        if self.worker:
            self.worker.tell_holders({site_id: rank for site_id, rank in stirred.items() if site_id not in self.sites})
        return stirred

    async def _take_up_sites(self) -> None:
        self._look_at = time.monotonic() + LOOK_SECONDS
        room = self._room - len(self.sites)
        # Sites that are set aside get another try only while there is other work, or they would never let it end.
        probe = self._continuous or any(not site.set_aside for site in self.sites.values())
        if self.worker:
            rows, others_wait, free = await self.worker.claim(list(self.sites), room, probe)
        else:
            rows, others_wait = await self.ledger.call(waiting_sites, list(self.sites), room, probe)
            free = others_wait
        self._others_wait = others_wait or self._look_at == 0.0
        self.full = free and len(rows) >= room * 0.9
        # Many sites that start together would stay in step, and their responses queue up at every round.
        spacing = min(self.downloader.gate.pace.delay, 1) / max(len(rows), 100)
        for place, row in enumerate(rows if not self._closing else ()):
            site = self.sites[row.id] = Site(self, *row)
            self.spawn(self._serve(site, place * spacing))

    async def _serve(self, site: Site, wait: float) -> None:
        await asyncio.sleep(wait)
        await site.work()
        self.batch.retired[site.id] = site.farewell
        self.hurry()

    async def _fill_windows(self) -> None:
        sizes = {site_id: size for site_id, site in self.sites.items() if (size := site.window.wanted)}
        if sizes:
            for site_id, targets in (await self.ledger.call(pending_targets, sizes)).items():
                self.sites[site_id].window.fill(targets, sizes[site_id])
