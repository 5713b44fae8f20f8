"""One run of a crawl: an extension that makes what the scheduler, the downloader, the rules and the pipelines share.

Scrapy makes extensions before any of those, so each takes what it needs from `run_of(crawler)` when it is made.
"""

import asyncio
import logging
from functools import cached_property
from typing import TYPE_CHECKING, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from crawlproj.download.gate import Gate, Pace, SharedTurns
from crawlproj.download.machine_locks import MachineLocks
from crawlproj.download.network import NetworkMonitor
from crawlproj.download.reservations import Reservations
from crawlproj.download.resolver import Resolver
from crawlproj.download.router import Router
from crawlproj.engine import internals
from crawlproj.engine.addon import Addon
from crawlproj.engine.definition import definition_of
from crawlproj.engine.interfaces import IsRule, YieldsPages
from crawlproj.engine.internal_requests import InternalRequests
from crawlproj.engine.page_resources import PageResources
from crawlproj.engine.parser import ResponseParser
from crawlproj.engine.preview import is_preview
from crawlproj.engine.record import Record
from crawlproj.engine.renderer import Renderer
from crawlproj.engine.rule_context import RuleContext, RuleStore
from crawlproj.engine.settings_check import in_fleet, slot_paces
from crawlproj.errors import UserError, one_line
from crawlproj.frontier.enqueuer import new_target
from crawlproj.frontier.link_checks import LinkChecks
from crawlproj.frontier.rules import Rules
from crawlproj.frontier.scope import Scope
from crawlproj.frontier.steering import Steering
from crawlproj.items import Kind
from crawlproj.runtime.tasks import BackgroundTasks
from crawlproj.services.home import default_home, make_home

if TYPE_CHECKING:
    from crawlproj.fleet.connection import Fleet

logger = logging.getLogger(__name__)


class CrawlRun:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler, settings = crawler, crawler.settings
        self.failure: str | None = None  # the sentence that the run will end with
        self.tasks = BackgroundTasks(self.fail)
        self._stopping: asyncio.Task[None] | None = None

        record = None if is_preview(settings) else Record(settings, definition_of(crawler))
        self.record = record
        self.restored_settings = addon.restored if (addon := crawler.get_addon(Addon)) else None
        self.fleet = _join_fleet(settings, record) if record and in_fleet(settings) else None
        self.scope = Scope(record.crawl.domains, record.crawl.adopted, record.store_domain) if record else Scope()

        self._resolver = Resolver(settings.getdict("DNS_OVERRIDES"))
        self.router = Router(self._resolver, settings.getbool("HTTPPROXY_ENABLED"))
        self.network = NetworkMonitor(settings.getfloat("NETWORK_PATIENCE"))
        self.gate = _make_gate(settings, record, self.fleet)
        self.steering = Steering()
        self.reservations = Reservations(self.router, self.gate, self.steering.check)
        self.requests = InternalRequests(crawler, self.reservations)

        store = RuleStore(record.database, record.writer) if record else None
        self.rule_context = RuleContext(self.scope, self.requests, self.gate.set_crawl_delay, store)
        crawler.signals.connect(self._close, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @cached_property
    def enabled_rules(self) -> list[IsRule]:
        return [rule for rule in internals.spider_middlewares(self._crawler.engine) if isinstance(rule, IsRule)]

    @cached_property
    def rules(self) -> Rules:
        names = "judge", "clear", "review", "studies"
        judges, clears, reviews, studies = (
            [hook for rule in self.enabled_rules if (hook := rule.hook(name))] for name in names
        )
        settings, checks = self._crawler.settings, None
        if settings.getbool("CHECK_LINKS") and isinstance(self._crawler.spider, YieldsPages):
            waived = [hook for rule in self.enabled_rules if rule.limits_following and (hook := rule.hook("judge"))]
            checks = LinkChecks(waived, settings.getfloat("REVISIT_DAYS"))
        return Rules([*judges, self.steering.judge], clears, reviews, studies, checks)

    @cached_property
    def parser(self) -> ResponseParser:
        writer, crawl_id = (self.record.writer, self.record.crawl.id) if self.record else (None, 0)
        renderer = Renderer(self._crawler, PageResources(self._crawler, self.reservations, self.check_url).fetch)
        return ResponseParser(self._crawler, self.rules, writer, crawl_id, renderer)

    async def check_url(self, url: str) -> None:
        """Ask the rules about a URL from outside the frontier. As for a page's images, scope and depth do not apply."""
        await self.rules.clear(new_target(self.record.crawl.id if self.record else 0, url, 0, kind=Kind.EMBEDDED))

    def stop(self, reason: str) -> None:
        if self._stopping is None:
            closing = self._crawler.engine.close_spider_async(reason=reason, error=reason == "failed")
            self._stopping = asyncio.create_task(closing)

    def fail(self, error: BaseException) -> None:
        """Stop the crawl. What has not been recorded stays pending."""
        if self.failure is None:
            self.failure = str(error)
            if not isinstance(error, UserError):
                logger.error("The crawl failed.", exc_info=error)
                self.failure = f"The crawl stopped on an unexpected error ({one_line(error)}): see the log above."
            self.stop("failed")

    async def _close(self) -> None:
        await self._resolver.close()
        if "parser" in vars(self):
            await self.parser.close()
        self.gate.close()
        if self.record:
            self.record.database.close()


def run_of(crawler: Crawler) -> CrawlRun:
    if run := crawler.get_extension(CrawlRun):
        return run
    raise UserError(f"crawlproj needs the extension {__name__}.CrawlRun: do not turn it off in EXTENSIONS.")


def _join_fleet(settings: BaseSettings, record: Record) -> Fleet:
    from crawlproj.fleet.connection import Fleet  # only a fleet pays for importing redis

    return Fleet(settings, record.crawl)


def _make_gate(settings: BaseSettings, record: Record | None, fleet: Fleet | None) -> Gate:
    pace = Pace(*(settings.getfloat(name) for name in ("DOWNLOAD_DELAY", "DELAY_FACTOR", "DOWNLOAD_DELAY_JITTER")))
    slots, shared = slot_paces(settings, pace), list[SharedTurns]()
    # A crawl that was told to make no pauses takes no turns with other crawls either.
    if any(each.delay or each.factor for each in (pace, *slots.values())):
        try:
            shared.append(MachineLocks(make_home(default_home()) / ".turns", fleet.redis.url if fleet else None))
        except OSError as error:
            logger.warning("This crawl cannot take turns with others (%s): set CRAWLPROJ_HOME.", one_line(error))
    if fleet:
        shared.append(fleet.turns)
    return Gate(pace, slots, shared, record.store_pause if record else None)
