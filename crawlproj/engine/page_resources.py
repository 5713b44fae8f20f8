"""Fetches the scripts and data that pages ask for, by the same rules and through the same gate as any request."""

from datetime import UTC, datetime

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlproj.download.errors import FetchError, LongPauseError, NotLeasedError, RefusedError
from crawlproj.download.reservations import Reservations
from crawlproj.engine.internal_requests import CheckUrl, InternalRequests
from crawlproj.items import Resource
from crawlproj.parsing.bot_checks import bot_check, is_part_of_bot_check
from crawlproj.parsing.domains import same_site
from crawlproj.parsing.pages import REDIRECTS, by_name, content_type_of, redirect_target
from crawlproj.parsing.urls import host_of, origin_of
from crawlproj.rendering.resources import ForbiddenError, UnavailableError, Wanted

MOST_REDIRECTS = 5


class PageResources:
    def __init__(self, crawler: Crawler, reservations: Reservations, check_url: CheckUrl) -> None:
        settings = crawler.settings
        self._reservations, self._check_url = reservations, check_url
        self._requests = InternalRequests(crawler, reservations, awaited=True)
        self._retries = settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0

    async def fetch(self, wanted: Wanted) -> Resource:
        """Raises UnavailableError."""
        url, responses = wanted.url, list[Response]()
        while len(responses) <= MOST_REDIRECTS:
            if is_part_of_bot_check(url):
                raise UnavailableError("bot checks are not run")
            try:
                cross_site = wanted.cross_site or not same_site(host_of(url), host_of(wanted.url))
                responses.append(response := await self._get(url, wanted.headers_for(url), cross_site))
            except RefusedError as error:
                raise ForbiddenError(f"the rule {error.skip.reason} forbids it") from None
            except (FetchError, LongPauseError, NotLeasedError) as error:
                raise UnavailableError(str(error), not (isinstance(error, FetchError) and error.permanent)) from None
            headers = by_name(response.headers)
            if check := bot_check(response.status, headers, response.body):
                raise UnavailableError(check, may_pass=True)
            if response.status in REDIRECTS and (target := redirect_target(url, headers)):
                url = target
                continue
            # Or any page could read an intranet that the crawl may reach, and pass it on in the URL of a request.
            readers = {value.decode("latin-1") for value in headers.get(b"access-control-allow-origin", ())}
            if wanted.reader and not {origin_of(url), *readers} & {wanted.reader, "*"}:
                raise UnavailableError("its site does not let other sites read it")
            content_type = content_type_of(headers).decode("latin-1")
            return Resource(response.status, content_type, response.body, datetime.now(UTC), tuple(responses))
        raise UnavailableError("it redirects too often")

    async def _get(self, url: str, headers: dict[str, str], cross_site: bool) -> Response:
        # The rules may need robots.txt, whose turn the frontier may be holding until this page is done.
        with self._reservations.revoking(await self._reservations.prepare(url), from_middlewares=False):
            await self._check_url(url)
        for _ in range(self._retries + 1):
            reservation = await self._reservations.prepare(url)
            attempt = await self._requests.attempt(reservation, headers=headers, cross_site=cross_site)
            if not attempt.page_failed:
                break
        if attempt.response is None or attempt.page_failed:
            raise FetchError(attempt.problem, permanent=not attempt.page_failed)
        return attempt.response
