import logging
import re

from scrapy.crawler import Crawler

from crawlproj.items import Kind, Page, Skip, Target
from crawlproj.middlewares.rule import Rule, rule_context
from crawlproj.parsing.domains import own_domain
from crawlproj.parsing.html import Document
from crawlproj.parsing.urls import host_of, path_of

logger = logging.getLogger(__name__)
OUTSIDE = Skip("scope")
ROOT = re.compile(r"/(?:(?:index|default)\.\w+)?")


class ScopeMiddleware(Rule):
    """Keeps the crawl within its domains. Seeds, embedded media and sitemaps may be anywhere."""

    reason = OUTSIDE.reason
    limits_following = True

    def __init__(self, crawler: Crawler) -> None:
        self._scope = rule_context(crawler).scope
        self._follows_seeds = getattr(crawler.spider, "seeds_set_scope", False)
        self.setup = self._scope.given and sorted(self._scope.given)

    def judge(self, target: Target) -> Skip | None:
        if target.url in self._scope or target.kind > Kind.PAGE or target.is_seed:
            return None
        return None if target.request and target.request.get("meta", {}).get("allow_offsite") else OUTSIDE

    def review(self, page: Page, document: Document | None, target: Target) -> None:
        if target.kind == Kind.EMBEDDED and not page.redirect and page.url not in self._scope:
            page.links = []  # a stranger's page, served in place of an image
        # A seed that used to be a page, and now redirects for the time being, has been parked rather than moved.
        moved = not target.was_sound or page.status in (301, 308)
        link = page.redirect if self._follows_seeds and target.depth == 0 and moved else None
        if link and link.target not in self._scope and ROOT.fullmatch(path_of(link.target)):
            domain = own_domain(host_of(link.target))
            logger.info("%s has moved to %s, so %s joins the scope.", page.url, link.target, domain)
            self._scope.widen(domain)
