"""The order of a comparison: the frontier follows no link by itself, and fetches each URL that is asked for, once."""

import asyncio
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace

from scrapy import signals
from scrapy.exceptions import DontCloseSpider

from crawlproj.focus.clues import FetchResult
from crawlproj.focus.comparison import Comparison
from crawlproj.focus.method import Method
from crawlproj.frontier.strategy import Strategy, StrategyContext
from crawlproj.items import Page, Skip, Target
from crawlproj.store.crawling.learning import given_up
from crawlproj.strategies.scorer import Scorer

NOT_CHOSEN = Skip("compare", "no method chose it")


class CompareStrategy(Strategy):
    def __init__(
        self,
        spider: Scorer,
        context: StrategyContext,
        comparison: Comparison,
        methods: Sequence[str],
        left_out: Collection[str],
    ) -> None:
        super().__init__()
        self._context = context
        self.spider, self.comparison, self._methods, self._left_out = spider, comparison, methods, left_out
        self.pages: dict[str, Page] = {}
        self.wanted: set[str] = set()  # by the spider's own judgement
        self.finished = False
        self._answers: dict[str, asyncio.Future[FetchResult | None]] = {}
        self._asked: dict[int, str] = {}  # and not yet answered
        self._found: dict[str, tuple[int, int]] = {}  # each URL's first parent, and the redirects that led to it

    async def open(self) -> None:
        self.spider.crawler.signals.connect(self._hold_open, signals.spider_idle)
        await self.spider.prepare()
        make = self.spider.make_method
        methods = {name: make(name) for name in self._methods}
        self._context.tasks.spawn(self._compare(make(self.spider.warm_up_method), methods))

    def observe(self, target: Target, page: Page) -> None:
        result = self.spider.result_of(page)
        self.pages[page.url] = replace(page, text=None, links=list(map(copy, page.links)))
        if self.spider.is_wanted(page, result.relevance):
            self.wanted.add(page.url)
        for link in page.links:
            self._found.setdefault(link.target, (target.id, target.hops + 1 if page.redirect else 0))
            link.skip = link.skip or NOT_CHOSEN
        self._asked.pop(target.id, None)
        self._answer(page.url, result)

    async def after_commit(self) -> None:
        if self._asked:
            for url_id in await self._context.database.call(given_up, list(self._asked), NOT_CHOSEN.reason):
                if url := self._asked.pop(url_id, None):
                    self._answer(url, None)

    async def _compare(self, first: Method, methods: dict[str, Method]) -> None:
        try:
            await self.comparison.run(await self._context.seeds(), first, methods, self._fetch)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        self.finished = True
        self._context.writer.request_commit()

    async def _fetch(self, url: str, depth: int) -> FetchResult | None:
        enqueuer, (parent, hops) = self._context.enqueuer, self._found.get(url, (None, 0))
        target = enqueuer.target(url, depth, hops=hops)
        if url in self._left_out or enqueuer.judge(target):
            return None
        if url not in self._answers:
            self._answers[url], self._asked[target.id] = asyncio.get_running_loop().create_future(), url
            enqueuer.offer(target, parent)
            self._context.writer.request_commit()
        return await self._answers[url]

    def _answer(self, url: str, result: FetchResult | None) -> None:
        answer = self._answers.setdefault(url, asyncio.get_running_loop().create_future())
        if not answer.done():
            answer.set_result(result)

    def _hold_open(self) -> None:
        if not self.finished:
            raise DontCloseSpider
