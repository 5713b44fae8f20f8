"""What every section of a report is given."""

import shlex
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from crawlproj.analysis.coverage import Gap, gaps
from crawlproj.analysis.methods import node_noun
from crawlproj.store.analysis.names import UNNAMED, AnalysisKey
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.queries import readable, reports, status

# A report is passed around, and these settings say nothing about the data.
PRIVATE = ("CONTACT", "FILES_STORE", "WARC_STORE", "COOKIES_FILE")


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

    @property
    def for_children(self) -> bool:
        return "max_grade" in self.crawl.arguments

    def moment(self, option: str) -> datetime | None:
        """Return the analysis's `since` or `as_of`."""
        return datetime.fromisoformat(text) if (text := self.summary["options"][option]) else None

    def command(self, verb: str, *words: str) -> str:
        """Return a command on this crawl, as it is typed."""
        return shlex.join(["crawlproj", verb, self.crawl.name, *words])

    def export(self, table: str) -> str:
        """Return the command that writes a table of this analysis."""
        named = ["--analysis", self.key.name] if self.key.name else []
        return self.command("export", table, *named, "-o", f"{table}.csv")

    def title(self, url: str, title: str | None) -> str | None:
        """Return a page's title, if it may be shown. Every title in a report passes through here."""
        return None if url in self._withheld else title

    @cached_property
    def _withheld(self) -> set[str]:
        return reports.withheld_urls(self.database, self.crawl)

    @cached_property
    def unfit(self) -> dict[str, str]:
        """The URLs that are not for children, with their verdicts. A report marks them, and does not link to them."""
        return readable.unfit_urls(self.database, self.crawl.id) if self.for_children else {}

    @cached_property
    def counts(self) -> status.Counts:
        return status.counts(self.database, self.crawl.id)

    @cached_property
    def gaps(self) -> list[Gap]:
        return gaps(self.database, self.crawl.id, self.counts)

    @cached_property
    def scripted_sites(self) -> list[status.ScriptedSite]:
        return status.scripted_sites(self.database, self.crawl.id, None, reports.ROWS)

    @cached_property
    def pending_sites(self) -> list[status.PendingSite]:
        return status.pending_sites(self.database, self.crawl.id, reports.ROWS) if self.counts.pending else []

    @cached_property
    def span(self) -> reports.FetchSpan | None:
        return reports.fetch_span(self.database, self.crawl)

    @cached_property
    def distributions(self) -> dict[str, dict[Any, int]]:
        return reports.distributions(self.database, self.key)
