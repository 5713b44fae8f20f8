"""Progress while a crawl runs: one live line on a terminal, and plain log lines anywhere else."""

import asyncio
import logging
import shutil
import sys
import time
from collections import deque
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler

from crawlproj.engine.run import run_of
from crawlproj.engine.scheduler import Scheduler, scheduler_of
from crawlproj.runtime.terminal import count, duration
from crawlproj.store.async_database import AsyncDatabase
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
        run = run_of(self._crawler)
        if run.record is None:
            return
        logger.info("Crawling as %s. Ctrl-C stops, and the same command carries on.", run.record.crawl.name)
        if self._interval:
            run.tasks.spawn(self._report(scheduler_of(self._crawler), run.record.database))
        for handler in logging.root.handlers if self._live else ():
            handler.addFilter(self._erase)

    def _erase(self, *_: object) -> bool:
        """Make room for a log line or the summary."""
        if self._live:
            sys.stderr.write(CLEAR_LINE)
        return True

    async def _report(self, scheduler: Scheduler, database: AsyncDatabase) -> None:
        while True:
            await asyncio.sleep(self._interval)
            pending = (await database.call(counts)).pending
            line = self._line(scheduler.fetched, pending, scheduler.recorder.errors)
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
        if run_of(self._crawler).steering.paused:
            return f"{line}, paused with steer"
        return f"{line}, at least {duration(pending / rate)} left" if rate and pending else line
