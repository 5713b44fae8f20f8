"""What every section of a report is given."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crawlproj.analysis.coverage import Gap, gaps
from crawlproj.analysis.methods import node_noun
from crawlproj.store.analysis.names import UNNAMED, AnalysisKey
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.queries import reports, status


@dataclass(frozen=True)
class Subject:
    database: Database
    crawl: Crawl
    summary: dict[str, Any]  # as `analyze --json` prints it

    @property
    def noun(self) -> str:
        """What a node is."""
        return node_noun(self.summary)

    @property
    def key(self) -> AnalysisKey:
        return AnalysisKey(self.crawl.id, self.summary["analysis"] or UNNAMED)

    @cached_property
    def counts(self) -> status.Counts:
        return status.counts(self.database, self.crawl.id)

    @cached_property
    def gaps(self) -> list[Gap]:
        return gaps(self.database, self.crawl.id, self.counts)

    @cached_property
    def span(self) -> reports.FetchSpan | None:
        return reports.fetch_span(self.database, self.crawl)

    @cached_property
    def distributions(self) -> dict[str, dict[Any, int]]:
        return reports.distributions(self.database, self.key)
