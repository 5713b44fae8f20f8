from scrapy.crawler import Crawler

from crawlproj.items import Page, Skip, Target
from crawlproj.middlewares.rule import Rule
from crawlproj.parsing.html import Document


class RedirectLimitMiddleware(Rule):
    """Follows at most REDIRECT_MAX_TIMES redirects in a row, since they add no depth and could go on for ever."""

    reason = "redirects"

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self.setup = self._limit = settings.getint("REDIRECT_MAX_TIMES") if settings.getbool("REDIRECT_ENABLED") else 0

    def review(self, page: Page, document: Document | None, target: Target) -> None:
        if page.redirect and target.hops >= self._limit:
            page.redirect.skip = Skip(self.reason, f"it would be redirect number {target.hops + 1} in a row")
