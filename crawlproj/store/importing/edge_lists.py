"""Keep an edge list as a crawl: its nodes as URLs that were never requested, and its edges as their links."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crawlproj.graph.blocks import BLOCK, Entries, gather, row_blocks
from crawlproj.store import bulk
from crawlproj.store.crawls import ensure_crawl, lock_crawl
from crawlproj.store.database import LOCK_SPACE, Database
from crawlproj.store.encoding import EDGE_LIST, NAMED, row_id

_ADD_NODES = f"""
    insert into store.urls (id, site_id, crawl_id, outcome, url)
    select id, 0, %(crawl)s, '{NAMED}', url from new_nodes order by id on conflict do nothing"""
_ADD_LINKS = """
    insert into store.links as l (id, crawl_id, targets, marks, anchors, weights)
    select id, %(crawl)s, targets, array_fill(0::smallint, array[cardinality(targets)]), '', weights from new_links
    on conflict (id) do update set (targets, marks, weights) = (
        select array_agg(t), array_agg(0::smallint),
            case when count(coalesce(new, old)) > 0 then array_agg(coalesce(new, old, 1)) end
        from unnest(l.targets, l.weights) a (t, old) full join unnest(excluded.targets, excluded.weights) b (t, new)
            using (t)
    ) where exists (
        select from unnest(excluded.targets, excluded.weights) b (t, new)
        left join unnest(l.targets, l.weights) a (t, old) using (t) where a.t is null or new <> coalesce(old, 1)
    )"""


def add_edges(
    database: Database,
    name: str,
    labels: list[str],
    sources: NDArray[Any],
    targets: NDArray[Any],
    weights: NDArray[np.float64] | None = None,
) -> tuple[bool, int]:
    """Add all or nothing to the graph of that name. Return whether any was new, and the number of distinct links.

    A link's weights are summed, and replace the one that it had. With a weight of 0, there is no link.
    """
    database.require_session()  # within a transaction, every pooler would seem to give one
    with database.transaction():
        crawl = ensure_crawl(database, name, EDGE_LIST, {})
        lock_crawl(database, crawl)
        ids = np.fromiter((row_id(crawl.id, label) for label in labels), np.int64, len(labels))
        kind = np.bool_ if weights is None else np.float64
        links = gather(_entries(sources, targets, weights), (len(ids), len(ids)), kind)
        database.run("create temporary table new_nodes (id bigint, url text) on commit drop")
        database.run("create temporary table new_links (id bigint, targets bigint[], weights float8[]) on commit drop")
        database.run("alter table new_links alter targets set storage external")
        for first in range(0, len(ids), bulk.ROWS_AT_ONCE):
            part = slice(first, first + bulk.ROWS_AT_ONCE)
            nodes = pa.table({"id": ids[part], "url": pa.array(labels[part], pa.large_string())})
            bulk.write_table(database, "new_nodes", nodes)
        for first, block in row_blocks(links):
            owners = (bulk.number_field(n, 8) for n in ids[first + np.flatnonzero(np.diff(block.indptr))].tolist())
            lists = bulk.list_fields(block.indptr, ids[block.indices], 8)
            weighed = repeat(bulk.NULL) if weights is None else bulk.list_fields(block.indptr, block.data, 8)
            bulk.write_rows(database, "new_links", zip(owners, lists, weighed, strict=False))
        added = sum(database.run(statement, {"crawl": crawl.id}) for statement in (_ADD_NODES, _ADD_LINKS))
        if added:
            database.run("update store.crawls set updated_at = now(), ending = 'ingested' where id = %s", [crawl.id])
            database.run("analyze store.urls (crawl_id, id, outcome), store.links (crawl_id, id)")
    database.run("select pg_advisory_unlock(%s, %s)", [LOCK_SPACE, crawl.id])
    return added > 0, links.nnz


def _entries(sources: NDArray[Any], targets: NDArray[Any], weights: NDArray[np.float64] | None) -> Iterator[Entries]:
    for first in range(0, len(sources), BLOCK):
        part = slice(first, first + BLOCK)
        kept = (sources[part] != targets[part]) & (weights is None or weights[part] > 0)
        yield Entries(sources[part][kept], targets[part][kept], None if weights is None else weights[part][kept])
