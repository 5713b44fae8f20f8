"""The guide of a comparison: the frontier follows no link by itself, and fetches each URL that is asked for, once."""

import asyncio
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace

from scrapy import signals
from scrapy.exceptions import DontCloseSpider

from crawlproj.focus.clues import Sight
from crawlproj.focus.comparison import Comparison
from crawlproj.focus.method import Method
from crawlproj.frontier.frontier import Frontier
from crawlproj.frontier.strategy import Guide
from crawlproj.items import Page, Skip, Target
from crawlproj.spiders.focused import FocusedSpider
from crawlproj.store.crawling.learning import given_up

NOT_CHOSEN = Skip("compare", "no method chose it")


class Errands(Guide):
    def __init__(
        self, spider: FocusedSpider, comparison: Comparison, methods: Sequence[str], left_out: Collection[str]
    ) -> None:
        self.spider, self.comparison, self._methods, self._left_out = spider, comparison, methods, left_out
        self.pages: dict[str, Page] = {}
        self.finds: set[str] = set()  # by the spider's own judgement
        self.finished = False
        self._answers: dict[str, asyncio.Future[Sight | None]] = {}
        self._asked: dict[int, str] = {}  # and not yet answered
        self._found: dict[str, tuple[int, int]] = {}  # each URL's first parent, and the redirects that led to it

    async def open(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self.spider.crawler.signals.connect(self._hold_open, signals.spider_idle)
        await self.spider.prepare(frontier)
        make = self.spider.make_method
        methods = {name: make(name) for name in self._methods}
        frontier.spawn(self._compare(make(self.spider.warm_up_method), methods))

    def see(self, target: Target, page: Page) -> None:
        sight = self.spider.sight_of(page)
        self.pages[page.url] = replace(page, text=None, links=list(map(copy, page.links)))
        if self.spider.is_find(page, sight.relevance):
            self.finds.add(page.url)
        for link in page.links:
            self._found.setdefault(link.target, (target.id, target.hops + 1 if page.redirect else 0))
            link.skip = link.skip or NOT_CHOSEN
        self._asked.pop(target.id, None)
        self._answer(page.url, sight)

    async def after_commit(self) -> None:
        if self._asked:
            for url_id in await self._frontier.ledger.call(given_up, list(self._asked), NOT_CHOSEN.reason):
                if url := self._asked.pop(url_id, None):
                    self._answer(url, None)

    async def _compare(self, first: Method, methods: dict[str, Method]) -> None:
        try:
            await self.comparison.run(self.spider.seeds, first, methods, self._look)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        self.finished = True
        self._frontier.hurry()

    async def _look(self, url: str, depth: int) -> Sight | None:
        intake, (parent, hops) = self._frontier.intake, self._found.get(url, (None, 0))
        target = intake.target(url, depth, hops=hops)
        if url in self._left_out or intake.judge(target):
            return None
        if url not in self._answers:
            self._answers[url], self._asked[target.id] = asyncio.get_running_loop().create_future(), url
            intake.offer(target, parent)
            self._frontier.hurry()
        return await self._answers[url]

    def _answer(self, url: str, sight: Sight | None) -> None:
        answer = self._answers.setdefault(url, asyncio.get_running_loop().create_future())
        if not answer.done():
            answer.set_result(sight)

    def _hold_open(self) -> None:
        if not self.finished:
            raise DontCloseSpider
