"""The rows that a report shows, each list cut to a length that a person can use."""

from datetime import datetime
from typing import Any, NamedTuple

from crawlproj.store.analysis.names import AnalysisKey
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.search.visibility import withheld

ROWS = 100
MOST_SOURCES = 10  # of a broken URL


class RankedNode(NamedTuple):
    url: str
    title: str | None
    pagerank: float
    content_pagerank: float
    content_authority: float
    content_hub: float
    focused_pagerank: float | None
    betweenness: float
    in_degree: int
    out_degree: int
    outside: bool


class CitedNode(NamedTuple):
    url: str
    links_in: int
    in_degree: int


class Year(NamedTuple):
    community: int | None  # None for the whole graph
    year: int
    pages: int
    keywords: str | None


class Community(NamedTuple):
    community: int  # from 0, largest first
    label: str
    nodes: int
    keywords: str | None
    landmark: str  # the URL of its most central node
    pagerank: float


class MapNode(NamedTuple):
    node: int
    url: str
    title: str | None
    x: float
    y: float
    community: int
    centrality: float
    in_degree: int
    pages: int
    outside: bool


class Host(NamedTuple):
    host: str
    pages: int
    links_within: int
    links_in: int
    links_out: int
    pagerank: float
    keywords: str | None
    outside: bool


class Group(NamedTuple):
    node: int
    url: str  # its name
    pages: int
    pagerank: float
    outside: bool


class HostLink(NamedTuple):
    source: str
    target: str
    links: int


class BrokenTarget(NamedTuple):
    target: str
    fault: str
    links: int
    sources: list[str]  # the first pages that link to it
    total: int  # of such targets


class SkippedUrl(NamedTuple):
    url: str
    reason: str
    detail: str | None


class FetchSpan(NamedTuple):
    """When a crawl's first and last pages were fetched, or captured by an archive."""

    first: datetime
    last: datetime


class RankChange(NamedTuple):
    url: str
    pagerank: float | None
    pagerank_before: float | None
    change: float


def _select(row: type[NamedTuple], table: str) -> str:
    """Return the start of a query for an analysis's rows, where each field is a column of the table."""
    return f"select {', '.join(row._fields)} from store.{table} where (crawl_id, analysis) = %s"


def distributions(database: Database, key: AnalysisKey) -> dict[str, dict[Any, int]]:
    """Return the count of each value of each measure, in the order of the values."""
    found: dict[str, dict[Any, int]] = {}
    for row in database.rows("select * from store.distributions where (crawl_id, analysis) = %s order by value", [key]):
        found.setdefault(row.measure, {})[row.label if row.value is None else row.value] = row.count
    return found


def top_nodes(database: Database, key: AnalysisKey, rank: str, most: int = ROWS) -> list[RankedNode]:
    """Return the nodes that are highest in `rank`, a column of store.ranks, without those for which it is 0."""
    query = f"{_select(RankedNode, 'ranks')} and {rank} > 1e-12 order by {rank} desc, node limit %s"
    return database.fetch(RankedNode, query, [key, most])


def most_cited_outside(database: Database, key: AnalysisKey) -> list[CitedNode]:
    query = f"{_select(CitedNode, 'ranks')} and outside order by links_in desc, url limit %s"
    return database.fetch(CitedNode, query, [key, ROWS])


def years(database: Database, key: AnalysisKey, most_communities: int) -> list[Year]:
    query = f"{_select(Year, 'years')} and coalesce(community, 0) < %s order by community, year"
    return database.fetch(Year, query, [key, most_communities])


def communities(database: Database, key: AnalysisKey, most: int = ROWS) -> list[Community]:
    query = f"{_select(Community, 'communities')} order by community limit %s"
    return database.fetch(Community, query, [key, most])


def map_nodes(database: Database, key: AnalysisKey, most_communities: int, most: int) -> list[MapNode]:
    """Return nodes of the largest communities, most central first. If there are too many, each loses the same share."""
    return database.fetch(
        MapNode,
        f"""select * from (
            {_select(MapNode, "ranks")} and community < %s
            order by (row_number() over (partition by community order by centrality desc, node) - 1)::float
                / count(*) over (partition by community), node
            limit %s
        ) r order by centrality desc, node""",
        [key, most_communities, most],
    )


def top_hosts(database: Database, key: AnalysisKey, most: int = ROWS) -> list[Host]:
    return database.fetch(Host, f"{_select(Host, 'hosts')} order by pagerank desc, host limit %s", [key, most])


def top_groups(database: Database, key: AnalysisKey) -> list[Group]:
    return database.fetch(Group, f"{_select(Group, 'ranks')} order by pagerank desc, node limit %s", [key, ROWS])


def links_between(database: Database, key: AnalysisKey, hosts: list[str]) -> list[HostLink]:
    return database.fetch(
        HostLink,
        """select source, target, count from store.host_links
        where (crawl_id, analysis) = %(key)s and source = any(%(hosts)s) and target = any(%(hosts)s)
        order by 3 desc, 1, 2""",
        {"key": key, "hosts": hosts},
    )


def broken_targets(database: Database, key: AnalysisKey) -> list[BrokenTarget]:
    """Return the URLs that most broken links lead to."""
    return database.fetch(
        BrokenTarget,
        """select target, coalesce(min(error), 'HTTP ' || min(status)) as fault, count(*) as links,
            (array_agg(source order by source))[:%s] as sources, count(*) over () as total
        from store.broken_links where (crawl_id, analysis) = %s group by target order by links desc, target limit %s""",
        [MOST_SOURCES, key, ROWS],
    )


def skipped_examples(database: Database, crawl: Crawl, reason: str, most: int) -> list[SkippedUrl]:
    return database.fetch(
        SkippedUrl,
        """select * from (
            select url, outcome as reason, detail from store.urls where crawl_id = %s and outcome = %s limit %s
        ) u order by url""",
        [crawl.id, reason, most],
    )


def withheld_urls(database: Database, crawl: Crawl) -> set[str]:
    query = f"select u.url from store.pages p join store.urls u using (id) where p.crawl_id = %s and {withheld('p')}"
    return set(database.column(query, [crawl.id]))


def fetch_span(database: Database, crawl: Crawl) -> FetchSpan | None:
    """Return None if the crawl has no pages."""
    query = "select min(first_fetched_at), max(fetched_at) from store.pages where crawl_id = %s having count(*) > 0"
    return database.fetch_one(FetchSpan, query, [crawl.id])


def greatest_changes(database: Database, key: AnalysisKey) -> list[RankChange]:
    query = f"{_select(RankChange, 'influence')} and abs(change) > 1e-9 order by abs(change) desc, url limit %s"
    return database.fetch(RankChange, query, [key, ROWS])
