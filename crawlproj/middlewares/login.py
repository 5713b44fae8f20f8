"""COOKIES_FILE: a browser's cookies let the crawl in, and a rule keeps it from logging out."""

import time
from http import cookiejar
from pathlib import Path
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.http.cookies import CookieJar

from crawlproj.download.meta import CROSS_SITE, PREFIX
from crawlproj.engine.run import run_of
from crawlproj.errors import UserError
from crawlproj.formats.cookies import Cookie, read_cookies
from crawlproj.items import Page, Skip, Target
from crawlproj.middlewares.rule import Rule
from crawlproj.parsing.cookies import as_received, for_cookie_jar
from crawlproj.parsing.domains import own_domain, within
from crawlproj.parsing.html import Document
from crawlproj.parsing.logouts import label_logs_out, url_logs_out
from crawlproj.parsing.urls import host_of

SENT = f"{PREFIX}login_sent"  # in `Request.meta`: a hash of each cookie that was added
_OWN_HEADER = f"{PREFIX}login_own_header"
LOGOUT = Skip("logout", "it may end the session of COOKIES_FILE")


class LoginMiddleware:
    """Adds the cookies just before the handler, and takes them and Set-Cookie away just after it.

    So no cache, archive, log or stored request ever sees one. A browser's file has cookies for every site that its
    user visits, and only those within the crawl's domains are used.
    """

    def __init__(self, crawler: Crawler) -> None:
        if not (file := crawler.settings["COOKIES_FILE"]):
            raise NotConfigured
        run = run_of(crawler)
        seeds = [*run.record.crawl.seeds, *run.record.crawl.bare_seeds] if run.record else []
        self._scope = run.scope
        domains = run.scope.given or [own_domain(host_of(seed)) for seed in seeds]
        self._seed_domains = set() if run.scope.given else set(domains)
        cookies = _usable(Path(file).expanduser(), domains)
        self._hosts, self._domains = {c.domain for c in cookies}, {c.domain for c in cookies if c.subdomains}
        strict = cookiejar.DefaultCookiePolicy.DomainStrictNonDomain  # a host's own cookie goes to no host under it
        self._jar = CookieJar(cookiejar.DefaultCookiePolicy(strict_ns_domain=strict))
        for cookie in cookies:
            self._jar.set_cookie(_for_jar(cookie))

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def is_logged_in(self, url: str) -> bool:
        host = host_of(url)
        in_crawl = within(host, self._seed_domains) if self._seed_domains else url in self._scope
        return in_crawl and (host in self._hosts or within(host, self._domains))

    def process_request(self, request: Request) -> None:
        if request.meta.get(CROSS_SITE) or not self.is_logged_in(request.url):
            return
        own = request.meta[_OWN_HEADER] = request.headers.pop(b"Cookie", [])
        self._jar.add_cookie_header(request)
        ours = _pairs([as_received(request.headers.get(b"Cookie") or b"")])
        names = {pair.partition(b"=")[0] for pair in ours}
        if pairs := ours + [pair for pair in _pairs(own) if pair.partition(b"=")[0] not in names]:
            request.headers[b"Cookie"] = b"; ".join(pairs)
        request.meta[SENT] = set(map(hash, ours))

    def process_response(self, request: Request, response: Response) -> Response:
        if self._take_back(request) and (values := response.headers.pop(b"Set-Cookie", None)):
            readable = list(filter(None, map(for_cookie_jar, values)))
            self._jar.extract_cookies(Response(response.url, headers={b"Set-Cookie": readable}), request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._take_back(request)

    def _take_back(self, request: Request) -> bool:
        if (own := request.meta.pop(_OWN_HEADER, None)) is None:
            return False
        request.headers.pop(b"Cookie", None)
        if own:
            request.headers[b"Cookie"] = own
        return True


class LogoutMiddleware(Rule):
    """Refuses a URL that may log out, on the hosts that get cookies from COOKIES_FILE."""

    reason = LOGOUT.reason

    def __init__(self, crawler: Crawler) -> None:
        if not crawler.settings["COOKIES_FILE"]:
            raise NotConfigured
        self._crawler = crawler
        self._labelled: set[str] = set()  # another link to one of these may be an icon

    def judge(self, target: Target) -> Skip | None:
        suspect = target.url in self._labelled or url_logs_out(target.url)
        return LOGOUT if suspect and self._is_logged_in(target.url) else None

    def review(self, page: Page, document: Document | None, target: Target) -> None:
        for link in page.links:
            # A button that a script works leads back to its own page.
            if label_logs_out(link.anchor) and link.target != page.url and self._is_logged_in(link.target):
                self._labelled.add(link.target)
                link.skip = LOGOUT

    def _is_logged_in(self, url: str) -> bool:
        login = self._crawler.get_downloader_middleware(LoginMiddleware)
        return login is not None and login.is_logged_in(url)


def _usable(path: Path, domains: list[str]) -> list[Cookie]:
    """Return the cookies that have not expired, and refuse a file with none for these domains."""
    cookies = read_cookies(path)
    fresh = [cookie for cookie in cookies if cookie.expires is None or cookie.expires > time.time()]

    def fits(cookie: Cookie) -> bool:
        above = cookie.subdomains and any(within(domain, [cookie.domain]) for domain in domains)
        return not domains or above or within(cookie.domain, domains)

    if not any(map(fits, fresh)):
        problem = "only expired cookies" if any(map(fits, cookies)) else "no cookie"
        place = ", ".join(domains[:3]) or "any site"
        raise UserError(f"{path} has {problem} for {place}: log in there, and export the cookies again.")
    return fresh


def _pairs(headers: list[bytes]) -> list[bytes]:
    return [pair.strip() for header in headers for pair in header.split(b";") if pair.strip()]


def _for_jar(cookie: Cookie) -> cookiejar.Cookie:
    """The jar calls a host without a dot HOST.local."""
    dotted, shared = "." in cookie.domain, cookie.subdomains and "." in cookie.domain
    domain = "." * shared + cookie.domain + ".local" * (not dotted)
    return cookiejar.Cookie(
        *(0, cookie.name, cookie.value, None, False, domain, shared, shared, cookie.path, True),
        *(cookie.secure, cookie.expires, False, None, None, {}),
    )
