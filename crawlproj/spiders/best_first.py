from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from scrapy.crawler import Crawler

from crawlproj.errors import UserError
from crawlproj.focus.clues import Lead, read_clues
from crawlproj.focus.method import Method
from crawlproj.focus.registry import BUILT_IN, find_method
from crawlproj.focus.words import words
from crawlproj.formats.examples import read_examples
from crawlproj.items import Page
from crawlproj.parsing.html import Document, Extractor
from crawlproj.spiders.focused import FocusedSpider
from crawlproj.store.crawling.learning import stored_topic
from crawlproj.store.crawls import find_crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import storable

if TYPE_CHECKING:
    from crawlproj.focus.profiles import Profile

NO_TOPIC = 'A focused crawl needs a topic: add -a topic="a few words", -a examples=FOLDER, or both.'


class BestFirstSpider(FocusedSpider):
    """Crawl the open web for a topic, most promising link first."""

    name = "best_first"
    compared = tuple(BUILT_IN)

    def __init__(
        self,
        topic: str | None = None,
        examples: str | None = None,
        negatives: str | None = None,
        method: str | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.description = storable(" ".join((topic or "").split())) or ""
        if self.description and not words(self.description):
            raise UserError("The topic has no words: describe it in a few, such as -a topic='birds and their habitat'.")
        self.method = method.lower() if method and method.lower() in BUILT_IN else method or ""
        self._reads_names = False
        self._given = {
            name: None if value is None else read_examples(str(value))
            for name, value in (("examples", examples), ("negatives", negatives))
        }

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        if spider.method:
            find_method(spider.method)
        with Database(crawler.settings["DATABASE_URL"]) as database:
            spider._carry_on(database)
        return spider

    async def prepare(self) -> None:
        from crawlproj.engine.topic_examples import load_examples
        from crawlproj.focus.topic import Topic

        self.topic = Topic(self.description, *await load_examples(self.crawl_run, self._given))

    def make_method(self, name: str) -> Method:
        method = find_method(name)(self.topic)
        self._reads_names |= method.reads_names and self.topic.legible
        return method

    async def work_ahead(self, page: Page, document: Document | None) -> None:
        from crawlproj.focus.link_features import sentences_of
        from crawlproj.focus.sentences import embed_ahead

        if document:
            clues = read_clues(page, document, 0.0) if self._reads_names else {}
            names = sentences_of(Lead(url, [clue]) for url, clue in clues.items())
            await embed_ahead([document.study(self._profile).opening] * self.topic.reads_pages + names)

    def studies(self) -> list[Extractor[Any]]:
        return [*super().studies(), self._profile]

    def score(self, page: Page, document: Document) -> float:
        page.relevance = self.topic.observe(document.study(self._profile))
        return page.relevance

    def defining_arguments(self) -> dict[str, Any]:
        return {"topic": self.description or None, "method": self.method}

    @cached_property
    def _profile(self) -> Extractor[Profile]:
        from crawlproj.focus.profiles import page_profile

        return page_profile

    def _carry_on(self, database: Database) -> None:
        """Take from the crawl's earlier runs whatever this one leaves out."""
        crawl = find_crawl(database, self.crawl) if self.crawl else None
        earlier = crawl.arguments if crawl else {}
        self.description = self.description or earlier.get("topic") or ""
        self.method = self.method or earlier.get("method") or "evidence"
        if not (self.description or self._given["examples"] or (crawl and stored_topic(database, crawl.id))):
            raise UserError(NO_TOPIC)
