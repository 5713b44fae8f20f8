"""Sparse matrices on disk, built and changed a block at a time.

Memory holds a block, or a window of a few entries for each row, and never all the entries.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array

from crawlproj.errors import UserError
from crawlproj.graph.disk import Spool, on_disk

type Ints = NDArray[Any]  # of any width
type Matrix = Any  # a scipy.sparse.csr_array

BLOCK = 1_000_000  # entries
WINDOW_BLOCKS = 6  # the least that are sorted at once
WINDOW_PER_ROW = 3  # so that the passes over the entries do not grow in number with the rows
MOST_ENTRIES = 2**31 - 1


class Entries(NamedTuple):
    rows: Ints
    columns: Ints
    values: NDArray[Any] | None = None  # None if each is 1


def spans(costs: Ints, limit: int) -> list[tuple[int, int]]:
    """Cut the rows into ranges that cost about `limit` each."""
    cuts = np.flatnonzero(np.diff(np.cumsum(costs) // limit)) + 1
    return list(pairwise([0, *cuts.tolist(), len(costs)]))


def row_spans(costs: Ints) -> list[tuple[int, int]]:
    return spans(costs + 1, BLOCK)


def rows_of(matrix: Matrix, first: int, last: int) -> Matrix:
    """Return a copy of those rows."""
    starts = matrix.indptr[first : last + 1]
    part = slice(starts[0], starts[-1])
    arrays = matrix.data[part].copy(), matrix.indices[part].copy(), starts - starts[0]
    return csr_array(arrays, shape=(last - first, matrix.shape[1]))


def row_blocks(matrix: Matrix) -> Iterator[tuple[int, Matrix]]:
    """Yield the matrix in blocks, each with the number of its first row."""
    for first, last in row_spans(np.diff(matrix.indptr)):
        yield first, rows_of(matrix, first, last)


def entries_of(matrix: Matrix) -> Iterator[Entries]:
    for first, last in row_spans(np.diff(matrix.indptr)):
        part = slice(matrix.indptr[first], matrix.indptr[last])
        yield Entries(_owners(matrix.indptr[first : last + 1], first), matrix.indices[part], matrix.data[part])


def _owners(starts: Ints, first: int) -> Ints:
    return np.repeat(np.arange(first, first + len(starts) - 1, dtype=np.int32), np.diff(starts))


def stack(blocks: Iterable[Matrix], width: int, dtype: DTypeLike) -> Matrix:
    """Return the blocks one below another. A matrix of flags stores no values, since all are true."""
    starts, columns, values = Spool(np.int32), Spool(np.int32), Spool(dtype)
    starts.append([0])
    for block in blocks:
        if len(columns) + block.nnz > MOST_ENTRIES:
            raise UserError(f"An analysis holds at most {MOST_ENTRIES:,} links or pairs: filter or group the pages.")
        starts.append(block.indptr[1:] + len(columns))
        columns.append(block.indices)
        if dtype != np.bool_:
            values.append(block.data)
    data = values.array() if dtype != np.bool_ else all_true(len(columns))
    return csr_array((data, columns.array(), starts.array()), shape=(len(starts) - 1, width))


def all_true(length: int) -> NDArray[np.bool_]:
    return np.broadcast_to(np.True_, length)


def with_values(matrix: Matrix, values: NDArray[Any]) -> Matrix:
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def gather(blocks: Iterable[Entries], shape: tuple[int, int], dtype: DTypeLike) -> Matrix:
    """Return the matrix of entries that come in any order. Its rows are sorted, and repeats are added up."""
    lengths, kept = np.zeros(shape[0], np.int64), []
    for rows, columns, values in blocks:
        if len(rows):
            least = int(rows.min())
            counts = np.bincount(rows - least)
            lengths[least : least + len(counts)] += counts
            rows, columns = (on_disk(ends.astype(np.int32, copy=False)) for ends in (rows, columns))
            values = None if values is None or dtype == np.bool_ else on_disk(values)
            kept.append((least, least + len(counts), Entries(rows, columns, values)))

    def window(first: int, last: int) -> Matrix:
        length, end = int(lengths[first:last].sum()), 0
        rows, columns, values = np.empty(length, np.int32), np.empty(length, np.int32), np.ones(length, dtype)
        for least, beyond, block in kept:
            if least < last and beyond > first:
                whole = first <= least and beyond <= last
                inside = slice(None) if whole else np.flatnonzero((block.rows >= first) & (block.rows < last))
                found = block.rows[inside] - first
                part, end = slice(end, end + len(found)), end + len(found)
                rows[part], columns[part] = found, block.columns[inside]
                if block.values is not None:
                    values[part] = block.values[inside]
        return csr_array((values, (rows, columns)), shape=(last - first, shape[1]))

    windows = spans(lengths, max(WINDOW_BLOCKS * BLOCK, WINDOW_PER_ROW * shape[0]))
    return stack((window(*span) for span in windows), shape[1], dtype)


def transposed(matrix: Matrix) -> Matrix:
    swapped = (Entries(columns, rows, values) for rows, columns, values in entries_of(matrix))
    return gather(swapped, matrix.shape[::-1], matrix.dtype)


def keeping(matrix: Matrix, test: Callable[[Ints, Ints], NDArray[np.bool_]]) -> Matrix:
    """Return the matrix with only the entries that pass a test of their rows and columns."""

    def kept(first: int, block: Matrix) -> Matrix:
        block.data *= test(_owners(block.indptr, first), block.indices)
        block.eliminate_zeros()
        return block

    return stack((kept(*block) for block in row_blocks(matrix)), matrix.shape[1], matrix.dtype)


def merged(matrix: Matrix, rows: Ints, columns: Ints | None, shape: tuple[int, int], dtype: DTypeLike) -> Matrix:
    """Return the sums by group. `rows` has each row's group, or -1 for none; `columns`, if given, each column's."""

    def summed(first: int, block: Matrix) -> Entries:
        groups = rows[first : first + block.shape[0]]
        members = np.flatnonzero(groups >= 0).astype(np.int32)
        ends = groups[members].astype(np.int32), members
        membership = csr_array((np.ones(len(members), dtype), ends), shape=(shape[0], len(groups)))
        targets = block.indices if columns is None else columns[block.indices].astype(np.int32, copy=False)
        sums = membership @ csr_array((block.data.astype(dtype), targets, block.indptr), shape=(len(groups), shape[1]))
        return Entries(_owners(sums.indptr, 0), sums.indices, sums.data)

    return gather((summed(*block) for block in row_blocks(matrix)), shape, dtype)


def column_counts(matrix: Matrix) -> Ints:
    """Return how many entries each column has."""
    counts, step = np.zeros(matrix.shape[1], np.int64), max(BLOCK, matrix.shape[1])
    for first in range(0, matrix.nnz, step):
        counts += np.bincount(matrix.indices[first : first + step], minlength=len(counts))
    return counts
