"""What a crawl has learnt since the last commit."""

import time
from dataclasses import dataclass, field
from typing import Any

from crawlproj.items import Page, Skip, Target
from crawlproj.store.crawling.pages import page_row
from crawlproj.store.crawling.session_ids import SessionId
from crawlproj.store.encoding import storable

Row = dict[str, Any]
PENDING, FETCHED = Skip("pending"), Skip("fetched")


@dataclass
class Batch:
    pages: list[Row] = field(default_factory=list)
    revisits: list[Row] = field(default_factory=list)
    settled: list[Row] = field(default_factory=list)  # what became of URLs that the frontier took
    offers: dict[int, Row] = field(default_factory=dict)  # URLs that are new, or reached in a better way
    priorities: dict[int, float] = field(default_factory=dict)  # of pending URLs, which may rise or fall
    again: dict[int, Row] = field(default_factory=dict)  # URLs to fetch once more
    robots: dict[int, Row] = field(default_factory=dict)
    sitemaps: dict[int, Row] = field(default_factory=dict)
    session_ids: list[SessionId] = field(default_factory=list)
    traffic: dict[int, Row] = field(default_factory=dict)  # by site
    retired: dict[int, Row] = field(default_factory=dict)  # sites that the frontier lets go of
    troubles: dict[int, Row] = field(default_factory=dict)  # of whole sites, as they begin and end
    pauses: dict[str, float] = field(default_factory=dict)
    seeds: list[str] = field(default_factory=list)
    adopted: list[str] = field(default_factory=list)
    clues: list[Row] = field(default_factory=list)
    lessons: list[Row] = field(default_factory=list)
    words: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.began: float | None = None  # when its first URL was settled

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def add_page(self, target: Target, page: Page, link_ids: list[int], failed: bool) -> None:
        (self.revisits if target.revisit else self.pages).append(page_row(target.id, page, link_ids, failed))
        self.settle(target, FETCHED if failed else target.checked_despite or FETCHED)
        self._traffic(target.site_id)["pages"] += not target.revisit

    def add_request(self, site_id: int, seconds: float) -> None:
        traffic = self._traffic(site_id)
        traffic["requests"] += 1
        traffic["seconds"] += seconds

    def settle(self, target: Target, outcome: Skip) -> None:
        """Record what became of a URL: FETCHED, PENDING for another try, or skipped."""
        self.began = self.began or time.monotonic()
        row = {"id": target.id, "site_id": target.site_id, "depth": target.depth, "kind": target.kind}
        row |= {"listed": target.listed, "tries": target.tries if outcome.reason == "pending" else 0}
        self.settled.append(row | {"outcome": outcome.reason, "detail": storable(outcome.detail)})

    def _traffic(self, site_id: int) -> Row:
        return self.traffic.setdefault(site_id, {"id": site_id, "pages": 0, "requests": 0, "seconds": 0.0})
