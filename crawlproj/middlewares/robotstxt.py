"""robots.txt for each site: when it is read, and what its absence or failure means (RFC 9309, section 2.3)."""

import asyncio
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlproj.download.errors import FetchError, LocalNetworkError
from crawlproj.engine.user_agent import robot_name_from
from crawlproj.frontier.answers import REFUSALS
from crawlproj.items import Kind, Site, Skip, Target
from crawlproj.middlewares.rule import Rule, rule_context
from crawlproj.parsing.bot_checks import bot_check
from crawlproj.parsing.mime import HTML_TYPES, sniffed_type
from crawlproj.parsing.pages import by_name
from crawlproj.parsing.robots import SIZE_LIMIT, Robots
from crawlproj.parsing.urls import Base, host_of, origin_of
from crawlproj.runtime.cache import RecentCache

LONGEST_USE = 24 * 3600.0  # of a copy that cannot be renewed
RETRY_SECONDS = 600.0  # between attempts to renew it
LONGEST_DOUBT = 30 * 24 * 3600.0  # for which a refusal does not replace the rules that were read
MOST_DOUBTS = 8
_RULE = re.compile(rb"user-agent\s*:", re.I)
MOST_REDIRECTS = 5
MOST_SITEMAPS = 1_000
FORBIDDEN = Skip("robots.txt")
ITSELF = Skip("housekeeping", "robots.txt is read as such, not as a page")


@dataclass(slots=True)
class Copy:
    """What is known of one site's robots.txt. Times are by the wall clock."""

    robots: Robots | None = None
    read_at: float = 0.0
    due_at: float = 0.0
    error: FetchError | None = None  # a permanent one, such as a bad certificate, which the site's pages share
    doubts: int = 0  # times in a row that the answer may have been the site's trouble, rather than the file
    site: Site | None = None  # as it was when the file was last asked for
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class RobotsTxtMiddleware(Rule):
    reason = FORBIDDEN.reason

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        if not settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        self._context = rule_context(crawler)
        self.setup = self._agent = robot_name_from(settings)
        self._refresh = min(settings.getfloat("ROBOTSTXT_REFRESH"), LONGEST_USE)
        self._sitemaps = settings.getbool("SITEMAPS_ENABLED") and getattr(crawler.spider, "reads_sitemaps", False)
        self._copies: RecentCache[int, Copy] = RecentCache(2 * settings.getint("FRONTIER_SITES"))
        self._opened_at = time.time()

    def judge(self, target: Target) -> Skip | None:
        is_itself = target.url.endswith("/robots.txt") and target.url.count("/") == 3
        return ITSELF if is_itself and target.request is None and target.kind != Kind.EMBEDDED else None

    async def clear(self, target: Target) -> Skip | None:
        origin, copy = origin_of(target.url), self._copies.get(target.site_id)
        if copy is None:
            copy = self._copies[target.site_id] = Copy()
        if target.site and _is_worth_another_try(copy, target):
            copy.due_at = 0.0
        if copy.due_at <= time.time():
            async with copy.lock:
                if not copy.read_at and (target.site is None or target.site.has_robots):
                    await self._load(copy, target.site_id, origin)
                if copy.due_at <= time.time():
                    copy.site = target.site or copy.site
                    await self._renew(copy, target.site_id, origin)
        if copy.robots is None:
            assert copy.error
            raise copy.error.with_traceback(None)
        self._context.set_crawl_delay(host_of(origin), origin, copy.robots.delay)
        return None if copy.robots.allows(target.url) else FORBIDDEN

    async def _load(self, copy: Copy, site_id: int, origin: str) -> None:
        """Take up the stored copy. One from an earlier run serves only if the file cannot be read now."""
        if self._context.store and (stored := await self._context.store.robots(site_id)):
            copy.robots, copy.read_at = Robots(bytes(stored.body), self._agent), stored.fetched_at.timestamp()
            copy.due_at = copy.read_at + self._refresh if copy.read_at >= self._opened_at else 0.0
            self._context.set_crawl_delay(host_of(origin), origin, stored.crawl_delay)

    async def _renew(self, copy: Copy, site_id: int, origin: str) -> None:
        try:
            body = await self._read(origin)
        except FetchError as error:
            retry_at = time.time() + min(self._refresh, RETRY_SECONDS)
            if copy.robots and time.time() < copy.read_at + LONGEST_USE:
                copy.due_at = min(retry_at, copy.read_at + LONGEST_USE)
            elif error.permanent:
                copy.robots, copy.error, copy.due_at = None, error, retry_at
            else:
                kind = LocalNetworkError if isinstance(error, LocalNetworkError) else FetchError
                raise kind(f"its robots.txt cannot be read ({error})", answered=error.answered) from error
            return
        had_rules = copy.robots is not None and not copy.doubts
        if body is None and had_rules and time.time() < copy.read_at + LONGEST_DOUBT:
            copy.due_at = time.time() + self._refresh
            return
        copy.doubts = copy.doubts + 1 if body is None and not had_rules else 0
        copy.robots, copy.read_at, copy.error = Robots(body or b"", self._agent), time.time(), None
        copy.due_at = copy.read_at + self._refresh
        if (store := self._context.store) and not copy.doubts:
            read_at = datetime.fromtimestamp(copy.read_at, UTC)
            store.save_robots(site_id, read_at, copy.robots.delay, (body or b"")[: SIZE_LIMIT + 1])
            if self._sitemaps and origin in self._context.scope:
                for url in filter(None, map(Base(f"{origin}/").resolve, copy.robots.sitemaps[:MOST_SITEMAPS])):
                    store.add_sitemap(url)

    async def _read(self, origin: str) -> bytes | None:
        """Return the file, which is empty if the site has none. Return None for a refusal, or a web page in its place.

        Those mean that there are no rules, but a firewall or a maintenance page gives them too.
        """
        response = await self._context.requests.get(
            f"{origin}/robots.txt", redirects=MOST_REDIRECTS, size_limit=SIZE_LIMIT, truncate=True
        )
        status, body = response.status, response.body
        if check := bot_check(status, by_name(response.headers), body):
            raise FetchError(check, answered=True)
        if status == 429 or status >= 500:
            raise FetchError(f"HTTP {status}", answered=True)
        if status in REFUSALS or (status < 300 and sniffed_type(None, body) in HTML_TYPES and not _RULE.search(body)):
            return None
        return body if status < 300 else b""


def _is_worth_another_try(copy: Copy, target: Target) -> bool:
    """A site that is taken up again, or that is asked for a URL again, may be over its trouble."""
    taken_up_again = (
        copy.site is not None and target.site is not copy.site and bool(target.site and target.site.trouble)
    )
    return (taken_up_again and bool(copy.error or copy.doubts)) or (target.tries > 0 and 0 < copy.doubts < MOST_DOUBTS)
