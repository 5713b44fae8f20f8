"""CHECK_LINKS: a URL that is outside the scope or names a binary file is asked for once, to learn whether it exists.

It gets a row in `pages`, with no links but a redirect, and its outcome stays the rule's skip. So a wider scope or
READ_PDF judges it again like any skipped URL, and then fetches it as a page.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from crawlproj.frontier.answers import REFUSALS
from crawlproj.items import CHECKED, ORPHAN_DEPTH, WALL, Page, Skip, Target


@dataclass(frozen=True)
class LinkChecks:
    judges: Sequence[Callable[[Target], Skip | None]]  # of the rules whose skips are checked
    revisit_days: float
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))

    def skip_to_check(self, target: Target) -> Skip | None:
        """Return the skip in spite of which the URL is to be checked now, if there is one."""
        skip = next(filter(None, (judge(target) for judge in self.judges)), None)
        only_listed = target.listed and target.depth == ORPHAN_DEPTH + 1
        return skip if skip and not only_listed and target.request is None and self._is_due(target) else None

    def _is_due(self, target: Target) -> bool:
        """A URL also becomes pending when a shorter path to it is found. What was stored as a page stays so."""
        if target.stored is None:
            return True
        checked_at = target.stored.checked_at
        due_before = datetime.now(UTC) - timedelta(self.revisit_days) if self.revisit_days else self.started_at
        return checked_at is not None and checked_at <= due_before


def as_check(page: Page) -> Page:
    """Return what is kept of the answer to a check."""
    links = [page.redirect] if page.redirect else []
    kept = ("status", "mime", "size", "title", "error", "fetched_at", "robots")
    placeholder = WALL if page.status in REFUSALS else page.placeholder  # many sites refuse all robots
    return Page(
        page.url, role=CHECKED, links=links, placeholder=placeholder, **{name: getattr(page, name) for name in kept}
    )
