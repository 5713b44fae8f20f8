"""Changing the verdicts of stored pages, and the rulings that people have made."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from crawlproj.store.crawling.changes import as_json, change_urls, lock_writes
from crawlproj.store.database import Database
from crawlproj.store.encoding import row_id


class Judged(NamedTuple):
    id: int
    url: str
    verdict: str
    reason: str | None


class Change(NamedTuple):
    id: int
    verdict: str
    reason: str | None
    unfitness: float | None = None  # None leaves it as it is
    fetch_again: bool = False


class KeptText(NamedTuple):
    id: int
    title: str
    text: str | None


class HostRecord(NamedTuple):
    site_ids: list[int]
    share: float  # of its judged pages, those that are unsuitable in themselves


_CHANGE = """
    with new as (
        select * from json_to_recordset(%(rows)s) n (id bigint, verdict text, reason text, unfitness real,
            fetch_again boolean)
    ), unread as (
        delete from store.texts where id in (select id from new where verdict <> 'kept')
    ), touched as (
        update store.crawls set updated_at = now() where id = %(crawl)s
    )
    update store.pages p set verdict = n.verdict, reason = n.reason, unfitness = coalesce(n.unfitness, p.unfitness),
        relevance = case when n.verdict = 'unsuitable' then 0 else p.relevance end,
        etag = case when not n.fetch_again then p.etag end,
        last_modified = case when not n.fetch_again then p.last_modified end
    from new n where p.id = n.id"""
_AGAIN = "update store.urls u set outcome = 'pending' where u.id = any(%(ids)s::bigint[]) and u.outcome = 'fetched'"
_RECORDS = """
    select array_agg(distinct u.site_id), avg((p.unfitness >= 0.5)::integer)::float
    from store.pages p join store.urls u using (id) where p.crawl_id = %s and p.unfitness is not null
    group by regexp_replace(split_part(u.url, '/', 3), ':[0-9]+$', '')
    having count(*) filter (where p.unfitness >= 0.5) >= %s"""


def stored_rulings(database: Database, crawl_id: int) -> dict[str, str]:
    return dict(database.rows("select target, verdict from store.rulings where crawl_id = %s order by 1", [crawl_id]))


def store_rulings(database: Database, crawl_id: int, rulings: Mapping[str, str], withdrawn: Iterable[str]) -> None:
    with database.transaction():
        database.run(
            "delete from store.rulings where crawl_id = %s and target = any(%s)", [crawl_id, [*rulings, *withdrawn]]
        )
        database.run("insert into store.rulings select %s, * from json_each_text(%s)", [crawl_id, as_json(rulings)])


def site_origins(database: Database, crawl_id: int) -> dict[int, str]:
    return dict(database.rows("select id, origin from store.sites where crawl_id = %s", [crawl_id]))


def judged_pages(database: Database, crawl_id: int, urls: Iterable[str], sites: list[int], reason: str) -> list[Judged]:
    """Return the pages with a verdict that have one of these URLs, or are on one of the sites, or have this reason."""
    return database.fetch(
        Judged,
        """select id, u.url, p.verdict, p.reason from store.pages p join store.urls u using (id)
        where p.crawl_id = %s and p.verdict is not null
            and (id = any(%s::bigint[]) or u.site_id = any(%s::bigint[]) or p.reason = %s)""",
        [crawl_id, [row_id(crawl_id, url) for url in urls], sites, reason],
    )


def kept_unjudged(database: Database, crawl_id: int) -> list[int]:
    """Return the pages that were kept for their grade alone."""
    return database.column(
        "select id from store.pages where crawl_id = %s and verdict = 'kept' and unfitness is null and reason is null",
        [crawl_id],
    )


def kept_texts(database: Database, ids: Iterable[int]) -> list[KeptText]:
    return database.fetch(
        KeptText,
        """select id, coalesce(p.title, ''), t.text from store.pages p left join store.texts t using (id)
        where id = any(%s::bigint[])""",
        [list(ids)],
    )


def host_records(database: Database, crawl_id: int, least_unsuitable: int) -> list[HostRecord]:
    return database.fetch(HostRecord, _RECORDS, [crawl_id, least_unsuitable])


def kept_on(database: Database, crawl_id: int, sites: list[int], least_unfitness: float) -> list[int]:
    """Return the pages that the judge, and no person, has kept on these sites."""
    return database.column(
        """select id from store.pages p join store.urls u using (id) where p.crawl_id = %s and p.verdict = 'kept'
        and p.reason is null and u.site_id = any(%s::bigint[]) and p.unfitness >= %s""",
        [crawl_id, sites, least_unfitness],
    )


def change_verdicts(database: Database, crawl_id: int, changes: list[Change]) -> None:
    """A page that is no longer kept loses its text."""
    if changes:
        with database.transaction():
            lock_writes(database, crawl_id)
            database.run(_CHANGE, {"crawl": crawl_id, "rows": as_json([change._asdict() for change in changes])})
            change_urls(database, {"ids": [change.id for change in changes if change.fetch_again]}, _AGAIN)
