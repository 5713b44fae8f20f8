"""The interface of a rule. Rules are listed in SPIDER_MIDDLEWARES, and asked in that order."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from scrapy.crawler import Crawler

from crawlproj.items import Page, Skip, Target
from crawlproj.parsing.html import Document

if TYPE_CHECKING:
    from crawlproj.frontier.frontier import Frontier


class Rule:
    """Override the hooks that the rule needs."""

    reason = ""  # of the skips that it gives
    setup: Any = True  # JSON; if it differs from the last run's, the URLs skipped for `reason` are judged again
    frontier: Frontier

    def __init__(self, crawler: Crawler) -> None:
        """Read the settings."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, frontier: Frontier) -> None:
        self.frontier = frontier

    def judge(self, target: Target) -> Skip | None:
        """Refuse a URL by looking at it. Asked when the URL is found, and again before it is fetched."""
        return None

    async def clear(self, target: Target) -> Skip | None:
        """Refuse a URL just before it is fetched, once every `judge` has let it pass. It may wait or fetch."""
        return None

    def review(self, page: Page, document: Document | None, target: Target) -> None:
        """See a page before the spider does. Set a link's `skip` to record it without following it."""


def hooks(rules: Iterable[Rule], name: str) -> list[Any]:
    """Return that method of each rule that overrides it."""
    return [getattr(rule, name) for rule in rules if getattr(type(rule), name) is not getattr(Rule, name)]
