from typing import Any, Self

from scrapy.crawler import Crawler

from crawlproj.engine.scheduler import Scheduler
from crawlproj.items import Page


class PostgresPipeline:
    """Passes each page, as earlier pipelines left it, to the batch in which it commits with the URLs that it added."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_item(self, item: Any) -> Any:
        scheduler = self._crawler.engine.scheduler
        if isinstance(item, Page) and isinstance(scheduler, Scheduler):
            scheduler.visits.keep(item)
        return item
