"""The stored results of a crawl's latest analysis."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from crawlproj.errors import UserError
from crawlproj.store import bulk
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import LOCK_SPACE, Database
from crawlproj.store.queries.tables import RESULTS

Blocks = Iterable[tuple[int, Any]]  # sparse matrices, each with the number of its first row


def save_analysis(
    database: Database,
    crawl: Crawl,
    read_at: datetime,
    summary: dict[str, Any],
    tables: Mapping[str, pa.Table],
    matrices: Mapping[str, Blocks],
) -> None:
    """Replace the earlier analysis, all or nothing. Readers see that one until this is whole."""
    with database.transaction():
        database.run("select pg_advisory_xact_lock(%s, %s)", [LOCK_SPACE + 1, crawl.id])
        if not database.value("select true from store.crawls where id = %s for key share", [crawl.id]):
            raise UserError(f"The crawl {crawl.name!r} was deleted during its analysis: make it again.")
        for name in ("analyses", *RESULTS):
            database.run(f"delete from store.{name} where crawl_id = %s", [crawl.id])
        database.run("insert into store.analyses values (%s, %s, %s)", [crawl.id, read_at, json.dumps(summary)])
        for name, table in tables.items():
            bulk.write_table(database, f"store.{name}", table, crawl_id=crawl.id)
        for name, blocks in matrices.items():
            for first, block in blocks:
                bulk.write_rows(database, f"store.{name}", _matrix_rows(crawl, first, block))
    # Without statistics, the first query of the views would be planned as for empty tables.
    database.run(f"analyze (skip_locked) {', '.join(f'store.{name} (crawl_id)' for name in RESULTS)}")


def _matrix_rows(crawl: Crawl, first: int, block: Any) -> Iterator[tuple[bytes, ...]]:
    nodes = (bulk.number_field(node, 4) for node in (first + np.flatnonzero(np.diff(block.indptr))).tolist())
    counts = repeat(bulk.NULL) if block.dtype == bool else bulk.list_fields(block.indptr, block.data, 4)
    return zip(repeat(bulk.number_field(crawl.id, 4)), nodes, bulk.list_fields(block.indptr, block.indices, 4), counts)


def stored_summary(database: Database, crawl: Crawl) -> dict[str, Any] | None:
    summary: dict[str, Any] | None = database.value(
        "select summary from store.analyses where crawl_id = %s", [crawl.id]
    )
    return summary


def read_matrix(database: Database, crawl: Crawl, name: str, size: int) -> Any:
    """Return `edges` or `cocitations` as a sparse matrix of counts."""
    lengths = np.zeros(size + 1, np.int64)
    columns: list[NDArray[Any]] = [np.empty(0, np.int32)]
    counts = columns.copy()

    def take(nodes: list[bytes], other_lists: list[bytes], count_lists: list[bytes]) -> None:
        lengths[bulk.numbers(nodes, 4) + 1], others = bulk.lists(other_lists, 4)
        columns.append(others)
        counts.append(bulk.lists(count_lists, 4)[1] if count_lists[0] else np.ones_like(others))

    query = f"select node, others, counts from store.{name} where crawl_id = %s order by node"
    bulk.read_columns(database, query, [crawl.id], take)
    starts = np.cumsum(lengths).astype(np.int32 if lengths.sum() < 2**31 else np.int64)
    matrix = csr_array((np.concatenate(counts), np.concatenate(columns), starts), shape=(size, size))
    matrix.sort_indices()
    return matrix
