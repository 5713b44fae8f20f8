"""The crawl's own requests, such as for robots.txt or a sitemap.

They pass the address rule, the gate, the downloader middlewares and the handlers. Neither the spider nor the engine
hears of them, so they are not pages and do not count toward CLOSESPIDER_PAGECOUNT.
"""

from collections.abc import Awaitable, Callable
from typing import Any, cast

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from crawlproj.download.attempt import ATTEMPT, Attempt
from crawlproj.download.errors import FetchError, LongPauseError, NotLeasedError, RefusedError
from crawlproj.download.meta import AS_SERVED, BODY_POLICY, CROSS_SITE, BodyPolicy
from crawlproj.download.reservations import Reservation, Reservations
from crawlproj.parsing.pages import REDIRECTS, by_name, redirect_target
from crawlproj.parsing.urls import normalise

MOST_REWRITES = 5  # requests that middlewares return in place of one

type CheckUrl = Callable[[str], Awaitable[None]]
type Download = Callable[[Request, Reservation, bool], Awaitable[Response | Request]]


class InternalRequests:
    def __init__(self, crawler: Crawler, reservations: Reservations, awaited: bool = False) -> None:
        """`awaited` means that another request's download is waiting for these."""
        self._crawler, self._reservations, self._awaited = crawler, reservations, awaited

    async def get(
        self,
        url: str,
        *,
        redirects: int,
        size_limit: int | None = None,
        truncate: bool = False,
        check: CheckUrl | None = None,
    ) -> Response:
        """Return the first response that is no redirect, or the last of so many redirects. `check` vets each URL.

        Raises FetchError, RefusedError, or what the gate raises. An error behind a redirect is never permanent, since
        it says nothing lasting about the URL that was asked for.
        """
        response = await self._get(url, size_limit, truncate, check)
        for _ in range(redirects):
            if response.status not in REDIRECTS or not (target := redirect_target(url, by_name(response.headers))):
                break
            try:
                response = await self._get(url := target, size_limit, truncate, check)
            except (FetchError, RefusedError) as error:
                raise FetchError(str(error)) from error
        return response

    async def attempt(
        self,
        reservation: Reservation,
        size_limit: int | None = None,
        truncate: bool = False,
        timeout: float | None = None,
        headers: dict[str, str] | None = None,
        cross_site: bool = False,
    ) -> Attempt:
        """Ask once for the reserved URL."""
        meta: dict[str, Any] = AS_SERVED | {"dont_retry": True, BODY_POLICY: BodyPolicy(truncate=truncate)}
        meta |= {"download_maxsize": size_limit} if size_limit else {}
        meta |= {"download_timeout": timeout} if timeout else {}
        meta |= {CROSS_SITE: True} if cross_site else {}
        return await self.send(Request(reservation.url, NO_CALLBACK, headers=headers, meta=meta), reservation)

    async def send(self, request: Request, reservation: Reservation) -> Attempt:
        """Send a request for the reserved URL, or what the middlewares make of it."""
        for _ in range(MOST_REWRITES):
            answer = await self._download(request, reservation)
            attempt: Attempt = request.meta.pop(ATTEMPT)
            if not isinstance(answer, Request) or not (url := normalise(answer.url)):
                break
            request, reservation = answer, await self._reservations.prepare(url, answer.meta.get("proxy"))
        return attempt

    async def _get(self, url: str, size_limit: int | None, truncate: bool, check: CheckUrl | None) -> Response:
        if check:
            await check(url)
        attempt = await self.attempt(await self._reservations.prepare(url), size_limit, truncate)
        if attempt.response and attempt.cut_short:
            # The start of a robots.txt may lack the rule that forbids. One that ends alike twice has a wrong length.
            start = attempt.response.body
            attempt = await self.attempt(await self._reservations.prepare(url), size_limit, truncate)
            if attempt.response and start and attempt.response.body == start:
                return attempt.response
        if attempt.response is None or attempt.cut_short:
            raise attempt.error if isinstance(attempt.error, FetchError) else FetchError(attempt.problem)
        return attempt.response

    async def _download(self, request: Request, reservation: Reservation) -> Response | Request | None:
        download: Download = cast("Any", self._crawler.engine.downloader).download
        try:
            return await download(request, reservation, self._awaited)
        except RefusedError, LongPauseError, NotLeasedError:
            raise
        except Exception as error:
            if error is request.meta[ATTEMPT].error or isinstance(error, IgnoreRequest):
                return None
            raise
