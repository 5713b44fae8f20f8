"""All that a crawl knows about one URL."""

from datetime import datetime
from typing import NamedTuple

from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import TAG_BITS, row_id

_URL = """
    select u.url, u.outcome, u.detail, u.depth, u.kind, u.listed, u.tries, p.status, p.mime, p.size, p.error, p.robots,
        coalesce(p.fetched_at, m.fetched_at) as fetched_at, m.entries, m.error as sitemap_error, s.set_aside,
        r.body as robots_txt, p.rendered, p.render_reason, p.render_problem, p.role, p.placeholder
    from store.urls u left join store.pages p using (id) left join store.sitemaps m using (id)
    left join store.sites s on s.id = u.site_id left join store.robots r on r.id = u.site_id
    where u.id = %s"""
_PATH = f"""
    with recursive path (id, parent, step) as (
        select id, parent, 0 from store.urls where id = %s
        union all
        select u.id, u.parent, step + 1 from path join store.urls u on u.id = path.parent
    ) cycle id set looped using visited
    select u.url, u.depth, u.kind, g.tag, (string_to_array(l.anchors, E'\\n'))[place] as anchor
    from path join store.urls u using (id) left join store.links l on l.id = path.parent
    cross join array_position(l.targets, path.id) place
    left join store.tags g on g.number = l.marks[place] & {TAG_BITS}
    where not looped order by step desc"""


class UrlRecord(NamedTuple):
    """A URL with its page or sitemap, if it was fetched, and the state of its site."""

    url: str
    outcome: str
    detail: str | None
    depth: int | None
    kind: int
    listed: bool  # in a sitemap
    tries: int
    status: int | None
    mime: str | None
    size: int | None
    error: str | None
    robots: str | None  # the directives of the page
    fetched_at: datetime | None
    entries: int | None  # of a sitemap
    sitemap_error: str | None
    set_aside: str | None  # why its site is
    robots_txt: memoryview | None
    rendered: bool | None
    render_reason: str | None
    render_problem: str | None
    role: str | None
    placeholder: str | None


class PathStep(NamedTuple):
    """A URL on a path, with the link that leads to it from the step before."""

    url: str
    depth: int | None
    kind: int
    tag: str | None
    anchor: str | None


def url_record(database: Database, crawl: Crawl, url: str) -> UrlRecord | None:
    return database.fetch_one(UrlRecord, _URL, [row_id(crawl.id, url)])


def click_path(database: Database, crawl: Crawl, url: str) -> list[PathStep]:
    """Return a shortest path from a seed or sitemap to the URL."""
    return database.fetch(PathStep, _PATH, [row_id(crawl.id, url)])
