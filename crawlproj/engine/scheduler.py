"""Scrapy's SCHEDULER: it sets the frontier up, hands the engine each request whose turn has come, and ends the run."""

import asyncio
import heapq
import itertools
from functools import partial
from typing import TYPE_CHECKING, Self

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawlproj.download.attempt import Attempt
from crawlproj.download.reservations import RESERVATION, Reservation
from crawlproj.engine import internals
from crawlproj.engine.bare_seeds import BareSeeds
from crawlproj.engine.control import ask_for_control_page
from crawlproj.engine.in_flight import InFlight, component_failure
from crawlproj.engine.interfaces import YieldsPages
from crawlproj.engine.run import run_of
from crawlproj.engine.setting_kinds import is_secret
from crawlproj.engine.settings_check import accepted_sites
from crawlproj.engine.site_trouble import JUDGE
from crawlproj.engine.start import start_run
from crawlproj.engine.steering_watcher import SteeringWatcher
from crawlproj.fleet.local import when_leader_ends
from crawlproj.frontier.control import ControlRequests
from crawlproj.frontier.ending import end_run
from crawlproj.frontier.enqueuer import Enqueuer
from crawlproj.frontier.frontier import Frontier, FrontierOptions
from crawlproj.frontier.leases import Leases
from crawlproj.frontier.monitor import Judge, MonitorOptions
from crawlproj.frontier.recorder import Recorder
from crawlproj.frontier.revisits import revisit_for_ever
from crawlproj.frontier.seeds import Seeds
from crawlproj.frontier.site import SiteContext
from crawlproj.frontier.sitemaps import SitemapReader
from crawlproj.frontier.strategy import Strategy, StrategyContext
from crawlproj.items import Kind, Target
from crawlproj.parsing.sitemaps import SIZE_LIMIT

if TYPE_CHECKING:
    from crawlproj.fleet.worker import Worker

RESULT, FAILURE = "crawlproj/result", "crawlproj/failure"  # keys in the crawler's stats
CLOSING = object()  # a signal: the run is ending, and its result will be read once the handlers have finished


class Scheduler(BaseScheduler):
    supports_skip_dupefilter_once = True

    def __init__(self, crawler: Crawler) -> None:
        settings, run = crawler.settings, run_of(crawler)
        assert run.record
        self._crawler, self._run, self._record = crawler, run, run.record
        self._spider = crawler.spider if isinstance(crawler.spider, YieldsPages) else None
        self._budget = settings.getint("CLOSESPIDER_PAGECOUNT")
        self._most = settings.getint("CONCURRENT_REQUESTS") or 10_000  # from the request until the page is recorded
        self._continuous = settings.getbool("CONTINUOUS")
        self._ready: list[tuple[tuple[float, int], int, Target, Reservation, Judge]] = []  # a heap, best rank first
        self._arrivals = itertools.count()

        crawl, database, writer = run.record.crawl, run.record.database, run.record.writer
        self._enqueuer = enqueuer = Enqueuer(crawl.id, writer, run.rules)
        seeds = Seeds(crawl.seeds, writer, enqueuer, run.router)
        self._bare_seeds = BareSeeds(run, enqueuer, seeds)
        context = StrategyContext(database, writer, enqueuer, run.tasks, self._bare_seeds.given_seeds)
        strategy = self._spider.strategy(context) if self._spider else Strategy()
        self.recorder = Recorder(writer, enqueuer, strategy)
        retries = settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0
        self._sitemaps = SitemapReader(writer, enqueuer, self.recorder, run.scope, retries)
        self._in_flight = InFlight(crawler, crawl.id, enqueuer, self.recorder, seeds)
        self._worker = self._make_worker(seeds)
        leases = self._worker or Leases(database)
        monitoring = MonitorOptions(retries, accepted_sites(settings), self.recorder.forget)
        controls = ControlRequests(database, run.rules, partial(ask_for_control_page, run))
        sites = SiteContext(
            writer=writer,
            rules=run.rules,
            leases=leases,
            limiter=strategy.limiter,
            gate=run.gate,
            reservations=run.reservations,
            network=run.network,
            options=monitoring,
            controls=controls,
            fetch=self._fetch,
            wake_engine=self._wake_engine,
            steering=run.steering,
        )
        options = FrontierOptions(settings.getint("FRONTIER_SITES"), self._continuous)
        self._frontier = Frontier(options, database, sites, strategy, run.tasks)
        self._watcher = SteeringWatcher(run, self._frontier, enqueuer, self._bare_seeds)
        start_run(settings, run, enqueuer)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @property
    def fetched(self) -> int:
        """Pages in this run, by all its workers that are still at it."""
        return self.recorder.pages + (self._worker.pages_elsewhere if self._worker else 0)

    def open(self, spider: Spider) -> None:
        internals.when_done(self._crawler.engine, self._request_done)
        self._crawler.signals.connect(self._item_failed, signals.item_error)
        # The pipelines open after the scheduler does, and nothing is fetched before they have.
        self._crawler.signals.connect(self._start, signals.spider_opened)
        if self._spider:
            self._crawler.signals.connect(self._spider_failed, signals.spider_error)
            self._run.parser.start()

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    def has_pending_requests(self) -> bool:
        return self._frontier.busy or self._bare_seeds.busy or (self._continuous and not self._budget_spent)

    def enqueue_request(self, request: Request) -> bool:
        if request.meta.pop("skip_dupefilter_once", False):  # as Scrapy marks a retry
            request.dont_filter = True
        return self._in_flight.enqueue(request)

    def next_request(self) -> Request | None:
        in_flight, run = self._in_flight, self._run
        most = self._most + run.parser.renderer.backlog.excused
        room = min(self._budget - in_flight.responses, most) if self._budget else most
        while self._ready and len(in_flight) < room and not run.failure and not run.parser.overloaded:
            if self._record.writer.lagging:
                self._record.writer.request_commit()
                break
            _, _, target, reservation, judge = heapq.heappop(self._ready)
            try:
                request = in_flight.begin(target)
            except Exception as error:
                run.fail(error)
                break
            if request:
                request.meta[RESERVATION], request.meta[JUDGE] = reservation, judge
                return request
            reservation.attempt.set_result(Attempt())
        return None

    def _make_worker(self, seeds: Seeds) -> Worker | None:
        run, spider = self._run, self._crawler.spider
        if run.fleet is None or spider is None:
            return None
        from crawlproj.fleet.messages import Messages
        from crawlproj.fleet.worker import Worker

        messages = Messages(run.fleet, spider, self._record.writer, seeds, run.scope, run.router)
        return Worker(run.fleet, self._record.database, run.gate, run.router, messages, self._budget)

    def _start(self) -> None:
        record, tasks = self._record, self._run.tasks
        self._frontier.start()
        tasks.spawn(self._bare_seeds.decide_all())
        tasks.spawn(self._watcher.watch_for_ever())
        if self._worker:
            self._worker.start(tasks, self._frontier, self.recorder)
            when_leader_ends(lambda: self._run.stop("shutdown"))
        if self._continuous:
            days = self._crawler.settings.getfloat("REVISIT_DAYS")
            tasks.spawn(revisit_for_ever(self._frontier, record.database, record.writer, self._enqueuer, days))

    @property
    def _budget_spent(self) -> bool:
        return bool(self._worker and self._worker.budget_spent)

    async def _fetch(self, target: Target, reservation: Reservation, judge: Judge) -> Attempt:
        if target.kind == Kind.SITEMAP:
            attempt = await self._run.requests.attempt(reservation, SIZE_LIMIT)
            await self._sitemaps.read(target, attempt)
            return attempt
        heapq.heappush(self._ready, (target.rank, next(self._arrivals), target, reservation, judge))
        self._wake_engine()
        attempt = await reservation.attempt
        await self._run.parser.wait_for_share(target.site_id)
        return attempt

    def _wake_engine(self) -> None:
        internals.wake(self._crawler.engine)

    def _request_done(self, request: Request) -> None:
        try:
            if target := self._in_flight.end(request):
                self._frontier.notify_finished(target.site_id)
        except Exception as error:
            self._run.fail(error)

    def _spider_failed(self, failure: Failure) -> None:
        """A fault in a graph spider would otherwise cost the page its links, and so all that lies behind them."""
        assert failure.value is not None
        self._run.fail(failure.value)

    def _item_failed(self, failure: Failure) -> None:
        assert failure.value is not None
        self._run.fail(component_failure("A pipeline", failure.value))

    async def _close(self, reason: str) -> None:
        run, stats = self._run, self._crawler.stats
        others = asyncio.create_task(self._crawler.signals.send_catch_log_async(CLOSING))
        try:
            try:
                await self._frontier.close()
            finally:
                if self._worker:
                    await self._worker.close()
            await others
            reason = "closespider_pagecount" if reason == "finished" and self._budget_spent else reason
            days = self._crawler.settings.getfloat("REVISIT_DAYS")
            name, reason = self._record.crawl.name, "failed" if run.failure else reason
            cause = None if is_secret("", run.failure) else run.failure  # it may quote a pipeline's connection string
            stats.set_value(RESULT, await self._record.database.call(end_run, name, reason, days, cause))
        except Exception as error:
            run.fail(error)
        if run.failure:
            stats.set_value(FAILURE, run.failure)


def scheduler_of(crawler: Crawler) -> Scheduler:
    """Return the scheduler of a crawl that is recorded. It exists from the time the spider is opened."""
    scheduler = crawler.engine.scheduler
    assert isinstance(scheduler, Scheduler)
    return scheduler
