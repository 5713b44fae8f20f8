"""Scrapy's DOWNLOADER: its middlewares as usual, then the gate in place of its slots, then the client."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from scrapy import Request
from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, DownloadCancelledError
from scrapy.http import Headers, Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from crawlproj.download.fetch import Fetch, FetchError, LapsedError, RefusedError
from crawlproj.download.gate import Gate, Pace
from crawlproj.download.handlers.http import Client, UnconnectedError
from crawlproj.download.machine import machine_gate
from crawlproj.download.resolver import Resolver
from crawlproj.download.router import Router
from crawlproj.engine.addon import in_fleet
from crawlproj.errors import UserError
from crawlproj.items import Skip
from crawlproj.parsing.urls import normalise

LONGEST_RETRY_AFTER = 7 * 86400
# The frontier makes retries, and a redirect is a page. Scrapy would also respell the URL.
OWN_REQUEST = {"dont_retry": True, "dont_redirect": True, "handle_httpstatus_all": True, "verbatim_url": True}


class Downloader:
    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self.middleware = DownloaderMiddlewareManager.from_crawler(crawler)
        self.active: set[Request] = set()
        pace = Pace(*(settings.getfloat(name) for name in ("DOWNLOAD_DELAY", "DELAY_FACTOR", "DOWNLOAD_DELAY_JITTER")))
        self.gate = Gate(pace) if in_fleet(settings) else machine_gate(pace)  # a worker brings its own
        self._resolver = Resolver(settings.getdict("DNS_OVERRIDES"))
        self.router = Router(self._resolver, settings.getbool("HTTPPROXY_ENABLED"))
        self.vet: Callable[[str], Awaitable[None]] | None = None  # asked about requests that bypass the scheduler
        self.on_failure: Callable[[Exception], None] = lambda error: None
        self._client = Client(settings)
        self._most = settings.getint("CONCURRENT_REQUESTS") or 10_000
        self._chores = asyncio.Semaphore(self._most)
        self._retry_statuses = {int(status) for status in settings.getlist("RETRY_HTTP_CODES")}
        self._expected: dict[Request, Fetch] = {}
        self._sending: set[asyncio.Task[object]] = set()

    async def admit(self, url: str, fetch: Fetch, proxy: str | None = None) -> None:
        """Find the URL's server, and wait for a turn at it."""
        fetch.route = await self.router.route(url, proxy)
        fetch.turn = await self.gate.turn(fetch.route.host, fetch.route.server)

    def expect(self, request: Request, fetch: Fetch) -> None:
        self._expected[request] = fetch

    async def chore(self, url: str, fetch: Fetch) -> None:
        """Fetch a robots.txt or a sitemap, of which the engine and the spider need not hear."""
        request = Request(url, NO_CALLBACK, meta=OWN_REQUEST)
        if fetch.turn is None and fetch.error is None:
            await self.admit(url, fetch)
        self.expect(request, fetch)
        try:
            async with self._chores:
                while isinstance(answer := await self._fetch(request), Request) and not fetch.retrying:
                    fetch.sent = False
                    self.expect(request := answer, fetch)
        except FetchError:
            return
        finally:
            fetch.give_up_turn()

    def fetch(self, request: Request) -> Deferred[Response | Request]:
        return deferred_from_coro(self.download(request))

    def download(self, request: Request) -> Coroutine[Any, Any, Response | Request]:
        self.active.add(request)
        return self._fetch(request)

    def needs_backout(self) -> bool:
        return len(self.active) >= self._most

    async def stop(self) -> int:
        """Drop the requests under way, as a second Ctrl-C asks."""
        return sum(task.cancel() for task in self._sending)

    def close(self) -> None:
        """The scheduler calls `disconnect` once its own requests have ended."""

    async def disconnect(self) -> None:
        await self._client.close()
        await self._resolver.close()
        self.gate.close()

    async def _fetch(self, request: Request) -> Response | Request:
        fetch = self._expected.pop(request, None)
        scheduled, fetch = fetch is not None, fetch or Fetch()
        # A middleware may await a request of its own to the same server, which needs the turn.
        asyncio.get_running_loop().call_soon(fetch.give_up_turn)
        try:
            answer = await self.middleware.download_async(lambda r: self._download(r, fetch, scheduled), request)
            if isinstance(answer, Response):
                fetch.response, fetch.status, fetch.answered = answer, answer.status, True
            return answer
        finally:
            fetch.give_up_turn()
            fetch.done.set()
            self.active.discard(request)

    async def _download(self, request: Request, fetch: Fetch, scheduled: bool) -> Response:
        if fetch.error:
            raise fetch.error
        url = request.url if scheduled else normalise(request.url)
        if url is None:
            raise RefusedError(Skip("scheme", "only http and https are fetched"))
        if not scheduled and self.vet:
            await self.vet(url)
        try:
            if fetch.turn is None:
                await self.admit(url, fetch, request.meta.get("proxy"))
            fetch.response = await self._send(request, url, fetch)
        except FetchError as error:
            fetch.error, fetch.failed = error, not error.lasting
            fetch.may_retry |= isinstance(error, LapsedError)
            if not fetch.retrying:
                raise
        except UserError as error:
            self.on_failure(error)
            raise CloseSpider("failed") from error
        else:
            fetch.failed = fetch.status in self._retry_statuses
        # Scrapy hands a request back to the scheduler, and tells the spider nothing.
        return request if fetch.retrying else fetch.response  # type: ignore[return-value]

    async def _send(self, request: Request, url: str, fetch: Fetch) -> Response:
        route, turn, task = fetch.route, fetch.turn, asyncio.current_task()
        assert route and turn and task
        route.proxy = request.meta.get("proxy", route.proxy)
        fetch.sent, began, wait = True, time.monotonic(), 0.0
        if request in self.active:
            self._sending.add(task)
        try:
            response = await self._client.send(request, url, route, fetch)
            wait = retry_after(response.headers) if response.status >= 300 else 0.0
            return response
        except UnconnectedError:
            self.router.unreachable(route)
            raise
        except asyncio.CancelledError:
            if task in self._sending:
                raise DownloadCancelledError from None
            raise
        finally:
            self._sending.discard(task)
            fetch.turn, fetch.seconds = None, time.monotonic() - began
            self.gate.end(turn, fetch.seconds, fetch.received, fetch.status is not None, wait)


def retry_after(headers: Headers) -> float:
    """Return the seconds that Retry-After asks for. A date is read against the server's own clock."""
    value = (headers.get(b"Retry-After") or b"").decode("latin-1").strip()
    try:
        seconds = float(value)
    except ValueError:
        then, now = _timestamp(value), _timestamp((headers.get(b"Date") or b"").decode("latin-1"))
        seconds = then - (now or time.time()) if then else 0.0
    return min(seconds, LONGEST_RETRY_AFTER) if seconds > 0 else 0.0


def _timestamp(date: str) -> float | None:
    try:
        parts = parsedate_tz(date)
        return mktime_tz(parts) if parts else None
    except ValueError, OverflowError:
        return None
