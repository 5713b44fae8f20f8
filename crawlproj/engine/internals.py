"""Every use of a library's private parts. tests/test_extending.py and test_manners.py cover them."""

from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pydispatch.dispatcher import getAllReceivers, liveReceivers
from scrapy import Request, Spider
from scrapy.commands import BaseRunSpiderCommand
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler

if TYPE_CHECKING:
    from aiohttp import ClientSession


def wake(engine: ExecutionEngine) -> None:
    """Make the engine ask the scheduler for requests now. By itself it would sleep for up to five seconds."""
    if engine._slot is not None and engine.running:
        engine._slot.nextcall.schedule()


def when_done(engine: ExecutionEngine, callback: Callable[[Request], None]) -> None:
    """Call back for each request once its callback has run and its items have left the pipelines."""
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


def receivers(crawler: Crawler, signal: object) -> list[Any]:
    return list(liveReceivers(getAllReceivers(crawler, signal)))


def forbid_hidden_retry(session: ClientSession) -> None:
    """aiohttp repeats a request at once if the server hangs up, which would bypass the gate."""
    session._retry_connection = False


class RunsSpider(BaseRunSpiderCommand):
    """Lets `crawl` and `runspider` share one way of running a spider."""

    def _run_crawler(self, spidercls: type[Spider] | str, opts: Namespace) -> None:
        self.run_spider(spidercls, opts.spargs)

    def run_spider(self, spider: type[Spider] | str, arguments: dict[str, str]) -> None:
        raise NotImplementedError
