import logging
import re

from scrapy.crawler import Crawler

from crawlproj.frontier.frontier import Frontier
from crawlproj.items import Kind, Page, Skip, Target
from crawlproj.middlewares.rule import Rule
from crawlproj.parsing.domains import own_domain
from crawlproj.parsing.html import Document
from crawlproj.parsing.urls import host_of, path_of
from crawlproj.spiders.graph import GraphSpider

logger = logging.getLogger(__name__)
OUTSIDE = Skip("scope")
ROOT = re.compile(r"/(?:(?:index|default)\.\w+)?")


class ScopeMiddleware(Rule):
    """Keeps the crawl within its domains. Seeds, embedded media and sitemaps may be anywhere."""

    reason = OUTSIDE.reason

    def __init__(self, crawler: Crawler) -> None:
        spider = crawler.spider
        self._follows_seeds = isinstance(spider, GraphSpider) and spider.seeds_set_scope

    def open(self, frontier: Frontier) -> None:
        super().open(frontier)
        self.setup = frontier.crawl.domains and sorted(frontier.crawl.domains)

    def judge(self, target: Target) -> Skip | None:
        return None if self.frontier.in_scope(target.url) or target.kind > Kind.PAGE or target.is_seed else OUTSIDE

    def review(self, page: Page, document: Document | None, target: Target) -> None:
        if target.kind == Kind.EMBEDDED and not page.redirect and not self.frontier.in_scope(page.url):
            page.links = []  # a stranger's page, served in place of an image
        link = page.redirect if self._follows_seeds and target.depth == 0 else None
        if link and not self.frontier.in_scope(link.target) and ROOT.fullmatch(path_of(link.target)):
            domain = own_domain(host_of(link.target))
            logger.info("%s has moved to %s, so %s joins the scope.", page.url, link.target, domain)
            self.frontier.widen_scope(domain)
