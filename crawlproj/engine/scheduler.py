"""Scrapy's SCHEDULER: it opens the crawl, hands the engine each request whose turn has come, and closes the run."""

import asyncio
import heapq
import itertools
import logging
from collections.abc import Awaitable
from contextlib import ExitStack, suppress
from typing import Any, Self, cast

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, DownloadCancelledError
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawlproj.download import router
from crawlproj.download.fetch import Fetch, FetchError
from crawlproj.engine import internals
from crawlproj.engine.addon import in_fleet, recorded_settings
from crawlproj.engine.definition import Definition, open_crawl
from crawlproj.engine.downloader import Downloader
from crawlproj.errors import UserError, one_line
from crawlproj.fleet.local import when_leader_ends
from crawlproj.frontier.frontier import MOST_OFFERS, Engine, Frontier
from crawlproj.frontier.revisits import keep_fresh
from crawlproj.frontier.shortcut import may_skip_engine
from crawlproj.frontier.summary import close_run
from crawlproj.frontier.visits import PARSED_AT_ONCE, Visits
from crawlproj.items import Kind, Target
from crawlproj.middlewares.rule import Rule
from crawlproj.spiders.graph import GraphSpider
from crawlproj.store.async_database import Ledger
from crawlproj.store.crawling.batch import Batch, commit
from crawlproj.store.crawling.revisits import mark_due
from crawlproj.store.crawling.runs import begin_run, owed_pauses
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import row_id

logger = logging.getLogger(__name__)
SUMMARY, FAILURE = "crawlproj/summary", "crawlproj/failure"  # keys in the crawler's stats
CLOSING = object()  # a signal: the run is ending, and will be summed up once the handlers have finished


class Scheduler(BaseScheduler):
    def __init__(self, crawler: Crawler, database: Database, crawl: Crawl) -> None:
        settings, spider = crawler.settings, crawler.spider
        downloader: object = crawler.engine.downloader
        if not isinstance(downloader, Downloader) or spider is None:
            raise UserError("crawlproj's SCHEDULER needs crawlproj's DOWNLOADER: change both settings, or neither.")
        self._crawler, self._engine = crawler, crawler.engine
        self._definition = _definition(spider)
        self._ledger = Ledger(database, crawl, settings.getfloat("DATABASE_PATIENCE"), in_fleet(settings))
        self._worker = None
        if in_fleet(settings):
            from crawlproj.fleet.worker import Worker

            self._worker = Worker(settings, spider, self._ledger, downloader)
        self._rules = [rule for rule in internals.spider_middlewares(self._engine) if isinstance(rule, Rule)]
        priority = spider.ranking() if isinstance(spider, GraphSpider) else None
        engine = Engine(self._hand_over, self._wake, self._fail)
        self.frontier = Frontier(settings, self._ledger, downloader, self._rules, engine, priority, self._worker)
        self.visits = Visits(settings, spider, self.frontier, self._rules)
        self._ready: list[tuple[Any, int, Target, Fetch]] = []  # a heap, best rank first
        self._arrivals = itertools.count()
        self._budget = settings.getint("CLOSESPIDER_PAGECOUNT") or float("inf")
        self._most = settings.getint("CONCURRENT_REQUESTS") or 10_000  # from the request until the page is recorded
        self._shortcut = False
        self._serving: set[asyncio.Task[None]] = set()
        self._continuous = settings.getbool("CONTINUOUS")
        self._failure: str | None = None
        self._closing: asyncio.Task[None] | None = None
        self._begin(database)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        with ExitStack() as on_failure:
            database = on_failure.enter_context(Database(crawler.settings["DATABASE_URL"]))
            assert crawler.spider is not None
            with open_crawl(database, _definition(crawler.spider), in_fleet(crawler.settings)) as crawl:
                scheduler = cls(crawler, database, crawl)
            on_failure.pop_all()
        return scheduler

    def _begin(self, database: Database) -> None:
        frontier, crawl, settings = self.frontier, self.frontier.crawl, self._crawler.settings
        for rule in self._rules:
            rule.open(frontier)
        setups = {rule.reason: rule.setup for rule in self._rules if rule.reason}
        setups[router.REASON] = row_id(0, repr([crawl.seeds, crawl.domains, settings.getdict("DNS_OVERRIDES")]))
        begin_run(database, crawl, setups, recorded_settings(settings))
        if not crawl.running:  # or a worker that joins would begin a second pass
            mark_due(database, crawl.id, settings.getfloat("REVISIT_DAYS"))
        downloader = frontier.downloader
        downloader.router.trust(crawl.seeds, self._definition.domains or ())
        downloader.gate.restore(
            owed_pauses(database, crawl.id), bool(crawl.rules) and not (crawl.ending or crawl.running)
        )
        downloader.gate.on_pause = lambda name, until: frontier.batch.pauses.__setitem__(name, until)
        # What a pipeline fetches for itself, such as an item's files, is not bound by scope, depth or extension.
        downloader.vet = lambda url: frontier.clear(frontier.intake.target(url, 0, kind=Kind.EMBEDDED))
        downloader.on_failure = self._fail
        # A run that was killed may have stored its seeds, and not yet offered them all.
        unsure = self._definition.needs_seeds and not (crawl.ending or crawl.running)
        intake = frontier.intake
        for seed in crawl.seeds if unsure else self._definition.seeds:
            intake.offer(intake.target(seed, 0), None)
            if len(intake.batch.offers) > MOST_OFFERS:
                commit(database, crawl.id, intake.batch)
                intake.batch = Batch()

    def open(self, spider: Spider) -> None:
        internals.when_done(self._engine, self._request_done)
        self._crawler.signals.connect(self._item_failed, signals.item_error)
        self._crawler.signals.connect(self._choose_way, signals.engine_started)
        self._crawler.signals.connect(self._spider_failed, signals.spider_error)
        if isinstance(spider, GraphSpider):
            self.visits.parsers.start()
        self.frontier.start()
        if self._worker:
            self._worker.start(self.frontier, lambda: self.visits.fetched)
            when_leader_ends(lambda: self._stop("shutdown"))
        if self._continuous:
            self.frontier.spawn(keep_fresh(self.frontier, self._crawler.settings.getfloat("REVISIT_DAYS")))

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    def has_pending_requests(self) -> bool:
        return self.frontier.busy or (self._continuous and not self._budget_spent)

    @property
    def fetched(self) -> int:
        """Pages in this run, by all its workers that are still at it."""
        return self.visits.fetched + sum(other.pages for other in (self._worker.others if self._worker else ()))

    @property
    def _budget_spent(self) -> bool:
        return bool(self._worker and self._worker.spent)

    def enqueue_request(self, request: Request) -> bool:
        return self.visits.enqueue(request)

    def next_request(self) -> Request | None:
        if not self._shortcut:
            return self._next_request()
        self._take_shortcut()
        return None

    def _next_request(self) -> Request | None:
        visits = self.visits
        while self._ready and len(visits) < min(self._budget - visits.answered, self._most) and not self._failure:
            if visits.unparsed > 2 * PARSED_AT_ONCE:
                break
            if self.frontier.lagging:
                self.frontier.hurry()
                break
            _, _, target, fetch = heapq.heappop(self._ready)
            if request := visits.begin(target, fetch):
                self.frontier.downloader.expect(request, fetch)
                return request
            fetch.give_up_turn()
            fetch.done.set()
        return None

    async def _hand_over(self, target: Target, fetch: Fetch) -> None:
        heapq.heappush(self._ready, (target.rank, next(self._arrivals), target, fetch))
        self._wake()
        await fetch.done.wait()
        await self.visits.caught_up(target.site_id)

    def _wake(self) -> None:
        if self._shortcut and self.frontier.busy:
            self._take_shortcut()
        else:
            internals.wake(self._engine)

    def _take_shortcut(self) -> None:
        while self._engine.running and not self._engine.paused and (request := self._next_request()):
            task = asyncio.create_task(self._serve(request, self.frontier.downloader.download(request)))
            self._serving.add(task)
            task.add_done_callback(self._serving.discard)

    async def _serve(self, request: Request, download: Awaitable[Response | Request]) -> None:
        """Do for one request the little that the engine would: see `shortcut`."""
        try:
            answer: object = None
            with suppress(FetchError):
                answer = await download
            if not isinstance(answer, Request):
                self.visits.keep(await cast("GraphSpider", self._crawler.spider).page_of(request))
        except DownloadCancelledError, CloseSpider:
            pass
        except Exception as error:
            self._fail(error)
        self._request_done(request)
        if self.visits.answered >= self._budget:
            self._stop("closespider_pagecount")
        self._wake()

    def _stop(self, reason: str) -> None:
        self._closing = self._closing or asyncio.create_task(
            self._engine.close_spider_async(reason=reason, error=reason == "failed")
        )

    def _request_done(self, request: Request) -> None:
        try:
            self.visits.end(request, abandoned=self._failure is not None)
        except Exception as error:
            self._fail(error)

    def _choose_way(self) -> None:
        self._shortcut = may_skip_engine(self._crawler)

    def _spider_failed(self, failure: Failure) -> None:
        """A fault in a graph spider would otherwise cost the page its links, and so all that lies behind them."""
        if isinstance(self._crawler.spider, GraphSpider) and failure.value:
            self._fail(failure.value)

    def _item_failed(self, failure: Failure) -> None:
        cause = failure.value
        assert cause is not None
        self._fail(
            cause
            if isinstance(cause, UserError)
            else UserError(f"A pipeline failed ({one_line(cause)}): mend it, then run the same command to carry on.")
        )

    def _fail(self, error: BaseException) -> None:
        if self._failure is None:
            self._failure = str(error)
            if not isinstance(error, UserError):
                logger.error("The crawl failed.", exc_info=error)
                self._failure = f"The crawl stopped on an unexpected error ({one_line(error)}): see the log above."
            self._stop("failed")

    async def _close(self, reason: str) -> None:
        stats, summary = self._crawler.stats, None
        others = asyncio.create_task(self._crawler.signals.send_catch_log_async(CLOSING))
        try:
            await asyncio.gather(*self._serving)
            try:
                await self.frontier.close()
            finally:
                if self._worker:
                    await self._worker.close()
            await others
            reason = "closespider_pagecount" if reason == "finished" and self._budget_spent else reason
            reason = "failed" if self._failure else reason
            days = self._crawler.settings.getfloat("REVISIT_DAYS")
            summary = await self._ledger.call(close_run, self.frontier.crawl.name, reason, days)
        except Exception as error:
            self._fail(error)
        finally:
            await asyncio.gather(self.frontier.downloader.disconnect(), self.visits.parsers.close())
            self._ledger.close()
        if failure := self._failure or (summary and summary.failure):
            stats.set_value(FAILURE, failure)
        elif summary:
            stats.set_value(SUMMARY, summary.text)


def _definition(spider: Spider) -> Definition:
    if isinstance(spider, GraphSpider):
        return spider.definition()
    name = getattr(spider, "crawl", None)
    domains = [domain.lower() for domain in getattr(spider, "allowed_domains", None) or ()] or None
    return Definition(name if isinstance(name, str) else spider.name, spider.name, [], domains, needs_seeds=False)
