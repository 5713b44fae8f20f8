"""Progress while a crawl runs: one live line on a terminal, and plain log lines anywhere else."""

import asyncio
import logging
import shutil
import sys
import time
from collections import deque
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.logformatter import LogFormatter, LogFormatterResult

from crawlproj.engine.scheduler import Scheduler
from crawlproj.runtime.terminal import count, duration
from crawlproj.store.queries.status import counts

logger = logging.getLogger(__name__)
CLEAR_LINE = "\r\x1b[K"


class Progress:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._live = sys.stderr.isatty() and crawler.settings.getbool("LOG_ENABLED")
        self._interval = 0.5 if self._live else crawler.settings.getfloat("LOGSTATS_INTERVAL")
        self._samples: deque[tuple[float, int]] = deque([(time.monotonic(), 0)], maxlen=60 if self._live else 6)
        crawler.signals.connect(self._start, signals.spider_opened)
        crawler.signals.connect(self._erase, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _start(self) -> None:
        scheduler = self._crawler.engine.scheduler
        if isinstance(scheduler, Scheduler):
            logger.info("Crawling as %s. Ctrl-C stops, and the same command carries on.", scheduler.frontier.crawl.name)
            if self._interval:
                scheduler.frontier.spawn(self._report(scheduler))
        for handler in logging.root.handlers if self._live else ():
            handler.addFilter(self._erase)

    def _erase(self, *_: object) -> bool:
        """Make room for a log line or the summary."""
        if self._live:
            sys.stderr.write(CLEAR_LINE)
        return True

    async def _report(self, scheduler: Scheduler) -> None:
        while True:
            await asyncio.sleep(self._interval)
            pending = (await scheduler.frontier.ledger.call(counts)).pending
            line = self._line(scheduler.fetched, pending, scheduler.visits.errors)
            if self._live:
                sys.stderr.write(CLEAR_LINE + line[: shutil.get_terminal_size().columns - 1])
                sys.stderr.flush()
            else:
                logger.info(line)

    def _line(self, fetched: int, pending: int, errors: int) -> str:
        then, before = self._samples[0]
        self._samples.append((now := time.monotonic(), fetched))
        rate = (fetched - before) / (now - then)
        line = f"{fetched:,} fetched, {pending:,} pending, {rate:,.1f} pages/s, {count(errors, 'error')}"
        if not self._crawler.engine.running:
            return f"{line}, finishing the requests under way"
        return f"{line}, at least {duration(pending / rate)} left" if rate and pending else line


class QuietFormatter(LogFormatter):
    """Spares the cost of a DEBUG record for every request and item when none would be shown."""

    _shown = True

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        formatter = cls()
        formatter._shown = crawler.settings["LOG_LEVEL"] in ("DEBUG", logging.DEBUG)
        return formatter

    def crawled(self, *args: Any) -> LogFormatterResult | None:  # type: ignore[override]
        return super().crawled(*args) if self._shown else None

    def scraped(self, *args: Any) -> LogFormatterResult | None:  # type: ignore[override]
        return super().scraped(*args) if self._shown else None
