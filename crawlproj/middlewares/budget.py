from dataclasses import dataclass, field
from weakref import WeakSet

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlproj.items import Kind, Site, Skip, Target
from crawlproj.middlewares.rule import Rule, rule_context
from crawlproj.parsing.urls import host_of
from crawlproj.runtime.cache import RecentCache


@dataclass
class Spent:
    pages: int = 0
    last: int | None = None  # a URL that was put back is cleared twice, and counts once
    counted: WeakSet[Site] = field(default_factory=WeakSet)


class BudgetMiddleware(Rule):
    """Fetches at most HOST_PAGE_BUDGET different pages from each host, over all runs of the crawl."""

    reason = "budget"

    def __init__(self, crawler: Crawler) -> None:
        self.setup = self._budget = crawler.settings.getint("HOST_PAGE_BUDGET")
        if not self._budget or (store := rule_context(crawler).store) is None:
            raise NotConfigured
        self._store = store
        self._skip = Skip(self.reason, f"HOST_PAGE_BUDGET is {self._budget}")
        self._spent: RecentCache[str, Spent] = RecentCache(4 * crawler.settings.getint("FRONTIER_SITES"))

    async def clear(self, target: Target) -> Skip | None:
        site = target.site
        if site is None or target.revisit or target.tries or target.kind == Kind.SITEMAP:
            return None
        if (spent := self._spent.get(host_of(site.origin))) is None:
            spent = self._spent[host_of(site.origin)] = Spent()
        if site not in spent.counted:  # since it was last here, another worker may have had the site
            spent.counted.add(site)
            stored = await self._store.pages_of_host(site.origin)
            spent.pages = max(spent.pages, stored)
        if spent.last != target.id:
            if spent.pages >= self._budget:
                return self._skip
            spent.pages, spent.last = spent.pages + 1, target.id
        return None
