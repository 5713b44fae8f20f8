"""Change over time: recording what a revisit replaced, and listing what was gained and lost."""

from datetime import datetime
from typing import Any

from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import FOLLOWED

# A 304 leaves the page as it was. So does a failure that may pass, but for the error.
_REVISITS = """
    with seen as materialized (
        select n.*, n.status is not distinct from 304 or (n.failed and p.status < 400) is true as kept,
            (n.status, n.mime, n.title, n.digest, n.file) is distinct from (p.status, p.mime, p.title, p.digest, p.file)
                as differs
        from {rows} join store.pages p on p.id = n.id where p.fetched_at < n.fetched_at
    ), new as (
        select * from seen where not kept
    ), link_changes as (
        insert into store.link_changes (source, target, changed_at, crawl_id, mark, anchor)
        select n.id, d.target, n.fetched_at, %(crawl)s, d.mark, d.anchor
        from new n left join store.links l on l.id = n.id, lateral (
            select target, was.mark, case when was.mark is not null then coalesce(was.anchor, '') end as anchor
            from unnest(l.targets, l.marks, string_to_array(l.anchors, E'\\n')) was (target, mark, anchor)
            full join unnest(n.targets, n.marks, string_to_array(n.anchors, E'\\n')) now (target, mark, anchor)
                using (target)
            where (was.mark | {followed}, coalesce(was.anchor, ''))
                is distinct from (now.mark | {followed}, coalesce(now.anchor, ''))
        ) d
        returning source
    ), page_changes as (
        insert into store.page_changes (id, changed_at, fetched_at, size, crawl_id, status, mime, title, error)
        select p.id, n.fetched_at, p.fetched_at, p.size, p.crawl_id, p.status, p.mime, p.title, p.error
        from new n join store.pages p on p.id = n.id where n.differs
    ), emptied as (
        delete from store.links where id in (select id from new where targets = '{{}}')
    ), links as (
        insert into store.links as l (id, crawl_id, targets, marks, anchors)
        select id, %(crawl)s, targets, marks, anchors from new where targets <> '{{}}'
        on conflict (id) do update set targets = excluded.targets, marks = excluded.marks, anchors = excluded.anchors
        where (l.targets, l.marks, l.anchors) <> (excluded.targets, excluded.marks, excluded.anchors)
    ), unchanged as (
        update store.pages p set fetched_at = n.fetched_at, visits = p.visits + (not n.failed)::integer,
            failed = n.failed,
            error = case when n.failed then coalesce(n.error, 'HTTP ' || n.status) when not p.failed then p.error end
        from seen n where n.kept and p.id = n.id
    )
    update store.pages p set fetched_at = n.fetched_at, visits = p.visits + 1,
        changes = p.changes + (n.differs or n.id in (select source from link_changes))::integer,
        status = n.status, size = n.size, digest = n.digest, robots = n.robots, file = n.file, mime = n.mime,
        title = n.title, error = n.error, failed = n.failed, etag = n.etag, last_modified = n.last_modified
    from new n where p.id = n.id"""

# A page counts while it answers with success or a redirect.
_DIFFERENCES = """
    with page_states as (
        select p.id, coalesce(p.status < 400, false) as is_there,
            coalesce(p.first_fetched_at <= %(since)s and case when c.id is null then p.status else c.status end < 400,
                false) as was_there
        from store.pages p left join (
            select distinct on (id) id, status from store.page_changes
            where crawl_id = %(crawl)s and changed_at > %(since)s order by id, changed_at
        ) c using (id)
        where p.crawl_id = %(crawl)s and (p.first_fetched_at > %(since)s or c.id is not null)
    ), link_states as (
        select c.source, c.target, coalesce(l.targets @> array[c.target], false) as is_there,
            c.mark is not null as was_there
        from (
            select distinct on (source, target) source, target, mark from store.link_changes
            where crawl_id = %(crawl)s and changed_at > %(since)s order by source, target, changed_at
        ) c
        join store.pages p on p.id = c.source and p.first_fetched_at <= %(since)s
        left join store.links l on l.id = c.source
        union all
        select l.id, unnest(l.targets), true, false from store.pages p join store.links l using (id)
        where p.crawl_id = %(crawl)s and p.first_fetched_at > %(since)s
    )
    select case when is_there then 'gained' else 'lost' end as change, 'page' as what, u.url, null as target
    from page_states join store.urls u using (id) where is_there <> was_there
    union all
    select case when is_there then 'gained' else 'lost' end, 'link', s.url, t.url
    from link_states k join store.urls s on s.id = k.source join store.urls t on t.id = k.target
    where is_there <> was_there
    order by what desc, change, url, target"""


def record_revisits(database: Database, rows: str, parameters: dict[str, Any]) -> None:
    """Update the pages in `rows`, which is SQL, and keep what each change replaced."""
    database.run(_REVISITS.format(rows=rows, followed=FOLLOWED), parameters)


def differences(database: Database, crawl: Crawl, since: datetime) -> str:
    """Return the query for the pages and links that were gained or lost since a time."""
    with database.connection.cursor() as cursor:
        return cursor.mogrify(_DIFFERENCES, {"crawl": crawl.id, "since": since}).decode()
