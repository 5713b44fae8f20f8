"""Scrapy's DOWNLOADER: its middlewares and download handlers as usual, with the gate in place of its slots."""

import asyncio
import logging
import resource
from contextvars import ContextVar
from dataclasses import replace
from functools import partial

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, DownloadCancelledError, IgnoreRequest, NotSupported, StopDownload
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from crawlproj.download.attempt import ATTEMPT, Attempt
from crawlproj.download.errors import (
    CertificateError,
    ConnectError,
    FetchError,
    LocalNetworkError,
    PermitExpiredError,
    RefusedError,
    ResendError,
)
from crawlproj.download.meta import ISSUERS, PERMIT, TRANSFER, Permit
from crawlproj.download.reservations import RESERVATION, Reservation
from crawlproj.download.retry_after import retry_after
from crawlproj.download.router import Route
from crawlproj.engine import internals
from crawlproj.engine.interfaces import YieldsPages
from crawlproj.engine.internal_requests import InternalRequests
from crawlproj.engine.issuers import Issuers
from crawlproj.engine.run import run_of
from crawlproj.errors import UserError, one_line
from crawlproj.items import Skip
from crawlproj.parsing.urls import normalise
from crawlproj.runtime.clock import awake_time

logger = logging.getLogger(__name__)
MOST_SILENT_REPEATS = 8  # of a request that could not be sent, or that the handler handed back
# The request whose middlewares are running. A request that they await inherits it.
_enclosing: ContextVar[Reservation | None] = ContextVar("enclosing", default=None)


class Downloader:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._run = crawler, run_of(crawler)
        self._gate, self._router, self._reservations = self._run.gate, self._run.router, self._run.reservations
        self.handlers = internals.download_handlers(crawler)
        self.middleware = internals.downloader_middlewares(crawler)
        self._issuers = Issuers(InternalRequests(crawler, self._reservations, awaited=True))
        self.active: set[Request] = set()
        self._tasks: set[asyncio.Task[Response | Request]] = set()
        self._most = crawler.settings.getint("CONCURRENT_REQUESTS") or 10_000
        # The engine does not count the crawl's own requests. Idle connections and the databases need open files too.
        open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0] % 2**31
        self._connections = asyncio.Semaphore(max(min(2 * self._most, open_files // 4), 1))
        self._retry_statuses = {int(status) for status in crawler.settings.getlist("RETRY_HTTP_CODES")}

    def fetch(self, request: Request) -> Deferred[Response | Request]:
        self.active.add(request)
        self._tasks.add(task := asyncio.create_task(self._fetch(request)))
        task.add_done_callback(self._tasks.discard)
        return deferred_from_coro(task)

    def needs_backout(self) -> bool:
        return len(self.active) >= self._most

    async def stop(self) -> int:
        """Drop the requests under way, as a second Ctrl-C asks."""
        return sum(task.cancel() for task in self._tasks)

    def close(self) -> None:
        """The handlers close when the engine has stopped, since the frontier's own requests may still use them."""

    async def _fetch(self, request: Request) -> Response | Request:
        try:
            if RESERVATION in request.meta:
                answer = await self.download(request, request.meta.pop(RESERVATION))
                if isinstance(answer, Response) and not isinstance(self._crawler.spider, YieldsPages):
                    return await self._run.parser.for_callback(request, answer)
                return answer
            response = await self._download_unscheduled(request)
            request.meta.pop(ATTEMPT, None)  # it holds the response, which holds the request
            return response
        except asyncio.CancelledError:
            raise DownloadCancelledError("The crawl is stopping.") from None
        finally:
            self.active.discard(request)

    async def _download_unscheduled(self, request: Request) -> Response | Request:
        """Download a request that the frontier has not checked: one that was awaited, or typed by the user."""
        url, typed = normalise(request.url), self._run.record is None and request.parent_id is None
        if url is None and typed:
            return await self.middleware.download_async(self.handlers.download_request_async, request)  # a local file
        if url is None:
            raise RefusedError(Skip("scheme", "only http and https are fetched"))
        if typed:
            self._router.trust([url])
        try:
            await self._run.check_url(url)
        except IgnoreRequest as refusal:
            # No table records it, and Scrapy says nothing of an IgnoreRequest.
            logger.log(logging.WARNING if typed else logging.DEBUG, "%s is not fetched (%s).", url, refusal)
            raise
        return await self.download(
            request, await self._reservations.prepare(url, request.meta.get("proxy")), awaited=True
        )

    async def download(self, request: Request, reservation: Reservation, awaited: bool = False) -> Response | Request:
        """Pass a request through the middlewares and its handler, and leave an `Attempt` in its meta.

        `awaited` means that the work on another request may be waiting for this one.
        """
        enclosing = _enclosing.get() if reservation.turn is None else None
        enclosing = enclosing if enclosing and enclosing.in_middlewares else None
        request.meta.pop(TRANSFER, None)  # a retry inherits these
        request.meta[ATTEMPT] = Attempt()
        try:
            if enclosing:
                self._reservations.release(enclosing)
            if enclosing or awaited:
                await self._reservations.acquire_by_revoking(reservation, from_middlewares=bool(enclosing))
            else:
                await self._reservations.acquire(reservation)
            answer = await self._through_middlewares(request, reservation)
            attempt = request.meta[ATTEMPT]
            if isinstance(answer, Request):
                request.meta[ATTEMPT] = replace(attempt, replaced=True)
            elif answer is not attempt.response:
                failed = answer.status in self._retry_statuses
                request.meta[ATTEMPT] = replace(attempt, response=answer, error=None, failed=failed)
            return answer
        except BaseException as error:
            if error is not request.meta[ATTEMPT].error:
                cause = error if isinstance(error, Exception) else DownloadCancelledError()
                request.meta[ATTEMPT] = replace(request.meta[ATTEMPT], interruption=cause)
            raise
        finally:
            self._reservations.release(reservation)
            if not reservation.attempt.done():
                reservation.attempt.set_result(request.meta[ATTEMPT])
            if enclosing and enclosing.in_middlewares:
                await self._reservations.acquire_by_revoking(enclosing, from_middlewares=True)

    async def _through_middlewares(self, request: Request, reservation: Reservation) -> Response | Request:
        token, began, asked = _enclosing.set(reservation), awake_time(), True
        reservation.in_middlewares, answer = True, None
        try:
            answer = await self.middleware.download_async(partial(self._send, reservation), request)
            asked = isinstance(answer, Response) and "cached" not in answer.flags
            return answer
        except IgnoreRequest:
            asked = False
            raise
        finally:
            _enclosing.reset(token)
            reservation.in_middlewares = False
            # The turn is still unused if a middleware took the handler's place. It may have asked the server itself.
            if asked and (turn := self._reservations.use(reservation)):
                seconds, response = awake_time() - began, answer if isinstance(answer, Response) else None
                size, wait = (len(response.body), _asked_pause(response)) if response else (None, 0.0)
                self._gate.end(turn, _slot(request, reservation), seconds, size, wait)
                request.meta[ATTEMPT] = replace(request.meta[ATTEMPT], seconds=seconds)

    async def _send(self, reservation: Reservation, request: Request) -> Response:
        """What the middlewares wrap: send the request, to each of the host's addresses until one takes it."""
        reservation.in_middlewares = False
        self._signal(signals.request_reached_downloader, request)
        try:
            if wait := internals.delay_left(request):
                await asyncio.sleep(wait)
            response = await self._send_to_any_address(request, reservation)
            self._run.network.note_answer(reservation.host, reservation.server)
            self._signal(signals.response_downloaded, request, response=response)
            return response
        except IgnoreRequest, CloseSpider:
            raise
        except (UserError, NotSupported) as error:
            self._run.fail(
                error if isinstance(error, UserError) else UserError(f"{one_line(error)}: mend DOWNLOAD_HANDLERS.")
            )
            raise CloseSpider("failed", error=True) from error
        except Exception as error:
            if TRANSFER in request.meta:
                self._run.network.note_answer(reservation.host, reservation.server)
            elif reservation.error is None:
                self._run.network.note_silence(reservation.host, isinstance(error, LocalNetworkError))
            cancelled = isinstance(error, DownloadCancelledError | StopDownload)  # as for a body past the size limit
            permanent = cancelled or (isinstance(error, FetchError) and error.permanent)
            if permanent or reservation.error:
                request.meta["dont_retry"] = True
            request.meta[ATTEMPT] = replace(request.meta[ATTEMPT], error=error, failed=not permanent)
            raise
        finally:
            self._reservations.release(reservation)
            self._signal(signals.request_left_downloader, request)

    async def _send_to_any_address(self, request: Request, reservation: Reservation) -> Response:
        if reservation.error:
            raise reservation.error
        tried, chains, repeats = set(), set(), 0
        while True:
            chain = self._issuers.chain_for(reservation.url)
            route = await self._router.route(reservation.url, request.meta.get("proxy"))
            if route.server != reservation.server:
                self._reservations.release(reservation)
                reservation.server = route.server
            try:
                await self._reservations.acquire(reservation)
                async with self._connections:
                    await self._reservations.acquire(reservation)  # it may have been revoked meanwhile
                    return await self._call_handler(request, reservation, route, chain)
            except ConnectError:
                tried.add(route.server)
                if route.proxy or self._router.next_address(route) in tried:
                    raise
            except CertificateError as error:
                chains.add(chain)
                await self._issuers.revise(reservation.url, error)
                if self._issuers.chain_for(reservation.url) in chains or len(chains) > MOST_SILENT_REPEATS:
                    raise
            except PermitExpiredError, ResendError:
                if (repeats := repeats + 1) > MOST_SILENT_REPEATS:
                    raise

    async def _call_handler(self, request: Request, reservation: Reservation, route: Route, chain: bytes) -> Response:
        turn, began, response = self._reservations.use(reservation), awake_time(), None
        assert turn
        connected, url = True, reservation.url.partition("#")[0]  # a hash route is not sent
        request.meta[PERMIT] = Permit(url, route.address, partial(self._gate.is_valid, turn))
        request.meta[ISSUERS] = chain
        try:
            response = await self.handlers.download_request_async(request)
            return response
        except ConnectError:
            connected = False  # the time that this took says nothing of the server's load
            raise
        finally:
            del request.meta[PERMIT], request.meta[ISSUERS]
            seconds, transfer = awake_time() - began, request.meta.get(TRANSFER)
            size = transfer.received if transfer else len(response.body) if response else None
            self._gate.end(turn, _slot(request, reservation), seconds * connected, size, _asked_pause(response))
            failed = response is not None and response.status in self._retry_statuses
            request.meta[ATTEMPT] = Attempt(response, transfer=transfer, seconds=seconds, failed=failed)

    def _signal(self, signal: object, request: Request, **more: object) -> None:
        self._crawler.signals.send_catch_log(signal, request=request, spider=self._crawler.spider, **more)


def _slot(request: Request, reservation: Reservation) -> str:
    return str(request.meta.get("download_slot", reservation.host))


def _asked_pause(response: Response | None) -> float:
    return retry_after(response.headers) if response and response.status >= 300 else 0.0
