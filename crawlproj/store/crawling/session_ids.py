"""The query parameters that sites have shown to be session ids."""

from typing import NamedTuple

from crawlproj.store.database import Database
from crawlproj.store.script import Script


class SessionId(NamedTuple):
    origin: str
    name: str
    evidence: str


def record_session_ids(script: Script, crawl_id: int, learnt: list[SessionId]) -> None:
    for row in learnt:
        script.run("insert into store.session_ids values (%s, %s, %s, %s) on conflict do nothing", [crawl_id, *row])


def session_ids(database: Database, crawl_id: int, origin: str | None = None, most: int = 50_000) -> list[SessionId]:
    """Return those of one site, or of all."""
    query = """select origin, name, evidence from store.session_ids
        where crawl_id = %s and origin = coalesce(%s, origin) order by origin, name limit %s"""
    return database.fetch(SessionId, query, [crawl_id, origin, most])
