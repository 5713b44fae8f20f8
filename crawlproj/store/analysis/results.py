"""The stored results of an analysis."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from crawlproj.errors import UserError
from crawlproj.graph.blocks import row_blocks, with_values
from crawlproj.store import bulk
from crawlproj.store.analysis.names import AnalysisKey, remove_results
from crawlproj.store.database import Database
from crawlproj.store.queries.tables import RESULTS
from crawlproj.store.steering import deleted_host_since

Blocks = Iterable[tuple[int, Any]]  # sparse matrices, each with the number of its first row
EDGE_SCHEMA = pa.schema({"source": pa.int64(), "target": pa.int64(), "weight": pa.float64()})
_MATRIX_COLUMNS = "crawl_id, analysis, node, others, counts"


def save_analysis(
    database: Database,
    key: AnalysisKey,
    read_at: datetime,
    summary: dict[str, Any],
    tables: Mapping[str, pa.Table],
    edges: tuple[Any, NDArray[np.float64] | None],
    cocitations: Blocks,
) -> None:
    """Replace the earlier analysis of that name, all or nothing. Readers see that one until this is whole.

    `edges` are a matrix of counts and, if they differ from those, the weights of its entries.
    """
    with database.transaction():
        remove_results(database, key)
        if not database.value("select true from store.crawls where id = %s for key share", [key.crawl_id]):
            raise UserError(f"The crawl {summary['crawl']!r} was deleted during its analysis: make it again.")
        if deleted_host_since(database, key.crawl_id, read_at):
            raise UserError(f"A host was deleted from {summary['crawl']!r} during its analysis: analyse it again.")
        database.run(
            "insert into store.analyses (crawl_id, analysis, analysed_at, summary) values (%s, %s, %s, %s)",
            [*key, read_at, json.dumps(summary)],
        )
        for name, table in tables.items():
            bulk.write_table(database, f"store.{name}", table, crawl_id=key.crawl_id, analysis=key.name)
        counts, weights = edges
        weighed = row_blocks(with_values(counts, weights)) if weights is not None else None
        for first, block in row_blocks(counts):
            last = repeat(bulk.NULL) if weighed is None else bulk.list_fields(block.indptr, next(weighed)[1].data, 8)
            bulk.write_rows(
                database, f"store.edges ({_MATRIX_COLUMNS}, weights)", _matrix_rows(key, first, block, last)
            )
        for first, block in cocitations:
            bulk.write_rows(database, f"store.cocitations ({_MATRIX_COLUMNS})", _matrix_rows(key, first, block))
    # Without statistics, the first query of the views would be planned as for empty tables.
    database.run(f"analyze (skip_locked) {', '.join(f'store.{name} (crawl_id, analysis)' for name in RESULTS)}")


def _matrix_rows(key: AnalysisKey, first: int, block: Any, *further: Iterable[bytes]) -> Iterator[tuple[bytes, ...]]:
    owner = repeat(bulk.number_field(key.crawl_id, 4)), repeat(bulk.text_field(key.name))
    nodes = (bulk.number_field(node, 4) for node in (first + np.flatnonzero(np.diff(block.indptr))).tolist())
    counts = repeat(bulk.NULL) if block.dtype == bool else bulk.list_fields(block.indptr, block.data, 4)
    return zip(*owner, nodes, bulk.list_fields(block.indptr, block.indices, 4), counts, *further, strict=False)


def read_matrix(database: Database, key: AnalysisKey, name: str, size: int) -> Any:
    """Return `edges` or `cocitations` as a sparse matrix of counts, or of weights if an edge list gave any."""
    lengths = np.zeros(size + 1, np.int64)
    columns: list[NDArray[Any]] = [np.empty(0, np.int32)]
    counts = columns.copy()

    def take(nodes: NDArray[Any], row_lengths: NDArray[Any], others: NDArray[Any], values: NDArray[Any]) -> None:
        lengths[nodes + 1] = row_lengths
        columns.append(others)
        counts.append(values)

    _read_rows(database, key, name, take)
    starts = np.cumsum(lengths).astype(np.int32 if lengths.sum() < 2**31 else np.int64)
    matrix = csr_array((np.concatenate(counts), np.concatenate(columns), starts), shape=(size, size))
    matrix.sort_indices()
    return matrix


def read_edges(database: Database, key: AnalysisKey, take: Callable[[pa.Table], None]) -> None:
    """Call `take` with each batch of edges, in the order of their sources."""

    def tabulate(nodes: NDArray[Any], lengths: NDArray[Any], others: NDArray[Any], values: NDArray[Any]) -> None:
        take(pa.table([np.repeat(nodes, lengths), others, values], schema=EDGE_SCHEMA))

    _read_rows(database, key, "edges", tabulate)


def _read_rows(database: Database, key: AnalysisKey, name: str, take: Callable[..., None]) -> None:
    """Call `take` with each batch of a matrix's rows: their numbers, their lengths, their columns and their values."""

    def decode(nodes: list[bytes], other_lists: list[bytes], count_lists: list[bytes], weights: list[bytes]) -> None:
        lengths, others = bulk.lists(other_lists, 4)
        if weights[0]:
            values = bulk.lists(weights, 8, "f")[1]
        else:
            values = bulk.lists(count_lists, 4)[1] if count_lists[0] else np.ones_like(others)
        take(bulk.numbers(nodes, 4), lengths, others, values)

    query = f"""select node, others, counts, {"weights" if name == "edges" else "null"} from store.{name}
        where (crawl_id, analysis) = %s order by node"""
    bulk.read_columns(database, query, [key], decode)
