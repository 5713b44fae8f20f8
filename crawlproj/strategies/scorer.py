"""What a strategy needs of its spider."""

from collections.abc import Mapping
from typing import ClassVar, Protocol

from scrapy.crawler import Crawler

from crawlproj.focus.clues import FetchResult
from crawlproj.focus.method import Method
from crawlproj.items import Page


class Scorer(Protocol):
    """`spiders.focused.FocusedSpider` says what each of these does."""

    crawler: Crawler
    seeds: list[str]
    method: str
    wanted_label: ClassVar[str]
    warm_up_method: ClassVar[str]

    async def prepare(self) -> None: ...

    def make_method(self, name: str) -> Method: ...

    def result_of(self, page: Page) -> FetchResult: ...

    def is_wanted(self, page: Page, score: float) -> bool: ...

    def further_measures(self, crawls: Mapping[str, list[Page]]) -> Mapping[str, Mapping[str, float]]: ...
