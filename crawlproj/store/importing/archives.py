"""A crawl that is loaded from archives: how far each file has got, the originals of revisit records, and seeds."""

import os
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from psycopg2.extras import Json

from crawlproj.store.crawling.depths import measure_from
from crawlproj.store.crawling.runs import store_ending
from crawlproj.store.crawling.site_wide import mark_site_wide
from crawlproj.store.crawls import Crawl, ensure_crawl, lock_crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import ARCHIVES, row_id

INGESTED = "ingested"
ROWS_AT_ONCE = 1_000

# The original's state is never null here: it is stored in full once a page has a second capture.
_COPY_ORIGINALS = """
    update store.captures r set (rank, archive_id, status, applied, place, keys, head, state)
        = (o.rank, o.archive_id, o.status, false, o.place, o.keys, null, o.state)
    from store.captures w, lateral (
        select * from store.captures o
        where o.id = w.id and o.head is null and o.keys && w.keys and (o.status = w.status or w.head = '')
        order by o.captured_at > w.captured_at, o.captured_at desc limit 1
    ) o
    where w.crawl_id = %s and w.head is not null and (r.id, r.captured_at) = (w.id, w.captured_at)"""
_FIND_ORIGINALS = """
    drop table if exists pg_temp.revisits;
    create temporary table revisits as
    with wanted as (
        select id, captured_at, head, unnest(keys) as key from store.captures
        where crawl_id = %(crawl)s and head is not null
    ), originals as (
        select distinct on (key) key, archive_id, place from store.captures, unnest(keys) key
        where crawl_id = %(crawl)s and head is null and key in (select key from wanted)
        order by key, archive_id <> all(%(present)s::bigint[]), captured_at
    ), found as (
        select distinct on (id, captured_at) * from wanted join originals using (key) order by id, captured_at
    )
    select row_number() over (order by archive_id, place) as number, * from found;
    create index on revisits (number)"""
_REVISITS = """
    select r.archive_id, a.path, r.place, u.url, r.captured_at, r.head
    from revisits r join store.archives a on a.id = r.archive_id join store.urls u on u.id = r.id
    where r.number between %s and %s order by r.number"""
_PROGRESS = """
    update store.crawls set updated_at = now(), ending = null,
        seeds = seeds || array(select unnest(%(seeds)s::text[]) except select unnest(seeds) order by 1)
    where id = %(crawl)s and (%(changed)s or not seeds @> %(seeds)s::text[])"""
_FIRST_PAGE = """
    select id from store.captures where crawl_id = %s and status < 400 order by captured_at, place, id limit 1"""


class Revisit(NamedTuple):
    """A revisit record, and where its original is."""

    archive_id: int
    path: Path
    place: list[int]
    url: str
    captured_at: datetime
    head: bytes


def begin_ingest(database: Database, name: str, settings: dict[str, Any]) -> Crawl:
    crawl = ensure_crawl(database, name, ARCHIVES, {})
    lock_crawl(database, crawl)
    database.run("update store.crawls set settings = %s where id = %s", [Json(settings), crawl.id])
    return crawl


def open_archive(database: Database, crawl_id: int, archive_id: int, path: Path) -> list[int] | None:
    """Return the place from which to read a file, or None if it is loaded whole."""
    row = [archive_id, crawl_id, os.fsencode(path.resolve())]
    database.run("insert into store.archives values (%s, %s, %s) on conflict do nothing", row)
    resume: list[int] | None = database.value("select resume from store.archives where id = %s", [archive_id])
    return resume


def note_progress(
    database: Database, crawl_id: int, reached: Mapping[int, tuple[int, int] | None], seeds: list[str], changed: bool
) -> None:
    for archive_id, place in reached.items():
        database.run("update store.archives set resume = %s where id = %s", [place and list(place), archive_id])
    database.run(_PROGRESS, {"crawl": crawl_id, "seeds": seeds, "changed": changed})


def copy_originals(database: Database, crawl_id: int) -> None:
    """Complete each revisit record whose original is a capture of the same page."""
    database.run(_COPY_ORIGINALS, [crawl_id])


def originals_elsewhere(database: Database, crawl_id: int) -> Iterator[Revisit]:
    """Yield the revisit records whose original is a capture of another page, in the order of the originals."""
    if not waiting_count(database, crawl_id):
        return
    files = database.rows("select id, path from store.archives where crawl_id = %s", [crawl_id])
    present = [file.id for file in files if _path(file.path).is_file()]
    database.run("analyze store.captures (id, crawl_id, head)")
    database.run(_FIND_ORIGINALS, {"crawl": crawl_id, "present": present})
    first = 1
    while rows := database.rows(_REVISITS, [first, first + ROWS_AT_ONCE - 1]):
        yield from (Revisit(*row)._replace(path=_path(row.path), head=bytes(row.head)) for row in rows)
        first += ROWS_AT_ONCE


def waiting_count(database: Database, crawl_id: int) -> int:
    query = "select count(*) from store.captures where crawl_id = %s and head is not null"
    return int(database.value(query, [crawl_id]))


def end_ingest(database: Database, crawl_id: int) -> None:
    """If anything changed, measure depths: from the seeds that the archives mark, or else from the first page."""
    [(seeds, ending)] = database.rows("select seeds, ending from store.crawls where id = %s", [crawl_id])
    if ending != INGESTED:
        database.run(
            "analyze store.urls (crawl_id, id, outcome), store.links (crawl_id, id), store.pages (crawl_id, id)"
        )
        ids = [row_id(crawl_id, seed) for seed in seeds] or database.column(_FIRST_PAGE, [crawl_id])
        measure_from(database, crawl_id, ids)
        mark_site_wide(database, crawl_id, everything=True)
        store_ending(database, crawl_id, INGESTED)


def _path(stored: memoryview) -> Path:
    return Path(os.fsdecode(bytes(stored)))
