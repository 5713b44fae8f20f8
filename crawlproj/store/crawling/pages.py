"""Writing pages with their links and text, and keeping what a revisit replaces."""

from typing import Any

from crawlproj.items import Page
from crawlproj.store.crawling.changes import as_json
from crawlproj.store.crawling.not_modified import with_directives_applied
from crawlproj.store.database import Database
from crawlproj.store.encoding import (
    ASSET,
    FOLLOWED,
    NOFOLLOW,
    REGION_BITS,
    REGION_MARKS,
    TAG_NUMBERS,
    UNMARKED,
    storable,
)
from crawlproj.store.fields import storable_fields
from crawlproj.store.script import Script
from crawlproj.store.tallies import LESS_LINKS, subtracting

# The fields of a Page that store.pages has a column for, with their types.
FIELDS = {"fetched_at": "timestamptz", "status": "smallint", "size": "bigint", "digest": "bigint"}
FIELDS |= dict.fromkeys(("mime", "title", "error", "etag", "last_modified", "file", "verdict"), "text")
FIELDS |= dict.fromkeys(("relevance", "grade", "dale_chall", "harris_jacobson", "fry"), "real")
FIELDS |= {"reason": "text", "unfitness": "real"}
FIELDS |= dict.fromkeys(("canonical", "language", "placeholder", "role"), "text") | {"published": "timestamptz"}
FIELDS |= {"rendered": "boolean", "render_reason": "text", "render_problem": "text"}
COLUMNS = FIELDS | {"robots": "text", "failed": "boolean", "fields": "jsonb"}
COLUMNS |= {"meta_robots": "text", "text_sought": "boolean", "warc_record": "text", "extraction": "integer"}
_NAMES = ", ".join(COLUMNS)
_ROWS = f"""json_to_recordset(%(rows)s) n (
    id bigint, {", ".join(map(" ".join, COLUMNS.items()))}, targets bigint[], marks smallint[], anchors text,
    rels text, captions text, text text
)"""

_PAGES = f"""
    with new as materialized (select * from {_ROWS}), pages as (
        insert into store.pages (id, crawl_id, first_fetched_at, {_NAMES})
        select id, %(crawl)s, fetched_at, {_NAMES} from new on conflict do nothing
    ), texts as (
        insert into store.texts select id, %(crawl)s, text from new where text is not null on conflict do nothing
    )
    insert into store.links (id, crawl_id, targets, marks, anchors, rels, captions)
    select id, %(crawl)s, targets, marks, anchors, rels, captions from new where targets <> '{{}}'
    on conflict do nothing"""

_FORGET = f"""
    with gone as (
        delete from store.pages where {{condition}} returning id, store.page_kind(status, error) as kind
    ), unlinked as (
        delete from store.links where id in (select id from gone) returning marks
    ), unread as (
        delete from store.texts where id in (select id from gone)
    ), less_pages as ({subtracting("pages", "gone", "kind")}
    ) {LESS_LINKS}"""

# A link's rel and region have changed only if both visits recorded them. A region that no markup gave is no part of it.
_LINK_DIFFERS = f"""
    (was.mark & {~(FOLLOWED | REGION_BITS | UNMARKED)}, coalesce(was.anchor, ''))
        is distinct from (now.mark & {~(FOLLOWED | REGION_BITS | UNMARKED)}, coalesce(now.anchor, ''))
    or was.mark & {REGION_BITS} <> 0 and now.mark & {REGION_BITS} <> 0 and (
        coalesce(was.rel, '') <> coalesce(now.rel, '')
        or (was.mark | now.mark) & {UNMARKED} = 0 and (was.mark # now.mark) & {REGION_BITS} <> 0
    )"""

# A 304 leaves the page as it was. So does a failure that may pass, but for the error, unless there has
# been no answer twice running. The start of a page replaces only an earlier start, known by its lack of a digest.
_REVISITS = f"""
    with seen as materialized (
        select n.*, n.status is not distinct from 304 or
            (n.failed and p.status < 400 and (n.status is not null or not p.failed)
                and not (n.status is not null and n.status < 300 and n.targets <> '{{}}'
                    and p.failed and p.status < 300 and p.digest is null and p.file is null)
            ) is true as kept,
            (n.status, n.mime, n.title, n.digest, n.file) is distinct from (p.status, p.mime, p.title, p.digest, p.file)
                as differs
        from {_ROWS} join store.pages p on p.id = n.id where p.fetched_at < n.fetched_at
    ), new as (
        select * from seen where not kept
    ), link_changes as (
        insert into store.link_changes (source, target, changed_at, crawl_id, mark, anchor, rel)
        select n.id, d.target, n.fetched_at, %(crawl)s, d.mark, d.anchor, d.rel
        from new n left join store.links l on l.id = n.id, lateral (
            select target, was.mark, case when was.mark is not null then coalesce(was.anchor, '') end as anchor,
                nullif(was.rel, '') as rel
            from unnest(l.targets, l.marks, string_to_array(l.anchors, E'\\n'), string_to_array(l.rels, E'\\n'))
                was (target, mark, anchor, rel)
            full join unnest(n.targets, n.marks, string_to_array(n.anchors, E'\\n'), string_to_array(n.rels, E'\\n'))
                now (target, mark, anchor, rel) using (target)
            where {_LINK_DIFFERS}
        ) d
        returning source
    ), page_changes as (
        insert into store.page_changes (id, changed_at, fetched_at, size, crawl_id, status, mime, title, error,
            canonical, placeholder)
        select p.id, n.fetched_at, p.fetched_at, p.size, p.crawl_id, p.status, p.mime, p.title, p.error,
            p.canonical, p.placeholder
        from new n join store.pages p on p.id = n.id where n.differs
    ), unlinked as (
        delete from store.links where id in (select id from new where targets = '{{}}') returning marks
    ), less_links as ({LESS_LINKS}
    ), links as (
        insert into store.links as l (id, crawl_id, targets, marks, anchors, rels, captions)
        select id, %(crawl)s, targets, marks, anchors, rels, captions from new where targets <> '{{}}'
        on conflict (id) do update
        set targets = excluded.targets, marks = excluded.marks, anchors = excluded.anchors, rels = excluded.rels,
            captions = excluded.captions
        where (l.targets, l.marks, l.anchors, l.rels, l.captions)
            is distinct from (excluded.targets, excluded.marks, excluded.anchors, excluded.rels, excluded.captions)
    ), text_gone as (
        delete from store.texts where id in (select id from new where text is null)
    ), texts as (
        insert into store.texts as t select id, %(crawl)s, text from new where text is not null
        on conflict (id) do update set text = excluded.text where t.text <> excluded.text
    ), unchanged as (
        update store.pages p set fetched_at = n.fetched_at, visits = p.visits + (not n.failed)::integer,
            failed = n.failed,
            error = case when n.failed then coalesce(n.error, 'HTTP ' || n.status) when not p.failed then p.error end
        from seen n where n.kept and p.id = n.id
    )
    update store.pages p set visits = p.visits + 1,
        changes = p.changes + (n.differs or n.id in (select source from link_changes))::integer,
        {", ".join(f"{name} = n.{name}" for name in COLUMNS)}
    from new n where p.id = n.id"""


def page_row(page_id: int, page: Page, link_ids: list[int], failed: bool = False) -> dict[str, Any]:
    """Return a page as `record_pages` and `record_revisits` take it. `failed` means in a way that may pass."""
    row = {name: value for name in FIELDS if (value := getattr(page, name)) is not None}
    if page.error or not 200 <= (page.status or 0) < 300:
        row["etag"] = row["last_modified"] = None  # a 304 would only confirm the failure
    if failed:
        row["digest"] = None
    if page.robots:
        row["robots"] = " ".join(page.robots)
    if page.meta_robots is not None:
        row["meta_robots"] = " ".join(page.meta_robots)
    if page.download:
        row["extraction"] = page.download.extraction
    if page.download and page.download.text_sought:
        row["text_sought"] = True
    if page.download and page.download.warc_record:
        row["warc_record"] = " ".join(page.download.warc_record)
    if page.text and not {"noindex", "noarchive"}.intersection(page.robots):
        row["text"] = page.text
    row["anchors"] = "\n".join([link.anchor.replace("\n", " ") for link in page.links])
    if rels := "\n".join([link.rel.replace("\n", " ") if link.rel else "" for link in page.links]).rstrip("\n"):
        row["rels"] = rels
    if any(captions := [link.caption for link in page.links]):
        row["captions"] = storable("\n".join([(text or "").replace("\n", " ") for text in captions]).rstrip("\n"))
    if page.fields and (fields := storable_fields(page.url, page.fields)):
        row["fields"] = fields
    for name in row.keys() & {"title", "error", "verdict", "text", "anchors", "rels", "canonical", "language"}:
        row[name] = storable(row[name])
    for name in row.keys() & {"render_problem", "reason"}:
        row[name] = storable(row[name])
    marks = [
        TAG_NUMBERS.get(link.tag, 0)
        | NOFOLLOW * link.nofollow
        | FOLLOWED * (not link.skip)
        | ASSET * link.asset
        | REGION_MARKS.get(link.region, 0)
        | UNMARKED * link.unmarked
        for link in page.links
    ]
    return row | {"id": page_id, "failed": failed, "targets": link_ids, "marks": marks}


def record_pages(database: Database | Script, crawl_id: int, rows: list[dict[str, Any]]) -> None:
    """Store pages on their first visit."""
    database.run(_PAGES, {"crawl": crawl_id, "rows": as_json(rows)})


def record_revisits(database: Database | Script, crawl_id: int, rows: list[dict[str, Any]]) -> None:
    """Update stored pages from later visits, one for each page at most."""
    rows = with_directives_applied(database.database if isinstance(database, Script) else database, rows)
    database.run(_REVISITS, {"crawl": crawl_id, "rows": as_json(rows)})


def forget_pages(database: Database | Script, crawl_id: int, condition: str, **parameters: Any) -> None:
    """Delete the pages for which the SQL condition holds, with their links."""
    database.run(_FORGET.format(condition=condition), {"crawl": crawl_id, **parameters})
