from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlproj.engine.run import run_of
from crawlproj.errors import UserError
from crawlproj.items import Download, Page


class PagePipeline:
    """A pipeline that stores pages, and passes other items on.

    It also gets a page for each response of a plain spider, whose items are no pages. Under the commands that store
    nothing it is off.
    """

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if run_of(crawler).record is None:
            raise NotConfigured
        return cls(crawler)

    def process_item(self, item: Any) -> Any:
        if isinstance(item, Page):
            self.process_page(item)
        return item

    def process_page(self, page: Page) -> None:
        if page.download is None or page.url != page.download.target.url:
            raise UserError(
                f"The page {page.url} is not one that was fetched: "
                "change the page that you were given, or a copy from dataclasses.replace, and keep its url."
            )
        self.store(page, page.download)

    def store(self, page: Page, download: Download) -> None:
        raise NotImplementedError
