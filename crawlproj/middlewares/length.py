from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlproj.items import Skip, Target
from crawlproj.middlewares.rule import Rule


class LengthMiddleware(Rule):
    """Refuses a URL of more than URLLENGTH_LIMIT characters."""

    reason = "length"

    def __init__(self, crawler: Crawler) -> None:
        self.setup = self._limit = crawler.settings.getint("URLLENGTH_LIMIT")
        if not self._limit:
            raise NotConfigured
        self._skip = Skip(self.reason, f"URLLENGTH_LIMIT is {self._limit}")

    def judge(self, target: Target) -> Skip | None:
        return self._skip if len(target.url) > self._limit else None
