"""A downloader middleware for sites that redirect every visitor until it returns a cookie."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.http.cookies import CookieJar

from crawlproj.engine.scheduler import Scheduler
from crawlproj.parsing.domains import registered_domain
from crawlproj.parsing.pages import REDIRECTS, by_name, redirect_target
from crawlproj.parsing.urls import host_of
from crawlproj.runtime.cache import RecentCache

MOST_COOKIES = 20  # for each domain
MOST_REPEATS = 2  # for each URL


class RedirectCookiesMiddleware:
    """Keeps only the cookies that redirects set, and asks again for a URL that turned us away without them."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._jars: RecentCache[str, CookieJar] | None = None
        self._turned_away: RecentCache[str, tuple[set[str], int]] = RecentCache(
            5_000
        )  # the cookies sent, and repeats so far

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        if self._jars and (jar := self._jars.get(_domain(request.url))):
            jar.add_cookie_header(request)

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status in REDIRECTS and request.meta.get("dont_redirect"):
            sent, repeats = _names(request), (self._turned_away.get(request.url) or (None, 0))[1]
            self._turned_away[request.url] = sent, repeats
            if b"Set-Cookie" in response.headers:
                self._keep_cookies(request, response)
            if url := redirect_target(request.url, by_name(response.headers)):
                self._reconsider(url)
        return response

    def _keep_cookies(self, request: Request, response: Response) -> None:
        self._jars = self._jars or RecentCache(2_000)
        jar = self._jars.get(_domain(request.url)) or CookieJar()
        if len(jar) >= MOST_COOKIES:
            jar.clear()
        for cookie in jar.make_cookies(response, request)[:MOST_COOKIES]:
            jar.set_cookie_if_ok(cookie, request)
        self._jars[_domain(request.url)] = jar

    def _reconsider(self, url: str) -> None:
        """A redirect leads back to a URL that itself redirected. With a new cookie, it may answer otherwise."""
        earlier, scheduler = self._turned_away.get(url), self._crawler.engine.scheduler
        if earlier and earlier[1] < MOST_REPEATS and isinstance(scheduler, Scheduler):
            trial = Request(url, meta={"verbatim_url": True})
            self.process_request(trial)
            if _names(trial) - earlier[0]:
                self._turned_away[url] = _names(trial), earlier[1] + 1
                scheduler.recorder.fetch_again(url)


def _domain(url: str) -> str:
    host = host_of(url)
    return registered_domain(host) or host


def _names(request: Request) -> set[str]:
    cookies = (request.headers.get(b"Cookie") or b"").decode("latin-1")
    return {pair.partition("=")[0].strip() for pair in cookies.split(";") if pair}
