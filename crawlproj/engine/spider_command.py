"""Run one spider for a command, and end with a summary or with one sentence on what went wrong."""

import argparse
import asyncio
import gc
import logging
import os
import resource
import sys
from contextlib import suppress

from scrapy import Spider, signals

from crawlproj.engine.command import plain_failure
from crawlproj.engine.internals import RunsSpider
from crawlproj.errors import UserError
from crawlproj.fleet.local import LED, Followers

logger = logging.getLogger(__name__)


class SpiderCommand(RunsSpider):
    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        self._what = [type(self).__module__.rpartition(".")[2], *args]
        assert self.settings is not None
        if self.settings["LOG_LEVEL"] in ("INFO", logging.INFO):
            self.settings["LOG_LEVELS"].set("scrapy", "WARNING", "default")

    def run_spider(self, spider: type[Spider] | str, arguments: dict[str, str]) -> None:
        from crawlproj.engine.addon import check_settings
        from crawlproj.engine.scheduler import CLOSING, FAILURE, SUMMARY
        from crawlproj.frontier.shortcut import only_our_components

        process = self.crawler_process
        assert process is not None
        with plain_failure(self):
            if isinstance(spider, str) and spider not in (names := sorted(process.spider_loader.list())):
                raise UserError(f"There is no spider named {spider!r}: choose one of {', '.join(names)}.")
            check_settings(process.settings)
            _allow_many_connections()
            words = [word for name, value in arguments.items() for word in ("-a", f"{name}={value}")]
            followers = Followers([*self._what, *words], process.settings)
            gc.freeze()  # the modules need never be scanned, not even at exit
            crawler = process.create_crawler(spider)
            crawler.signals.connect(followers.start, signals.engine_started)
            crawler.signals.connect(followers.stop, CLOSING)
            task = process.crawl(crawler, **arguments)
            process.start()
            if not (type(crawler.spider).__module__.startswith("crawlproj.") and only_our_components(crawler)):
                # At exit Python flushes a file that was never closed only if the collector has seen it in use.
                gc.collect()
                gc.unfreeze()
            followers.end()
            assert isinstance(task, asyncio.Task)
            if task.cancelled():
                raise KeyboardInterrupt
            task.result()
            failure, summary = crawler.stats.get_value(FAILURE), crawler.stats.get_value(SUMMARY)
            if crawler.settings["LOG_FILE"]:
                logger.log(logging.ERROR if failure else logging.INFO, "%s", failure or summary)
            if LED in os.environ:
                summary = None  # the first worker speaks for all
            if failure:
                raise UserError(failure)
            if summary and crawler.settings.getbool("LOG_ENABLED"):
                print(summary, file=sys.stderr)
            self.exitcode = int(bool(crawler.stats.get_value("finish_reason_error")))


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (65_536, 10_240, hard):  # macOS claims no limit, and refuses more than the second
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
            return
