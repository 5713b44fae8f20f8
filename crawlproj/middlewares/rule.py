"""The interface of a rule. Rules are listed in SPIDER_MIDDLEWARES, and asked in that order."""

from collections.abc import Callable
from typing import Any, Self

from scrapy.crawler import Crawler

from crawlproj.engine.rule_context import RuleContext
from crawlproj.engine.run import run_of
from crawlproj.items import Page, Skip, Target
from crawlproj.parsing.html import Document, Extractor


class Rule:
    """Override the hooks that the rule needs. It may have the methods of any spider middleware too."""

    reason = ""  # of the skips that it gives
    setup: Any = True  # JSON; if it differs from the last run's, the URLs skipped for `reason` are judged again
    limits_following = False  # it forbids no request, so CHECK_LINKS asks whether what its `judge` skips exists

    def __init__(self, crawler: Crawler) -> None:
        """Read the settings, and take what the rule needs from `rule_context(crawler)`."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def judge(self, target: Target) -> Skip | None:
        """Refuse a URL by looking at it. Asked when the URL is found, and again before it is fetched."""
        return None

    async def clear(self, target: Target) -> Skip | None:
        """Refuse a URL just before it is fetched, once every `judge` has let it pass. It may wait or fetch."""
        return None

    def studies(self, target: Target) -> list[Extractor[Any]]:
        """Return what `review` will ask of this URL's document through `document.study`, for the parsers to do."""
        return []

    def review(self, page: Page, document: Document | None, target: Target) -> None:
        """See a page as soon as it is parsed. Set a link's `skip` to record it without following it."""

    def hook(self, name: str) -> Callable[..., Any] | None:
        """Return that hook if the rule overrides it. `judge` is asked of every new link, so empty ones are left out."""
        return None if getattr(type(self), name) is getattr(Rule, name) else getattr(self, name)


def rule_context(crawler: Crawler) -> RuleContext:
    return run_of(crawler).rule_context
