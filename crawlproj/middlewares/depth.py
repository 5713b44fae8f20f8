from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlproj.items import ORPHAN_DEPTH, Kind, Skip, Target
from crawlproj.middlewares.rule import Rule


class DepthMiddleware(Rule):
    """Stops DEPTH_LIMIT clicks from a seed or a sitemap. Media may be one further, and listed pages anywhere."""

    reason = "depth"

    def __init__(self, crawler: Crawler) -> None:
        self.setup = self._limit = crawler.settings.getint("DEPTH_LIMIT")
        if not self._limit:
            raise NotConfigured
        self._skip = Skip(self.reason, f"DEPTH_LIMIT is {self._limit}")

    def judge(self, target: Target) -> Skip | None:
        too_far = target.depth % ORPHAN_DEPTH > self._limit + (target.kind == Kind.EMBEDDED)
        return self._skip if too_far and not (target.listed or target.checked_despite) else None
