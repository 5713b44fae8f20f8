"""Captures from archives, which give the same pages and history in whatever order they come.

A page's first capture is stored as a first visit. Further ones wait in store.captures until `write_history`
applies them as revisits, in the order of their dates. If one is older than the stored page, that page's history is
written again from its first capture.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import chain, groupby, repeat, zip_longest
from typing import Any, NamedTuple

import orjson

from crawlproj.store.crawling.changes import as_json
from crawlproj.store.crawling.pages import forget_pages, record_pages, record_revisits
from crawlproj.store.database import Database
from crawlproj.store.encoding import NOT_ARCHIVED

PAGES_AT_ONCE = 500


class Mention(NamedTuple):
    """A row for store.urls: a captured page, or the target of one of its links."""

    id: int
    site_id: int
    url: str
    parent: int | None


class Capture(NamedTuple):
    page: Mention
    date: datetime
    rank: int  # of two captures with one date, the higher is kept
    status: int | None
    state: bytes  # `page_row`, as JSON
    mentions: list[Mention]  # the targets of its links, without those that an earlier capture brought
    keys: Sequence[int] = ()  # hashes by which a revisit record and its original find each other
    head: bytes | None = None  # of a revisit record that needs its original
    partial: bool = False  # another capture of the same date and rank may hold further links
    archive_id: int = 0
    place: tuple[int, int] = (0, 0)


class _State(NamedTuple):
    id: int
    captured_at: datetime
    state: str


_URLS = f"""
    insert into store.urls as u (id, site_id, url, parent, crawl_id, outcome)
    select id, site_id, url, parent, %(crawl)s, case when fetched then 'fetched' else '{NOT_ARCHIVED}' end
    from json_to_recordset(%(rows)s) n (id bigint, site_id bigint, url text, parent bigint, fetched boolean)
    on conflict (id) do update set outcome = 'fetched' where excluded.outcome = 'fetched' and u.outcome <> 'fetched'"""
_KNOWN = """
    select n.id, n.captured_at, (select rank from store.captures c where (c.id, c.captured_at) = (n.id, n.captured_at))
    from json_to_recordset(%(rows)s) n (id bigint, captured_at timestamptz),
        lateral (select from store.captures c where c.id = n.id limit 1) known"""
_STORE_STATES = """
    update store.captures c set state = (
        select to_jsonb(p) || jsonb_build_object('targets', coalesce(l.targets, '{}'), 'marks', coalesce(l.marks, '{}'),
            'anchors', coalesce(l.anchors, ''), 'rels', l.rels, 'text', t.text)
        from store.pages p left join store.links l using (id) left join store.texts t using (id) where p.id = c.id
    )::text where c.id = any(%s::bigint[]) and c.state is null"""
_ROWS = """json_to_recordset(%(rows)s) n (
    id bigint, captured_at timestamptz, rank bigint, archive_id bigint, status smallint, place bigint[], keys bigint[],
    head text, state text
)"""
_ADD = f"""
    insert into store.captures (id, captured_at, rank, archive_id, crawl_id, status, applied, place, keys, head, state)
    select id, captured_at, rank, archive_id, %(crawl)s, status, state is null, place, keys, decode(head, 'hex'), state
    from {_ROWS}
    on conflict (id, captured_at) do update set (rank, archive_id, status, applied, place, keys, head, state) = (
        excluded.rank, excluded.archive_id, excluded.status, false, excluded.place, excluded.keys, excluded.head,
        excluded.state
    )"""
_MOVED = f"""
    update store.captures c set archive_id = n.archive_id, place = n.place from {_ROWS}
    where (c.id, c.captured_at) = (n.id, n.captured_at) and c.archive_id <> n.archive_id"""
_STATES = """
    select c.id, c.captured_at, c.state
    from unnest(%s::bigint[], %s::timestamptz[]) n (id, captured_at) join store.captures c using (id, captured_at)"""

_RESET_OUTDATED = """
    create temporary table outdated on commit drop as
    select distinct id from store.captures c join store.pages p using (id)
    where c.crawl_id = %(crawl)s and not c.applied and c.captured_at <= p.fetched_at;
    analyze outdated;
    delete from store.texts where id in (table outdated);
    delete from store.page_changes where crawl_id = %(crawl)s and id in (table outdated);
    delete from store.link_changes where crawl_id = %(crawl)s and source in (table outdated);
    update store.captures set applied = false where applied and id in (table outdated)"""
_NEXT = f"""
    with chosen as (
        select distinct id from store.captures where crawl_id = %(crawl)s and not applied and id >= %(from)s
        order by id limit {PAGES_AT_ONCE}
    ), taken as (
        update store.captures set applied = true where id = any(array(table chosen)) and not applied
        returning id, captured_at
    )
    select id, captured_at, (select true from store.pages p where p.id = taken.id) as stored from taken order by 1, 2"""


def add_captures(database: Database, crawl_id: int, captures: list[Capture]) -> int:
    """Store the captures within the caller's transaction, and return how many brought something new."""

    def run(statement: str, rows: list[Any]) -> None:
        if rows:
            database.run(statement, {"crawl": crawl_id, "rows": as_json(rows)})

    urls = {url.id: url._asdict() for capture in reversed(captures) for url in capture.mentions}
    for page in (capture.page for capture in captures):
        urls.setdefault(page.id, page._asdict())["fetched"] = True
    run(_URLS, list(urls.values()))

    best = _best(captures)
    known = database.rows(_KNOWN, {"rows": as_json([{"id": id_, "captured_at": date} for id_, date in best])})
    ranks = {(row.id, row.captured_at): row.rank for row in known if row.rank is not None}
    same = [capture for key, capture in best.items() if ranks.get(key) == capture.rank]
    new = [capture for key, capture in best.items() if ranks.get(key, -1) < capture.rank]
    partial = [capture for capture in same if capture.partial]
    stored = {row.id for row in known}
    if touched := stored & {capture.page.id for capture in new + partial}:
        database.run(_STORE_STATES, [list(touched)])
    for row in _states(database, [(capture.page.id, capture.date) for capture in partial]):
        capture = best[row.id, row.captured_at]
        if state := _with_further_links(row.state, capture.state):
            new.append(capture._replace(state=state))
    run(_MOVED, [_row(capture, None) for capture in same])

    rows, firsts = [], []
    for page_id, group in groupby(sorted(new, key=lambda capture: capture.page.id), lambda capture: capture.page.id):
        of_page = list(group)
        if len(of_page) == 1 and page_id not in stored and of_page[0].head is None:
            firsts.append(orjson.Fragment(of_page[0].state))
            rows.append(_row(of_page[0], None))
        else:
            rows += [_row(capture, capture.state.decode()) for capture in of_page]
    run(_ADD, rows)
    if firsts:
        record_pages(database, crawl_id, firsts)  # type: ignore[arg-type]
    return len(new)


def write_history(database: Database, crawl_id: int, begin: Callable[[], Callable[[float], None]]) -> None:
    """Bring pages, links and their history up to date with the captures. `begin` is called if there is work."""
    if not database.run("select from store.captures where crawl_id = %s and not applied limit 1", [crawl_id]):
        return
    progress, last = begin(), -(2**63)
    database.run("analyze store.captures (id, crawl_id, applied), store.pages (id), store.links (id)")
    with database.transaction():
        database.run(_RESET_OUTDATED, {"crawl": crawl_id})
        forget_pages(database, crawl_id, "id in (table outdated)")
        while taken := database.rows(_NEXT, {"crawl": crawl_id, "from": last}):
            by_page = [list(group) for _, group in groupby(taken, lambda row: row.id)]
            unstored = {row.id for row in taken if not row.stored}
            for turn in zip_longest(*by_page):
                states = _states(database, [row[:2] for row in turn if row])
                visits = [orjson.loads(row.state) | {"fetched_at": row.captured_at} for row in states]
                if unstored:
                    record_pages(database, crawl_id, [visit for visit in visits if visit["id"] in unstored])
                record_revisits(database, crawl_id, [visit for visit in visits if visit["id"] not in unstored])
                unstored = set()
            last = taken[-1].id
            progress(0.5 + last / 2**64)


def _best(captures: list[Capture]) -> dict[tuple[int, datetime], Capture]:
    best: dict[tuple[int, datetime], Capture] = {}
    for capture in captures:
        kept = best.setdefault(key := (capture.page.id, capture.date), capture)
        if capture.rank > kept.rank:
            best[key] = capture
        elif capture.partial and capture.rank == kept.rank and capture is not kept:
            best[key] = kept._replace(state=_with_further_links(kept.state, capture.state) or kept.state)
    return best


def _states(database: Database, keys: list[tuple[int, datetime]]) -> list[_State]:
    return database.fetch(_State, _STATES, [list(column) for column in zip(*keys, strict=True)]) if keys else []


def _with_further_links(state: bytes | str, other: bytes) -> bytes | None:
    """Return the state with the links that only the other has, or None if there are none."""
    row, more = orjson.loads(state), orjson.loads(other)
    links, added = _links_of(row), _links_of(more)
    if added.keys() <= links.keys():
        return None
    links |= {target: link for target, link in added.items() if target not in links}
    marks, anchors, rels = zip(*links.values(), strict=True)
    row |= {"targets": list(links), "marks": marks, "anchors": "\n".join(anchors)}
    return orjson.dumps(row | {"rels": "\n".join(rels).rstrip("\n") or None})


def _links_of(row: dict[str, Any]) -> dict[int, tuple[int, str, str]]:
    rels = chain((row.get("rels") or "").split("\n"), repeat(""))
    links = zip(row["marks"], row["anchors"].split("\n"), rels, strict=False)
    return dict(zip(row["targets"], links, strict=False))


def _row(capture: Capture, state: str | None) -> dict[str, Any]:
    row: dict[str, Any] = {"id": capture.page.id, "captured_at": capture.date}
    row |= {"rank": capture.rank, "status": capture.status}
    row |= {"archive_id": capture.archive_id, "place": tuple(capture.place), "keys": capture.keys, "state": state}
    return row | {"head": None if capture.head is None else capture.head.hex()}
