"""Every use of Scrapy's private API. tests/engine covers each, and requirements.txt bounds Scrapy's version."""

import time
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from scrapy import Request, Spider
from scrapy.commands import BaseRunSpiderCommand
from scrapy.core.downloader import _DELAY_DEADLINE_META_KEY
from scrapy.core.downloader.handlers import DownloadHandlers
from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler

from crawlproj.parsing.domains import suffix_list


def wake(engine: ExecutionEngine) -> None:
    """Make the engine ask the scheduler for requests now. By itself it would sleep for up to five seconds."""
    if engine._slot is not None and engine.running:
        engine._slot.nextcall.schedule()


def is_closing(engine: ExecutionEngine) -> bool:
    """Say whether the engine is only waiting for the requests and callbacks that are under way."""
    return engine._slot is not None and engine._slot.closing is not None


def when_done(engine: ExecutionEngine, callback: Callable[[Request], None]) -> None:
    """Call back for each request once its callback has run and its items have left the pipelines.

    Scrapy has no signal for that.
    """
    assert engine._slot is not None
    remove = engine._slot.remove_request

    def remove_request(request: Request) -> None:
        try:
            callback(request)
        finally:
            remove(request)

    engine._slot.remove_request = remove_request  # type: ignore[method-assign]


def spider_middlewares(engine: ExecutionEngine) -> tuple[Any, ...]:
    return engine.scraper.spidermw.middlewares


def item_pipelines(engine: ExecutionEngine) -> tuple[Any, ...]:
    return engine.scraper.itemproc.middlewares


def download_handlers(crawler: Crawler) -> DownloadHandlers:
    return DownloadHandlers(crawler)


def downloader_middlewares(crawler: Crawler) -> DownloaderMiddlewareManager:
    return DownloaderMiddlewareManager.from_crawler(crawler)


def delay_left(request: Request) -> float:
    """Return the seconds that are left of the wait which the request's meta key `delay` asked for."""
    _, deadline = request.meta.pop(_DELAY_DEADLINE_META_KEY, (0.0, 0.0))
    return max(float(deadline) - time.time(), 0.0)


class RunsSpider(BaseRunSpiderCommand):
    """Lets `crawl` and `runspider` share one way of running a spider."""

    def _run_crawler(self, spidercls: type[Spider] | str, opts: Namespace) -> None:
        self.run_spider(spidercls, opts.spargs)

    def run_spider(self, spider: type[Spider] | str, arguments: dict[str, str]) -> None:
        raise NotImplementedError


def keep_suffix_list_offline() -> None:
    """Scrapy's cookie middleware would download the public suffix list, outside the gate and with the crawl halted."""
    from scrapy.downloadermiddlewares import cookies

    cookies._split_domain = suffix_list()  # type: ignore[assignment]
