"""The top pages, authorities and hubs."""

from typing import Any

from crawlproj.report.subject import Subject
from crawlproj.store.queries import reports

TITLE, PLACE = "Ranks", 60


def gather(subject: Subject) -> dict[str, Any] | None:
    if not subject.summary["edges"]:
        return None
    return {rank: reports.top_nodes(subject.database, subject.crawl, rank) for rank in ("pagerank", "authority", "hub")}
