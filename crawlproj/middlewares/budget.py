from dataclasses import dataclass, field
from weakref import WeakSet

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlproj.items import Kind, Skip, Target
from crawlproj.middlewares.rule import Rule
from crawlproj.runtime.cache import RecentCache
from crawlproj.store.crawling.pending import pages_of_host


@dataclass
class Spent:
    pages: int = 0
    last: int | None = None  # a URL that was put back is cleared twice, and counts once
    counted: WeakSet[object] = field(default_factory=WeakSet)


class BudgetMiddleware(Rule):
    """Fetches at most HOST_PAGE_BUDGET different pages from each host, over all runs of the crawl."""

    reason = "budget"

    def __init__(self, crawler: Crawler) -> None:
        self.setup = self._budget = crawler.settings.getint("HOST_PAGE_BUDGET")
        if not self._budget:
            raise NotConfigured
        self._skip = Skip(self.reason, f"HOST_PAGE_BUDGET is {self._budget}")
        self._spent: RecentCache[str, Spent] = RecentCache(4 * crawler.settings.getint("FRONTIER_SITES"))

    async def clear(self, target: Target) -> Skip | None:
        site = self.frontier.sites.get(target.site_id)
        if site is None or target.revisit or target.tries or target.kind == Kind.SITEMAP:
            return None
        if (spent := self._spent.get(site.host)) is None:
            spent = self._spent[site.host] = Spent()
        if site not in spent.counted:  # since it was last here, another worker may have had the site
            spent.counted.add(site)
            stored = await self.frontier.ledger.call(pages_of_host, site.origin)
            spent.pages = max(spent.pages, stored)
        if spent.last != target.id:
            if spent.pages >= self._budget:
                return self._skip
            spent.pages, spent.last = spent.pages + 1, target.id
        return None
