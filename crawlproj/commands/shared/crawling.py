"""Run one spider for a command, and end with a summary or with one sentence on what went wrong."""

import asyncio
import gc
import logging
import os
import resource
import sys
from contextlib import suppress

from scrapy import Spider, signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.settings import BaseSettings
from scrapy.spiderloader import get_spider_loader
from scrapy.utils.log import configure_logging

from crawlproj.commands.text.summary import no_seed, summary
from crawlproj.engine.command import CrawlingCommand, plain_failure, prepare_process
from crawlproj.errors import UserError
from crawlproj.fleet.local import FOLLOWER, Followers
from crawlproj.frontier.definition import Definition

logger = logging.getLogger(__name__)


def run_spider(command: CrawlingCommand, spider: type[Spider] | str, arguments: dict[str, str]) -> None:
    assert command.settings is not None
    with plain_failure(command):
        try:
            _report(command, _crawl(command, spider, arguments))
        except UserError as error:
            if command.settings["LOG_FILE"]:  # under scrapyd, the job's log is all that its user sees
                logger.error("%s", error)
            raise


def _crawl(command: CrawlingCommand, spider: type[Spider] | str, arguments: dict[str, str]) -> Crawler:
    from crawlproj.engine.kept_settings import restore_settings
    from crawlproj.engine.scheduler import CLOSING
    from crawlproj.engine.settings_check import check_settings

    settings = command.settings
    assert settings is not None
    try:
        check_settings(settings)
        spider = _load_spider(settings, spider) if isinstance(spider, str) else spider
        if name := arguments.get("crawl"):
            # The add-on is too late for the settings that shape the process, such as its download handlers.
            restore_settings(settings, spider, Definition(name, spider.name))
    except UserError:
        configure_logging(settings)  # as the crawler process would, so that LOG_FILE gets the message
        raise
    prepare_process(settings, spider)
    process = command.crawler_process = AsyncCrawlerProcess(settings)
    _allow_many_connections()
    words = [word for name, value in arguments.items() for word in ("-a", f"{name}={value}")]
    followers = Followers([*command.words, *words], process.settings)
    gc.freeze()  # the modules need never be scanned during the crawl
    crawler = process.create_crawler(spider)
    crawler.signals.connect(followers.start, signals.engine_started)
    crawler.signals.connect(followers.stop, CLOSING)
    task = process.crawl(crawler, **arguments)
    process.start()
    # At exit Python flushes a file that a pipeline never closed only if the collector has seen it in use.
    gc.collect()
    gc.unfreeze()
    followers.end()
    assert isinstance(task, asyncio.Task)
    if task.cancelled():
        raise KeyboardInterrupt
    task.result()
    return crawler


def _load_spider(settings: BaseSettings, name: str) -> type[Spider]:
    loader = get_spider_loader(settings)
    if name not in loader.list():
        raise UserError(f"There is no spider named {name!r}: choose one of {', '.join(sorted(loader.list()))}.")
    return loader.load(name)


def _report(command: CrawlingCommand, crawler: Crawler) -> None:
    from crawlproj.engine.scheduler import FAILURE, RESULT
    from crawlproj.frontier.ending import NO_SEED

    result = crawler.stats.get_value(RESULT)
    if failure := crawler.stats.get_value(FAILURE):
        raise UserError(failure)
    if result and result.ending == NO_SEED:
        raise UserError(no_seed(result))
    if result and crawler.settings["LOG_FILE"]:
        logger.info("%s", summary(result))
    if result and FOLLOWER not in os.environ and crawler.settings.getbool("LOG_ENABLED"):  # the first speaks for all
        print(summary(result), file=sys.stderr)
    command.exitcode = int(bool(crawler.stats.get_value("finish_reason_error")))


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (65_536, 10_240, hard):  # macOS claims no limit, and refuses more than the second
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
            return
