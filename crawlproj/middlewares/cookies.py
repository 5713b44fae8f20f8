"""Downloader middlewares for cookies, which some sites want back before they show a page."""

import re
from contextlib import suppress
from typing import NamedTuple, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import cookies
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response
from scrapy.http.cookies import CookieJar
from scrapy.utils.python import global_object_name

from crawlproj.download.meta import PREFIX
from crawlproj.engine import internals
from crawlproj.engine.scheduler import Scheduler
from crawlproj.middlewares.login import SENT, LoginMiddleware
from crawlproj.parsing.cookies import as_received, for_cookie_jar
from crawlproj.parsing.domains import registered_domain
from crawlproj.parsing.html import Document, TooDeepError, refresh_href
from crawlproj.parsing.pages import REDIRECTS, by_name, redirect_target
from crawlproj.parsing.urls import Base, from_header, host_of
from crawlproj.runtime.cache import RecentCache

MOST_COOKIES = 20  # for each domain
MOST_REPEATS = 2  # for each URL
LONGEST_REFRESH = 10  # seconds; a page that waits longer is there to be read
REFRESH_BYTES = 16_384  # of a page, searched for its meta tag
OUR_HEADER = f"{PREFIX}cookie_header"  # in `Request.meta`: its Cookie header came from the jar


class CookiesMiddleware(cookies.CookiesMiddleware):
    """Scrapy's, for COOKIES_ENABLED. It reads a cookie as browsers do, and returns the bytes that it was given."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if crawler.settings.getbool("COOKIES_ENABLED"):
            internals.keep_suffix_list_offline()
        if global_object_name(cookies.CookiesMiddleware) in crawler.settings.getdict("DOWNLOADER_MIDDLEWARES"):
            raise NotConfigured  # the user has moved Scrapy's, or put another in its place
        return super().from_crawler(crawler)

    def process_request(self, request: Request) -> None:  # type: ignore[override]
        super().process_request(request)
        _restore_bytes(request)

    def process_response(self, request: Request, response: Response) -> Response:  # type: ignore[override]
        if b"Set-Cookie" in response.headers:
            super().process_response(request, _for_jar(response))
        return response


class _TurnedAway(NamedTuple):
    cookies: set[int]  # hashes of those that were sent, or are about to be
    repeats: int


class RedirectCookiesMiddleware:
    """Asks again for a URL that turned us away, by a redirect or a prompt refresh, once there is a new cookie for it.

    Without COOKIES_ENABLED it also keeps the cookies that such responses set, and no others.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._keeps_all = crawler, crawler.settings.getbool("COOKIES_ENABLED")
        self._jars: RecentCache[str, CookieJar] | None = None
        self._turned_away: RecentCache[str, _TurnedAway] = RecentCache(5_000)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        if self._jars and (jar := self._jars.get(_domain(request.url))):
            if request.meta.get(OUR_HEADER):  # a retry has the header of its last try
                request.headers.pop(b"Cookie", None)
            request.meta[OUR_HEADER] = b"Cookie" not in request.headers
            jar.add_cookie_header(request)
            _restore_bytes(request)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if not request.meta.get("dont_redirect"):
            return response
        earlier = self._turned_away.pop(request.url)
        if (onward := _leads_to(request.url, response)) is None:
            return response
        self._turned_away[request.url] = _TurnedAway(_cookies_in(request), earlier.repeats if earlier else 0)
        if not self._keeps_all and b"Set-Cookie" in response.headers:
            self._keep_cookies(request, response)
        if self._deserves_repeat(onward):
            if onward == request.url:
                return request.replace(dont_filter=True)  # as a retry, this response is never recorded as the page
            if isinstance(scheduler := self._crawler.engine.scheduler, Scheduler):
                scheduler.recorder.fetch_again(onward)
        return response

    def _keep_cookies(self, request: Request, response: Response) -> None:
        self._jars = self._jars or RecentCache(2_000)
        jar = self._jars.get(_domain(request.url)) or CookieJar()
        if len(jar) >= MOST_COOKIES:
            jar.clear()
        for cookie in jar.make_cookies(_for_jar(response), request)[:MOST_COOKIES]:
            jar.set_cookie_if_ok(cookie, request)
        self._jars[_domain(request.url)] = jar

    def _deserves_repeat(self, url: str) -> bool:
        """Say whether the URL turned us away and would now get a new cookie. If so, count the repeat."""
        earlier = self._turned_away.get(url)
        if earlier is None or earlier.repeats >= MOST_REPEATS:
            return False
        trial = Request(url, meta={"verbatim_url": True})
        (self._crawler.get_downloader_middleware(cookies.CookiesMiddleware) or self).process_request(trial)
        if login := self._crawler.get_downloader_middleware(LoginMiddleware):
            login.process_request(trial)
        if _cookies_in(trial) <= earlier.cookies:
            return False
        self._turned_away[url] = _TurnedAway(_cookies_in(trial), earlier.repeats + 1)
        return True


def _leads_to(url: str, response: Response) -> str | None:
    """Return the target of a redirect, or of a prompt refresh that sets a cookie."""
    if response.status in REDIRECTS:
        return redirect_target(url, by_name(response.headers))
    if b"Set-Cookie" not in response.headers:
        return None
    contents, start = list(map(from_header, response.headers.getlist(b"Refresh"))), response.body[:REFRESH_BYTES]
    if isinstance(response, HtmlResponse) and b"refresh" in start.lower():
        with suppress(TooDeepError):
            contents += Document(url, start).meta("http-equiv", "refresh")
    for content in contents:
        if (seconds := re.match(r"\s*([0-9]{1,9})", content)) and int(seconds[1]) <= LONGEST_REFRESH:
            return Base(url).resolve(refresh_href(content) or "")
    return None


def _for_jar(response: Response) -> Response:
    values = filter(None, map(for_cookie_jar, response.headers.getlist(b"Set-Cookie")))
    return Response(response.url, response.status, {b"Set-Cookie": list(values)})


def _restore_bytes(request: Request) -> None:
    if (value := request.headers.get(b"Cookie")) and not value.isascii():
        request.headers[b"Cookie"] = as_received(value)


def _domain(url: str) -> str:
    host = host_of(url)
    return registered_domain(host) or host


def _cookies_in(request: Request) -> set[int]:
    pairs = (request.headers.get(b"Cookie") or b"").split(b";")
    return {hash(pair.strip()) for pair in pairs if pair}.union(request.meta.get(SENT, ()))
