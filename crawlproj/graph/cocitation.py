"""Co-citation: for each pair of nodes, how many nodes link to both.

It is AᵀA, made a block of rows at a time. A first pass keeps only each row's length and strongest entries, so the
size of the table is known before any of it is held.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, triu

from crawlproj.graph.adjacency import Floats, Graph, Ints, Matrix
from crawlproj.graph.distances import Progress
from crawlproj.graph.kernels import in_threads, kernel

BLOCK_PAIRS = 2_000_000
BLOCK_STEPS = 50_000_000
FEWEST_KEPT, MOST_KEPT = 3, 20  # of each node's pairs, when the table is over its budget


@dataclass(frozen=True)
class PairCounts:
    lengths: Ints  # for each node, how many higher nodes are cited with it
    strongest: Matrix  # upper triangle: the pairs that are among the strongest of either node
    per_node: int

    @property
    def pairs(self) -> int:
        return int(self.lengths.sum())


def _spans(costs: Ints, limit: int) -> list[tuple[int, int]]:
    """Cut the rows into ranges that cost about `limit` each."""
    cuts = np.flatnonzero(np.diff(np.cumsum(costs) // limit)) + 1
    return list(pairwise([0, *cuts.tolist(), len(costs)]))


def count_pairs(citations: Graph, budget: int, progress: Progress = lambda _: None) -> PairCounts:
    """Count the pairs, and keep as many of each node's strongest as the budget allows. Ties go to the more cited."""
    size, cited = citations.size, citations.backward.degrees()
    per_node = int(np.clip(budget // max(1, int(np.count_nonzero(cited))), FEWEST_KEPT, MOST_KEPT))
    by_citations = np.lexsort((-np.arange(size), cited)).astype(np.int32)
    citation_rank = np.argsort(by_citations).astype(np.int32)
    lengths = np.zeros(size, np.int64)

    def work(span: tuple[int, int]) -> tuple[Ints, Ints, Ints]:
        keys = np.zeros((span[1] - span[0], per_node), np.int64)
        _count_rows(*citations.forward, *citations.backward, *_scratch(size), span[0], citation_rank, lengths, keys)
        rows, found = (np.nonzero(keys)[0] + span[0]).astype(np.int32), keys[keys > 0]
        return rows, by_citations[found & 0xFFFFFFFF], (found >> 32).astype(np.int32)

    spans, parts = _spans(_steps(citations) + 10 * per_node, BLOCK_STEPS), []
    for part in in_threads(work, spans):
        parts.append(part)
        progress(len(parts) / len(spans))
    rows, partners, counts = map(np.concatenate, zip(*parts, strict=True))
    chosen = csr_array((counts, (rows, partners)), shape=(size, size))
    return PairCounts(lengths, triu(chosen.maximum(chosen.T), format="csr"), per_node)


def all_pairs(citations: Graph, lengths: Ints) -> Iterator[tuple[int, Matrix]]:
    """Yield the upper triangle in blocks, each with the number of its first row. `lengths` is from `count_pairs`."""

    def work(span: tuple[int, int]) -> tuple[int, Matrix]:
        starts = np.concatenate([[0], np.cumsum(lengths[span[0] : span[1]])]).astype(np.int32)
        partners, counts = np.empty(starts[-1] + 1, np.int32), np.empty(starts[-1], np.int32)
        tally = np.zeros(citations.size, np.int32)
        _fill_rows(*citations.forward, *citations.backward, tally, *span, partners, counts)
        return span[0], csr_array((counts, partners[:-1], starts), shape=(span[1] - span[0], citations.size))

    return in_threads(work, _spans(lengths, BLOCK_PAIRS))


def strengths(citations: Graph, pairs: Matrix) -> Matrix:
    """Return the pairs, each with its strength by fractional counting in place of its count.

    A node with k links adds 1/(k-1) to each of its pairs, so a long index says no more of a node than a short list
    does. In a graph with weights, that is multiplied by the lesser of its two links' weights.
    """
    found = np.empty(pairs.nnz)
    lists = *citations.forward, citations.weights, *citations.backward, citations.backward_weights

    def work(span: tuple[int, int]) -> None:
        _weigh_rows(*lists, pairs.indptr, pairs.indices, np.zeros(citations.size), *span, found)

    list(in_threads(work, _spans(_steps(citations), BLOCK_STEPS)))
    return csr_array((found, pairs.indices, pairs.indptr), shape=pairs.shape)


def _steps(citations: Graph) -> Ints:
    """Return what each row costs to count."""
    return citations.backward.sums(citations.forward.degrees().astype(np.float64)).astype(np.int64)


def _scratch(size: int) -> tuple[Ints, Ints]:
    return np.zeros(size, np.int32), np.empty(size + 1, np.uint32)


@kernel
def _count_rows(
    starts: Ints,
    targets: Ints,
    back_starts: Ints,
    sources: Ints,
    tally: Ints,
    touched: Ints,
    first: int,
    citation_rank: Ints,
    lengths: Ints,
    keys: Ints,
) -> None:
    """Fill each row of `keys` with its strongest pairs, rising. A key packs a count above a `citation_rank`."""
    for row in range(len(keys)):
        a, partners, higher = first + row, 0, 0
        for i in range(back_starts[a], back_starts[a + 1]):
            for j in range(starts[sources[i]], starts[sources[i] + 1]):
                b = targets[j]
                touched[partners] = b
                partners += tally[b] == 0
                tally[b] += 1
        for k in range(partners):
            b = touched[k]
            key, tally[b] = np.int64(tally[b]) << 32 | citation_rank[b], 0
            higher += b > a
            if key > keys[row, 0] and b != a:
                place = 1
                while place < keys.shape[1] and keys[row, place] < key:
                    keys[row, place - 1] = keys[row, place]
                    place += 1
                keys[row, place - 1] = key
        lengths[a] = higher


@kernel
def _fill_rows(
    starts: Ints,
    targets: Ints,
    back_starts: Ints,
    sources: Ints,
    tally: Ints,
    first: int,
    last: int,
    partners: Ints,
    counts: Ints,
) -> None:
    end = 0
    for a in range(first, last):
        row_start = end
        for i in range(back_starts[a], back_starts[a + 1]):
            j = np.int64(starts[sources[i] + 1]) - 1
            while targets[j] > a:  # the list is sorted, and holds a
                b = targets[j]
                partners[end] = b
                end += tally[b] == 0
                tally[b] += 1
                j -= 1
        for k in range(row_start, end):
            counts[k], tally[partners[k]] = tally[partners[k]], 0


@kernel
def _weigh_rows(
    starts: Ints,
    targets: Ints,
    weights: Floats | None,
    back_starts: Ints,
    sources: Ints,
    back_weights: Floats | None,
    pair_starts: Ints,
    partners: Ints,
    tally: Floats,
    first: int,
    last: int,
    found: Floats,
) -> None:
    for a in range(first, last):
        for k in range(pair_starts[a], pair_starts[a + 1]):
            tally[partners[k]] = 0
        for i in range(back_starts[a], back_starts[a + 1]):
            begin, end = starts[sources[i]], starts[sources[i] + 1]
            share = 1 / max(1.0, end - begin - 1.0)
            for j in range(begin, end):
                if weights is None or back_weights is None:
                    tally[targets[j]] += share
                else:
                    tally[targets[j]] += share * min(weights[j], back_weights[i])
        for k in range(pair_starts[a], pair_starts[a + 1]):
            found[k] = tally[partners[k]]
