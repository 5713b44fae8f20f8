import asyncio
import logging
import time
from collections.abc import Mapping
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any, Self

from scrapy import signals
from scrapy.crawler import Crawler

from crawlproj.errors import UserError
from crawlproj.focus.method import BreadthFirst, Method
from crawlproj.formats.wordlists import read_words
from crawlproj.items import Page, Skip
from crawlproj.parsing.html import Document, Extractor
from crawlproj.parsing.maintext import main_text
from crawlproj.reading.audience import page_kid_relatedness
from crawlproj.reading.rulings import ruling_on
from crawlproj.reading.verdicts import HIGHEST_GRADE, LEAST_KEPT, SET_BY_PERSON, Verdict, readability
from crawlproj.search.review import review
from crawlproj.spiders.focused import FocusedSpider
from crawlproj.store.crawling.verdicts import stored_rulings
from crawlproj.store.crawls import find_crawl, get_crawl
from crawlproj.store.database import Database

if TYPE_CHECKING:
    from crawlproj.reading.judge import Judgement, ReadingJudge

logger = logging.getLogger(__name__)
USUAL_GRADE = 5
ORDERS = ("best_first", "breadth_first")
RULINGS_SECONDS = 1  # for which a copy of them is used
UNSUITABLE_SOURCE = Skip("unsuitable")


class KidsSpider(FocusedSpider):
    """Gather the pages that young children can read, and that are fit for them."""

    name = "kids"
    compared = ORDERS
    warm_up_method = "best_first"
    wanted_label = "kept"

    def __init__(
        self,
        max_grade: str | float | None = None,
        order: str = "best_first",
        offensive_words: str | None = None,
        allowed_words: str | None = None,
        harris_jacobson_words: str | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self._grade_given = max_grade is not None
        self.max_grade = USUAL_GRADE if max_grade is None else _read_grade(str(max_grade))
        self.method = _read_order(order)
        lists = {
            "offensive_words": offensive_words,
            "allowed_words": allowed_words,
            "harris_jacobson_words": harris_jacobson_words,
        }
        self._lists = {name: read_words(name, given) for name, given in lists.items() if given is not None}
        self._rulings: dict[str, str] = {}
        self._rulings_due = 0.0

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        if spider.crawl and not spider._grade_given:
            with Database(crawler.settings["DATABASE_URL"]) as database:
                if earlier := find_crawl(database, spider.crawl):
                    spider.max_grade = earlier.arguments.get("max_grade", USUAL_GRADE)
        crawler.signals.connect(spider._review, signals.spider_closed)
        return spider

    async def prepare(self) -> None:
        from crawlproj.focus.sentences import embed_ahead
        from crawlproj.reading.links import AUDIENCE

        await embed_ahead([AUDIENCE])  # which loads the model, so that the first page does not wait for it

    def make_method(self, name: str) -> Method:
        from crawlproj.focus.topic import Topic
        from crawlproj.reading.links import AUDIENCE, ReadableLinks

        return (ReadableLinks if _read_order(name) == "best_first" else BreadthFirst)(Topic(AUDIENCE))

    async def work_ahead(self, page: Page, document: Document | None) -> None:
        from crawlproj.focus.sentences import embed_ahead

        if (record := self.crawl_run.record) and time.monotonic() >= self._rulings_due:
            self._rulings = await record.database.call(stored_rulings)
            self._rulings_due = time.monotonic() + RULINGS_SECONDS
        if document:
            await embed_ahead(document.study(self._judge.screen).reading.passages)
        await super().work_ahead(page, document)

    def finish(self, page: Page, document: Document | None) -> Page:
        page = super().finish(page, document)
        if page.verdict is None and 200 <= (page.status or 0) < 300:
            from crawlproj.reading.judge import Judgement

            self._give_verdict(page, Judgement(Verdict.UNRATED, reason="it is no HTML page that could be read"))
        return page

    def studies(self) -> list[Extractor[Any]]:
        return [*super().studies(), self._judge.screen]

    def score(self, page: Page, document: Document) -> float:
        self._give_verdict(page, self._judge.conclude(document.study(self._judge.screen)))
        if page.verdict == Verdict.KEPT and not page.text:
            page.text = document.study(main_text)
        return page.relevance or 0.0

    def _give_verdict(self, page: Page, judgement: Judgement) -> None:
        from crawlproj.reading.judge import is_adult_rating, labelled_adult

        response = page.download and page.download.response
        if response and any(is_adult_rating(value.decode("latin-1")) for value in response.headers.getlist("Rating")):
            judgement = labelled_adult(judgement)
        page.verdict, page.reason, page.unfitness = judgement.verdict.value, judgement.reason, judgement.unfitness
        page.grade, page.text = judgement.grade, judgement.text or None
        if judgement.scores:
            page.dale_chall, page.harris_jacobson, page.fry = (round(score, 2) for score in judgement.scores)
        page.relevance = None if page.grade is None else readability(page.grade, self.max_grade)
        if ruling := ruling_on(self._rulings, page.url, page.verdict, page.reason):
            page.verdict, page.reason = ruling, SET_BY_PERSON
            page.relevance = max(page.relevance or 0, LEAST_KEPT) if ruling == Verdict.KEPT else 0.0
        if page.reason:
            logger.debug("%s is %s: %s.", page.url, page.verdict, judgement.word or page.reason)
        if page.verdict == Verdict.OFFENSIVE:
            page.title, page.links = None, []
        elif page.verdict == Verdict.UNSUITABLE:
            page.relevance = 0.0
            for link in page.links:
                link.skip = link.skip or UNSUITABLE_SOURCE

    def inherited_relevance(self, page: Page, score: float) -> float:
        """Even the most kid-related of the other pages passes on less than one that is kept."""
        if page.verdict == Verdict.KEPT:
            return score
        anchors = [link.anchor for link in page.links]
        return max(score, LEAST_KEPT * page_kid_relatedness(page.title or "", page.text or "", anchors))

    def examine(self, page: Page, document: Document) -> None:
        super().examine(page, document)
        if page.verdict != Verdict.KEPT:
            page.text = None

    def is_wanted(self, page: Page, score: float) -> bool:
        return page.verdict == Verdict.KEPT

    def further_measures(self, crawls: Mapping[str, list[Page]]) -> Mapping[str, Mapping[str, float]]:
        from crawlproj.reading.rank_share import rank_shares

        return rank_shares(crawls)

    def defining_arguments(self) -> dict[str, Any]:
        return {"max_grade": self.max_grade, **{name: _fingerprint(words) for name, words in self._lists.items()}}

    async def _review(self) -> None:
        def work(name: str) -> None:
            with Database(self.settings["DATABASE_URL"]) as database:
                review(database, get_crawl(database, name))

        if (record := self.crawl_run.record) and not self.crawl_run.failure:
            await asyncio.to_thread(work, record.crawl.name)

    @cached_property
    def _judge(self) -> ReadingJudge:
        from crawlproj.reading.judge import ReadingJudge

        return ReadingJudge(self.max_grade, **self._lists)


def _read_grade(text: str) -> float:
    try:
        grade = 0.0 if text.strip().lower() in ("k", "kindergarten") else float(text)
    except ValueError:
        grade = -1
    if not 0 <= grade <= HIGHEST_GRADE:
        raise UserError(
            f"{text[:40]!r} is not a school grade: set max_grade to K, or a number from 0 to {HIGHEST_GRADE}."
        )
    return int(grade) if grade == int(grade) else grade


def _read_order(text: str) -> str:
    order = text.strip().lower().replace("-", "_")
    if order not in ORDERS:
        raise UserError(f"The kids spider has no order {text[:40]!r}: choose {' or '.join(ORDERS)}.")
    return order


def _fingerprint(words: list[str]) -> str:
    """Tell one list from another without showing its words in messages and reports."""
    return f"a list of {len(words)} (checksum {sha256(repr(words).encode()).hexdigest()[:8]})"
