"""One URL as the local site shows it: its record, its ranks, and its links in and out."""

from datetime import datetime
from typing import NamedTuple

from crawlproj.store.analysis.names import UNNAMED, AnalysisKey
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import NOFOLLOW, TAG_BITS
from crawlproj.store.search.visibility import servable, snippet_limit

_PAGE = f"""
    select u.url, u.outcome, u.detail, p.status, p.mime, p.size, p.error, p.robots, p.fetched_at, p.relevance, p.grade,
        p.verdict, p.file is not null as collected, case when {servable("p")} then p.title end as title,
        case when {servable("p")} and coalesce(length(t.text) <= {snippet_limit("p")}, true) then t.text end as text
    from store.urls u left join store.pages p using (id) left join store.texts t using (id) where u.id = %s"""
_LINK = f"""
    u.url, case when {servable("p")} then p.title end as title, p.status, u.outcome, g.tag,
    k.mark & {NOFOLLOW} <> 0 as nofollow, case when {servable("holder")} then k.anchor end as anchor"""
_OUT = f"""
    select {_LINK}
    from store.links l left join store.pages holder on holder.id = l.id
    cross join unnest(l.targets, l.marks, string_to_array(l.anchors, E'\\n'))
        with ordinality k (id, mark, anchor, place)
    join store.urls u on u.id = k.id left join store.pages p on p.id = k.id
    join store.tags g on g.number = k.mark & {TAG_BITS}
    where l.id = %(id)s order by k.place limit %(limit)s offset %(offset)s"""
_IN = f"""
    select {_LINK} from (
        select id from store.links join store.urls using (id, crawl_id)
        where crawl_id = %(crawl)s and targets @> array[%(id)s::bigint] order by url collate "C"
        limit %(limit)s offset %(offset)s
    ) s join store.links l using (id) join store.urls u using (id)
    left join store.pages p using (id) left join store.pages holder using (id)
    cross join array_position(l.targets, %(id)s::bigint) place
    cross join lateral (select l.marks[place] as mark, split_part(l.anchors, E'\\n', place) as anchor) k
    join store.tags g on g.number = k.mark & {TAG_BITS} order by u.url collate \"C\""""
_COUNTS = """select (select count(*) from store.links where crawl_id = %(crawl)s and targets @> array[%(id)s::bigint]),
    coalesce((select cardinality(targets) from store.links where id = %(id)s), 0)"""


class PageRecord(NamedTuple):
    """A URL and its page. The title and text are None where the page forbids showing them."""

    url: str
    outcome: str
    detail: str | None
    status: int | None
    mime: str | None
    size: int | None
    error: str | None
    robots: str | None
    fetched_at: datetime | None
    relevance: float | None
    grade: float | None
    verdict: str | None
    collected: bool  # its file is stored
    title: str | None
    text: str | None


class NodeRecord(NamedTuple):
    """What the unnamed analysis found for a URL or, if that is a copy, for its original."""

    pagerank: float
    authority: float
    hub: float
    bow_tie: str
    community: int | None
    label: str | None  # of the community


class Neighbour(NamedTuple):
    """A link, with the URL at its other end."""

    url: str
    title: str | None
    status: int | None
    outcome: str
    tag: str
    nofollow: bool
    anchor: str | None


def page_record(database: Database, url_id: int) -> PageRecord | None:
    return database.fetch_one(PageRecord, _PAGE, [url_id])


def node_record(database: Database, crawl: Crawl, url: str) -> NodeRecord | None:
    query = """select r.pagerank, r.authority, r.hub, r.bow_tie, r.community, c.label
        from store.ranks r left join store.communities c using (crawl_id, analysis, community)
        where (r.crawl_id, r.analysis) = %(key)s and r.id is not null and r.url = coalesce(
            (select original from store.copies where (crawl_id, analysis) = %(key)s and url = %(url)s), %(url)s
        ) limit 1"""
    return database.fetch_one(NodeRecord, query, {"key": AnalysisKey(crawl.id, UNNAMED), "url": url})


def link_counts(database: Database, crawl: Crawl, url_id: int) -> dict[str, int]:
    """Return how many links the URL has "in" and "out"."""
    return dict(zip(("in", "out"), database.rows(_COUNTS, {"crawl": crawl.id, "id": url_id})[0], strict=True))


def links_of(database: Database, crawl: Crawl, url_id: int, way: str, limit: int, offset: int) -> list[Neighbour]:
    """Return some of the URL's links. `way` is "in" or "out"."""
    parameters = {"crawl": crawl.id, "id": url_id, "limit": limit, "offset": offset}
    return database.fetch(Neighbour, _IN if way == "in" else _OUT, parameters)
