from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlproj.items import Kind, Page, Skip, Target
from crawlproj.middlewares.rule import Rule
from crawlproj.parsing.html import Document
from crawlproj.parsing.traps import EchoWatch, repetition


class TrapMiddleware(Rule):
    """Cuts endless sites short. `parsing.traps` says how they are recognised."""

    reason = "trap"

    def __init__(self, crawler: Crawler) -> None:
        self.setup = credit = crawler.settings.getint("TRAP_CREDIT")
        if not credit:
            raise NotConfigured
        self._watch = EchoWatch(credit)

    def judge(self, target: Target) -> Skip | None:
        part = None if target.is_seed or target.listed else repetition(target.url)
        if part:
            return Skip(self.reason, f"it keeps repeating {part[:100]}")
        return self._watch.judge(target.url) if target.kind == Kind.SUSPECT else None

    def review(self, page: Page, document: Document | None, target: Target) -> None:
        if document:
            self._watch.review(page, document, target.kind == Kind.SUSPECT)
