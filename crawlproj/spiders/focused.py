"""The base of spiders that give each page a score, and learn which links lead to high ones."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from scrapy import signals
from scrapy.crawler import Crawler

from crawlproj.focus.clues import FetchResult, link_contexts, read_clues
from crawlproj.focus.model_files import model_folder, name_folder
from crawlproj.frontier.strategy import Strategy, StrategyContext
from crawlproj.items import Page
from crawlproj.parsing.html import Document, Extractor
from crawlproj.spiders.graph import GraphSpider

if TYPE_CHECKING:
    from crawlproj.focus.method import Method


class FocusedSpider(GraphSpider):
    """A subclass says what a page is worth in `score`, and how links are ranked in `make_method`."""

    method: str  # the name of the one that this crawl uses
    compared: ClassVar[tuple[str, ...]]  # the methods that `compare` runs unless told otherwise
    warm_up_method: ClassVar[str] = "parent"
    wanted_label: ClassVar[str] = "relevant"  # what `compare` calls a page for which `is_wanted` holds

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._results: dict[str, FetchResult] = {}  # of pages on their way through the pipelines

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        name_folder(crawler.settings["SENTENCE_MODEL"])
        model_folder()  # without the model, stop before the first request
        spider = super().from_crawler(crawler, *args, **kwargs)
        crawler.signals.connect(spider._prepare_preview, signals.spider_opened)
        return spider

    async def prepare(self) -> None:
        """Get ready to score pages and make methods. It may fetch, and read the database."""

    def make_method(self, name: str) -> Method:
        """Return a method that has learnt nothing yet, or raise UserError."""
        raise NotImplementedError

    def score(self, page: Page, document: Document) -> float:
        """Return from 0 to 1 how much the page is wanted, which methods learn to foresee. It may edit the page."""
        raise NotImplementedError

    def inherited_relevance(self, page: Page, score: float) -> float:
        """Return the relevance that the page's links inherit, as `Clue.relevance`."""
        return score

    def is_wanted(self, page: Page, score: float) -> bool:
        """Say whether the page counts toward the harvest in `compare`."""
        return score >= 0.5

    def further_measures(self, crawls: Mapping[str, list[Page]]) -> Mapping[str, Mapping[str, float]]:
        """Given the pages that each method of a comparison fetched, return further columns: by heading, by method."""
        return {}

    def studies(self) -> list[Extractor[Any]]:
        return [*super().studies(), link_contexts]

    def examine(self, page: Page, document: Document) -> None:
        score = self.score(page, document)
        self._results[page.url] = FetchResult(
            page.url, score, read_clues(page, document, self.inherited_relevance(page, score))
        )

    def result_of(self, page: Page) -> FetchResult:
        """Return what a page showed, less any links that a pipeline has taken from it. Asked once for each."""
        result, followed = (
            self._results.pop(page.url, FetchResult(page.url)),
            [k.target for k in page.links if not k.skip],
        )
        result.clues = {url: result.clues[url] for url in followed if url in result.clues}
        result.redirect = followed[0] if page.redirect and followed else None
        return result

    def strategy(self, context: StrategyContext) -> Strategy:
        from crawlproj.strategies.best_first import BestFirstStrategy  # numpy takes a moment to import

        return BestFirstStrategy(self, context)

    async def _prepare_preview(self) -> None:
        """The commands that store nothing have no strategy, which would otherwise do this."""
        if self.crawl_run.record is None:
            await self.prepare()
