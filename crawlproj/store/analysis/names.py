"""A crawl's stored analyses, by name: list, find and delete them."""

from datetime import datetime
from typing import Any, NamedTuple

from crawlproj.errors import UserError
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import LOCK_SPACE, Database
from crawlproj.store.queries.tables import RESULTS

UNNAMED = ""


class AnalysisKey(NamedTuple):
    """A query's parameter for `(crawl_id, analysis) = %s`."""

    crawl_id: int
    name: str


class StoredAnalysis(NamedTuple):
    name: str
    analysed_at: datetime
    summary: dict[str, Any]


def checked_name(name: str | None) -> str:
    if name is not None and (not name.strip() or not name.isprintable() or len(name) > 100):
        raise UserError(f"{name[:40]!r} cannot name an analysis: use 1 to 100 printable characters.")
    return name or UNNAMED


def stored_analyses(database: Database, crawl: Crawl) -> list[StoredAnalysis]:
    query = "select analysis, analysed_at, summary from store.analyses where crawl_id = %s order by analysis"
    return database.fetch(StoredAnalysis, query, [crawl.id])


def stored_summary(database: Database, crawl: Crawl, name: str = UNNAMED) -> dict[str, Any] | None:
    """Return None if the unnamed analysis was never made. A name that is not stored is an error."""
    summary: dict[str, Any] | None = database.value(
        "select summary from store.analyses where crawl_id = %s and analysis = %s", [crawl.id, name]
    )
    if summary is None and name:
        names = [stored.name for stored in stored_analyses(database, crawl) if stored.name]
        cure = f"choose one of {', '.join(names)}, or " * bool(names) + "make it with `crawlproj analyze --analysis`"
        raise UserError(f"The crawl {crawl.name!r} has no analysis named {name!r}: {cure}.")
    return summary


def remove_results(database: Database, key: AnalysisKey) -> None:
    """Call this in a transaction, which from then on is the only one that writes the crawl's analyses."""
    database.run("select pg_advisory_xact_lock(%s, %s)", [LOCK_SPACE + 1, key.crawl_id])
    for table in ("analyses", *RESULTS):
        database.run(f"delete from store.{table} where (crawl_id, analysis) = %s", [key])


def delete_analysis(database: Database, crawl: Crawl, name: str) -> None:
    stored_summary(database, crawl, checked_name(name))
    with database.transaction():
        remove_results(database, AnalysisKey(crawl.id, name))
