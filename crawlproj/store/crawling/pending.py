"""What the frontier reads: sites that have work, and the best pending URLs of each."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from crawlproj.items import CHECKED, Site, StoredPage, Target, WarcRecord
from crawlproj.parsing.urls import host_of, origin_of
from crawlproj.store.database import Database
from crawlproj.store.encoding import row_id

_WAITING = "crawl_id = %(crawl)s and waiting and id not in (select unnest(%(active)s::bigint[]))"
SITE_COLUMNS = """
    id, origin, failures, set_aside, exists (select from store.robots r where r.id = sites.id) as has_robots,
    trouble, (trouble_since < now() - interval '20 hours') is true as trouble_is_old, parked_on"""
_SITES = f"""
    select {SITE_COLUMNS} from store.sites
    where {_WAITING} and resume_at <= now() and (set_aside is null or %(probe)s)
    order by priority desc, depth, resume_at limit %(room)s"""
_PROVISIONAL = "(p.failed and p.error is null)"  # such as a redirect from a site that had never served a page
_SOUND = f"""p.status < 400 and not {_PROVISIONAL}
    and (p.error is null or p.digest is not null or p.file is not null or l.id is not null)"""
_TARGET_COLUMNS = f"""
    u.id, u.site_id, u.url, u.depth, u.priority, u.kind, u.hops, u.listed, u.request, u.tries,
    p.id is not null, p.etag, p.last_modified, p.mime, p.robots, p.verdict, p.file,
    case when p.id is not null then p.text_sought is true or (select true from store.texts t where t.id = p.id) end,
    p.warc_record, {_SOUND}, p.digest, l.targets[:4] || l.targets[cardinality(l.targets) - 3:],
    case when p.status between 300 and 399 and not {_PROVISIONAL}
        then (select url from store.urls t where t.id = l.targets[1]) end,
    p.rendered and p.render_reason <> 'sample', p.extraction,
    case when p.role = '{CHECKED}' then case when p.failed then 'epoch' else p.fetched_at end end, p.status"""
_OF_TARGET = 13  # of those columns; the rest are of its StoredPage
_WITH_PAGE = "left join store.pages p on p.id = u.id left join store.links l on l.id = p.id"
_TARGETS = f"""
    select {_TARGET_COLUMNS}
    from unnest(%s::bigint[], %s::integer[]) w (site_id, size), lateral (
        select * from store.urls where site_id = w.site_id and outcome = 'pending'
        order by priority desc, depth, tries limit w.size
    ) u {_WITH_PAGE}"""
# The site's home page, the pages that lead to the URL, those that it leads to, and those that its parent leads to.
_SOUND_NEAR = f"""
    with recursive above (id, steps) as (
        select parent, 1 from store.urls where id = %(url)s
        union all select u.parent, steps + 1 from above join store.urls u using (id) where steps < 20
    ), near as (
        select %(home)s::bigint as id, 0 as steps union all select * from above
        union all select unnest(targets[:200]), 100 from store.links where id = %(url)s
        union all select unnest(targets[:200]), 200 from above join store.links using (id) where steps = 1
    )
    select {_TARGET_COLUMNS} from near join store.urls u using (id) {_WITH_PAGE}
    where u.site_id = %(site)s and u.id <> %(url)s and p.status < 300 and p.digest is not null
        and coalesce(u.request ->> 'method', 'GET') = 'GET' and u.request -> 'in_memory' is null
    order by p.failed, steps limit 1"""


def waiting_sites(
    database: Database, crawl_id: int, active: Collection[int], room: int, probe: bool
) -> tuple[list[Site], bool]:
    """Return the best sites that are ready to be taken up, and whether any site at all waits that is not set aside."""
    parameters = {"crawl": crawl_id, "active": as_array(active), "room": room, "probe": probe}
    more = database.run(f"select from store.sites where {_WAITING} and set_aside is null limit 1", parameters)
    return database.fetch(Site, _SITES, parameters) if room > 0 else [], bool(more)


def pending_targets(database: Database, _: int, sizes: dict[int, int]) -> dict[int, list[Target]]:
    """Return the best pending URLs of each site, as many as asked for, best first."""
    windows: dict[int, list[Target]] = {site_id: [] for site_id in sizes}
    with database.connection.cursor() as cursor:
        cursor.execute(_TARGETS, [as_array(sizes), as_array(sizes.values())])
        for target in map(_target, cursor.fetchall()):
            windows[target.site_id].append(target)
    for window in windows.values():
        window.sort(key=lambda target: (-target.priority, target.depth, target.tries))
    return windows


def sound_page_near(database: Database, crawl_id: int, target: Target) -> Target | None:
    """Return another HTML page of the URL's site that was served well when it was last stored."""
    home = row_id(crawl_id, f"{origin_of(target.url)}/")
    with database.connection.cursor() as cursor:
        cursor.execute(_SOUND_NEAR, {"url": target.id, "site": target.site_id, "home": home})
        return next(map(_target, cursor.fetchall()), None)


def _target(row: tuple[Any, ...]) -> Target:
    target = Target(*row[:_OF_TARGET])
    if target.revisit:
        mime, robots, verdict, file, text_sought, record, sound, digest, links, *others = row[_OF_TARGET:]
        record = record and WarcRecord(*record.split(" "))
        kept = mime, (robots or "").split(), verdict, file, bool(text_sought), record
        target.stored = StoredPage(*kept, bool(sound), digest, frozenset(links or ()), *others)
    return target


class StoredRobots(NamedTuple):
    fetched_at: datetime
    crawl_delay: float
    body: memoryview


def stored_robots(database: Database, _: int, site_id: int) -> StoredRobots | None:
    """Return the last copy of a site's robots.txt."""
    query = "select fetched_at, crawl_delay, body from store.robots where id = %s"
    return next(iter(database.fetch(StoredRobots, query, [site_id])), None)


def pages_of_host(database: Database, crawl_id: int, origin: str) -> int:
    """Return how many pages have been fetched from the site's host, on any scheme and port."""
    query = "select origin, pages from store.sites where crawl_id = %s and split_part(origin, ':', 2) = %s"
    sites = database.rows(query, [crawl_id, origin.split(":")[1]])
    return sum(site.pages for site in sites if host_of(site.origin) == host_of(origin))


def as_array(numbers: Collection[int]) -> str:
    return f"{{{','.join(map(str, numbers))}}}"
