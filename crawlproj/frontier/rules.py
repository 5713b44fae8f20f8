"""The rules of a crawl, asked in order."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from crawlproj.download.errors import RefusedError
from crawlproj.frontier.link_checks import LinkChecks
from crawlproj.items import Page, Skip, Target
from crawlproj.parsing.html import Document, Extractor


@dataclass(frozen=True)
class Rules:
    """The hooks of `middlewares.rule.Rule`, from each rule that has them."""

    judges: Sequence[Callable[[Target], Skip | None]] = ()
    clears: Sequence[Callable[[Target], Awaitable[Skip | None]]] = ()
    reviews: Sequence[Callable[[Page, Document | None, Target], None]] = ()
    study_lists: Sequence[Callable[[Target], Sequence[Extractor[Any]]]] = ()
    checks: LinkChecks | None = None

    def judge(self, target: Target) -> Skip | None:
        """Return the first refusal. Also note in the target whether it is only to be checked."""
        waived: Sequence[object] = ()
        if self.checks:
            target.checked_despite = self.checks.skip_to_check(target)
            waived = self.checks.judges if target.checked_despite else ()
        for judge in self.judges:
            if (skip := judge(target)) and judge not in waived:
                return skip
        return None

    async def clear(self, target: Target) -> None:
        """Raise RefusedError if any rule forbids a URL that is about to be fetched."""
        if skip := self.judge(target):
            raise RefusedError(skip)
        for clear in self.clears:
            if skip := await clear(target):
                raise RefusedError(skip)

    def studies(self, target: Target) -> list[Extractor[Any]]:
        return [study for listed in self.study_lists for study in listed(target)]

    def review(self, page: Page, document: Document | None, target: Target) -> None:
        for review in self.reviews:
            review(page, document, target)
