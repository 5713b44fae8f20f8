"""The rows that a report shows, each list cut to a length that a person can use."""

from datetime import datetime
from typing import Any

from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.queries.history import differences

ROWS = 100


def distributions(database: Database, crawl: Crawl) -> dict[str, dict[Any, int]]:
    """Return the count of each value of each measure, in the order of the values."""
    found: dict[str, dict[Any, int]] = {}
    for row in database.rows("select * from store.distributions where crawl_id = %s order by value", [crawl.id]):
        found.setdefault(row.measure, {})[row.label if row.value is None else row.value] = row.count
    return found


def top_nodes(database: Database, crawl: Crawl, rank: str, most: int = ROWS) -> list[Any]:
    """`rank` is a column of store.ranks. Nodes for which it is 0, to within rounding, are left out."""
    query = f"select * from store.ranks where crawl_id = %s and {rank} > 1e-12 order by {rank} desc, node limit %s"
    return database.rows(query, [crawl.id, most])


def communities(database: Database, crawl: Crawl, most: int = ROWS) -> list[Any]:
    query = "select * from store.communities where crawl_id = %s order by community limit %s"
    return database.rows(query, [crawl.id, most])


def map_nodes(database: Database, crawl: Crawl, most_communities: int, most: int) -> list[Any]:
    """Return nodes of the largest communities, most central first. Each community keeps the same share of its own."""
    return database.rows(
        """select * from (
            select * from (
                select node, url, title, x, y, community, centrality, in_degree,
                    (row_number() over (partition by community order by centrality desc, node) - 1)::float
                        / count(*) over (partition by community) as standing
                from store.ranks where crawl_id = %s and community < %s
            ) r order by standing, node limit %s
        ) r order by centrality desc, node""",
        [crawl.id, most_communities, most],
    )


def top_hosts(database: Database, crawl: Crawl, most: int = ROWS) -> list[Any]:
    query = "select * from store.hosts where crawl_id = %s order by pagerank desc, host limit %s"
    return database.rows(query, [crawl.id, most])


def links_between(database: Database, crawl: Crawl, hosts: list[str]) -> list[Any]:
    return database.rows(
        """select source, target, count from store.host_links
        where crawl_id = %(crawl)s and source = any(%(hosts)s) and target = any(%(hosts)s) order by 3 desc, 1, 2""",
        {"crawl": crawl.id, "hosts": hosts},
    )


def broken_targets(database: Database, crawl: Crawl) -> list[Any]:
    """Return the URLs that most broken links lead to, each with one page that holds such a link."""
    return database.rows(
        """select target, coalesce(min(error), 'HTTP ' || min(status)) as fault, count(*) as links,
            min(source) as source, count(*) over () as total
        from store.broken_links where crawl_id = %s group by target order by links desc, target limit %s""",
        [crawl.id, ROWS],
    )


def skipped_examples(database: Database, crawl: Crawl, reason: str, most: int) -> list[Any]:
    return database.rows(
        """select * from (
            select url, outcome as reason, detail from store.urls where crawl_id = %s and outcome = %s limit %s
        ) u order by url""",
        [crawl.id, reason, most],
    )


def fetch_span(database: Database, crawl: Crawl) -> Any:
    """Return the times of the `first` and `last` fetch. An archive's pages bear the dates of their capture."""
    query = "select min(first_fetched_at) as first, max(fetched_at) as last from store.pages where crawl_id = %s"
    return database.rows(query, [crawl.id])[0]


def change_counts(database: Database, crawl: Crawl, since: datetime) -> dict[tuple[str, str], int]:
    """Count what `diff` lists, by ("gained" or "lost", "page" or "link")."""
    query = f"select change, what, count(*) as number from ({differences(database, crawl, since)}) d group by 1, 2"
    return {(row.change, row.what): row.number for row in database.rows(query)}


def change_timeline(database: Database, crawl: Crawl, since: datetime, unit: str) -> list[Any]:
    """Return how many `pages` were new or changed, and how many `links` came, went or changed, by `unit`."""
    return database.rows(
        """select date_trunc(%(unit)s, at) as at, sum(page) as pages, sum(1 - page) as links from (
            select first_fetched_at, 1 from store.pages where crawl_id = %(crawl)s and first_fetched_at > %(since)s
            union all
            select changed_at, 1 from store.page_changes where crawl_id = %(crawl)s and changed_at > %(since)s
            union all
            select changed_at, 0 from store.link_changes where crawl_id = %(crawl)s and changed_at > %(since)s
        ) events (at, page) group by 1 order by 1""",
        {"crawl": crawl.id, "since": since, "unit": unit},
    )


def greatest_changes(database: Database, crawl: Crawl) -> list[Any]:
    query = "select * from store.influence where crawl_id = %s and abs(change) > 1e-9 order by abs(change) desc, url"
    return database.rows(f"{query} limit {ROWS}", [crawl.id])
