"""The top pages, authorities and hubs."""

from typing import Any

from crawlproj.report.subject import Subject
from crawlproj.store.queries import reports

TITLE, PLACE = "Ranks", 60


def gather(subject: Subject) -> dict[str, Any] | None:
    if not subject.summary["edges"]:
        return None
    database, key = subject.database, subject.key
    found: dict[str, Any] = {rank: reports.top_nodes(database, key, f"content_{rank}") for rank in ("authority", "hub")}
    found["pagerank"] = reports.top_nodes(database, key, "pagerank")
    found["content"] = subject.summary["cut"]["menu_links"] and reports.top_nodes(database, key, "content_pagerank")
    return found | {"outside": reports.most_cited_outside(database, key)}
