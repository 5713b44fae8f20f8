from collections import Counter

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlproj.frontier.frontier import Frontier
from crawlproj.items import Kind, Skip, Target
from crawlproj.middlewares.rule import Rule
from crawlproj.parsing.urls import host_of
from crawlproj.store.windows import pages_by_site


class BudgetMiddleware(Rule):
    """Fetches at most HOST_PAGE_BUDGET different pages from each host, over all runs of the crawl."""

    reason = "budget"

    def __init__(self, crawler: Crawler) -> None:
        self.setup = self._budget = crawler.settings.getint("HOST_PAGE_BUDGET")
        if not self._budget:
            raise NotConfigured
        self._skip = Skip(self.reason, f"HOST_PAGE_BUDGET is {self._budget}")
        self._spent: Counter[str] = Counter()
        self._last: dict[str, int] = {}  # a URL that was put back is cleared twice, and counts once

    def open(self, frontier: Frontier) -> None:
        for site in pages_by_site(frontier.ledger.database, frontier.crawl.id):
            self._spent[host_of(site.origin)] += site.pages

    async def clear(self, target: Target) -> Skip | None:
        host = host_of(target.url)
        if target.revisit or target.tries or target.kind == Kind.SITEMAP or self._last.get(host) == target.id:
            return None
        if self._spent[host] >= self._budget:
            return self._skip
        self._spent[host] += 1
        self._last[host] = target.id
        return None
