"""What the frontier reads: sites that have work, and the best pending URLs of each."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from crawlproj.items import Site, StoredPage, Target, WarcRecord
from crawlproj.parsing.urls import host_of
from crawlproj.store.database import Database

_WAITING = "crawl_id = %(crawl)s and waiting and id not in (select unnest(%(active)s::bigint[]))"
SITE_COLUMNS = (
    "id, origin, failures, set_aside, exists (select from store.robots r where r.id = sites.id) as has_robots"
)
_SITES = f"""
    select {SITE_COLUMNS} from store.sites
    where {_WAITING} and resume_at <= now() and (set_aside is null or %(probe)s)
    order by priority desc, depth, resume_at limit %(room)s"""
_TARGETS = """
    select u.id, w.site_id, u.url, u.depth, u.priority, u.kind, u.hops, u.listed, u.request, u.tries,
        p.id is not null, p.etag, p.last_modified, p.mime, p.robots, p.verdict, p.file,
        case when p.id is not null then p.text_sought is true or (select true from store.texts t where t.id = p.id) end,
        p.warc_record
    from unnest(%s::bigint[], %s::integer[]) w (site_id, size), lateral (
        select * from store.urls where site_id = w.site_id and outcome = 'pending'
        order by priority desc, depth, tries limit w.size
    ) u left join store.pages p on p.id = u.id"""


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
        for *row, mime, robots, verdict, file, text_sought, record in cursor.fetchall():
            target = Target(*row)
            if target.revisit:
                record = record and WarcRecord(*record.split(" "))
                target.stored = StoredPage(mime, (robots or "").split(), verdict, file, bool(text_sought), record)
            windows[target.site_id].append(target)
    for window in windows.values():
        window.sort(key=lambda target: (-target.priority, target.depth, target.tries))
    return windows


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
