"""The order of a focused crawl: it keeps a method's ranker in step with the database.

What it learns goes into the database as clues and lessons. It reads back those that it lacks, so a restart, a URL that
had been dropped from memory, and the work of another worker are one case.
"""

import secrets
from collections.abc import Iterable

from crawlproj.focus.clues import Clue, Lead
from crawlproj.focus.link_features import sentences_of
from crawlproj.focus.ranker import CAPACITY, Ranker, most_in_flight
from crawlproj.focus.sentences import embed_ahead
from crawlproj.frontier.limiter import BestFirstLimiter
from crawlproj.frontier.strategy import Strategy, StrategyContext
from crawlproj.items import Page, Target
from crawlproj.store.crawling.learning import best_pending, clued_urls_after, lessons_after, new_clues
from crawlproj.store.encoding import row_id
from crawlproj.strategies.scorer import Scorer

REPLAYED = 10_000  # lessons, at the start of a run
MOST_LESSONS = 100  # of other workers, at one time
SWEEP_PAGES, SWEEP_URLS = 32, 256  # after so many pages, so many more of the database's URLs are looked at again


def priority_of(promise: float) -> float:
    """Seeds have priority 0, and go before any link."""
    return promise - 1


class BestFirstStrategy(Strategy):
    limiter: BestFirstLimiter

    def __init__(self, spider: Scorer, context: StrategyContext) -> None:
        super().__init__(lambda _, link: priority_of(self._ranker.promise(link.target)))
        self.limiter = BestFirstLimiter()
        self._spider, self._name = spider, secrets.randbits(63)
        self._database, self._writer = context.database, context.writer
        self._ready = False
        self._moved: list[str] = []  # URLs whose priorities were in the last batch
        self._pages = self._last_lesson = self._sweep_at = self._words_at = 0
        self._swept_to = -(2**63)

    async def open(self) -> None:
        await self._spider.prepare()
        self._ranker = Ranker(self._spider.make_method(self._spider.method))
        await self._take_lessons(REPLAYED)
        await self._recall(await self._database.call(best_pending, CAPACITY // 4))
        self._ready = True
        self.before_commit(last=False)

    def observe(self, target: Target, page: Page) -> None:
        result, batch = self._spider.result_of(page), self._writer.batch
        if target.revisit:
            self._ranker.close(page.url)  # it has been a lesson already
        elif not result.redirect:
            learner = self._name if self._ranker.clues_held(page.url) else None
            batch.lessons.append({"id": target.id, "learner": learner, "relevance": result.relevance})
        for url, clues in self._ranker.see(result).items():
            batch.clues += [{"id": self._id(url), "source": self._id(c.source), "clue": tuple(c)} for c in clues]
        if self.limiter.full:
            self._writer.request_commit()

    def before_commit(self, last: bool) -> None:
        if not self._ready:
            return
        batch, changes = self._writer.batch, self._ranker.changes()
        batch.priorities.update((self._id(url), priority_of(promise)) for url, promise in changes.items())
        self._moved += changes
        if last or self._pages >= self._words_at:
            self._words_at = self._pages + min(max(self._pages, 50), 2_000)
            batch.words = [tuple(word) for word in self._ranker.method.words()]

    async def after_commit(self) -> None:
        await self._take_lessons(MOST_LESSONS)
        urls, self._moved = self._moved, []
        if self._pages >= self._sweep_at:
            self._sweep_at = self._pages + SWEEP_PAGES
            rows = await self._database.call(clued_urls_after, self._swept_to, SWEEP_URLS)
            self._swept_to = rows[-1].id if len(rows) == SWEEP_URLS else -(2**63)
            urls += [row.url for row in rows if row.pending]
        if urls:
            await self._recall(urls)

    async def _take_lessons(self, most: int) -> None:
        rows = await self._database.call(lessons_after, self._last_lesson, most, self._name)
        leads = [Lead(row.url, [Clue(*clue) for clue in row.clues or ()]) for row in rows]
        await self._read_ahead(leads)
        for row, lead in zip(rows, leads, strict=True):
            self._last_lesson, self._pages = row.number, self._pages + 1
            self._ranker.close(row.url)
            if row.clues:
                self._ranker.learn(lead, row.relevance)
        self.limiter.width = most_in_flight(self._pages)

    async def _recall(self, urls: Iterable[str]) -> None:
        """Take in the database's clues to these URLs, and let go of those that will not be fetched."""
        rows = await self._database.call(new_clues, {self._id(url): self._ranker.clues_held(url) for url in urls})
        for row in rows:
            if not row.clues:
                self._ranker.close(row.url, for_good=row.done)
        leads = [Lead(row.url, [Clue(*clue) for clue in row.clues]) for row in rows if row.clues]
        await self._read_ahead(leads)
        self._ranker.add({lead.url: lead.clues for lead in leads})

    async def _read_ahead(self, leads: list[Lead]) -> None:
        if leads and self._ranker.method.reads_names and self._ranker.method.topic.legible:
            await embed_ahead(sentences_of(leads))

    def _id(self, url: str) -> int:
        return row_id(self._database.crawl.id, url)
