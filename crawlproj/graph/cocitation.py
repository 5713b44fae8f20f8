"""Co-citation: for each pair of nodes, how many nodes link to both.

It is AᵀA, made a block of rows at a time. A first pass keeps only each row's length and strongest entries, so the
size of the table is known before any of it is held.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array, triu

from crawlproj.graph.adjacency import Floats, Graph, Ints, Matrix
from crawlproj.graph.blocks import row_spans, rows_of, spans, stack, transposed, with_values
from crawlproj.graph.disk import joined, on_disk
from crawlproj.graph.distances import Progress
from crawlproj.graph.jobs import spread
from crawlproj.graph.kernels import kernel

BLOCK_PAIRS = 2_000_000
BLOCK_STEPS = 30_000_000
FEWEST_KEPT, MOST_KEPT = 3, 20  # of each node's pairs, when the table is over its budget


@dataclass(frozen=True)
class PairCounts:
    lengths: Ints  # for each node, how many higher nodes are cited with it
    strongest: Matrix  # upper triangle: the pairs that are among the strongest of either node
    per_node: int

    @property
    def pairs(self) -> int:
        return int(self.lengths.sum())


def count_pairs(citations: Graph, budget: int, progress: Progress = lambda _: None) -> PairCounts:
    """Count the pairs, and keep as many of each node's strongest as the budget allows. Ties go to the more cited."""
    size, cited = citations.size, citations.backward.degrees()
    per_node = int(np.clip(budget // max(1, int(np.count_nonzero(cited))), FEWEST_KEPT, MOST_KEPT))
    by_citations = np.lexsort((-np.arange(size), cited)).astype(np.int32)
    citation_rank = np.argsort(by_citations).astype(np.int32)
    lengths, jobs = np.zeros(size, np.int64), spans(_steps(citations) + 30 * per_node, BLOCK_STEPS)

    def blocks() -> Iterator[Matrix]:
        work = partial(_strongest, citations, by_citations, citation_rank, per_node)
        for (first, last), (found, block) in zip(jobs, spread(work, jobs), strict=True):
            lengths[first:last] = found
            progress(last / max(1, size))
            yield block

    chosen = stack(blocks(), size, np.int32)
    mirrored = transposed(chosen)
    either = (
        triu(rows_of(chosen, first, last).maximum(rows_of(mirrored, first, last)), first, "csr")
        for first, last in row_spans(np.diff(chosen.indptr) + np.diff(mirrored.indptr))
    )
    return PairCounts(on_disk(lengths), stack(either, size, np.int32), per_node)


def _strongest(
    citations: Graph, by_citations: Ints, citation_rank: Ints, per_node: int, span: tuple[int, int]
) -> tuple[Ints, Matrix]:
    """Return those rows' lengths, and their strongest entries."""
    size, height = citations.size, span[1] - span[0]
    keys, lengths = np.zeros((height, per_node), np.int64), np.zeros(height, np.int32)
    scratch = np.zeros(size, np.int32), np.empty(size + 1, np.uint32)
    _count_rows(*citations.forward, *citations.backward, *scratch, span[0], citation_rank, lengths, keys)
    rows, found = np.nonzero(keys)[0].astype(np.int32), keys[keys > 0]
    counts, partners = (found >> 32).astype(np.int32), by_citations[found & 0xFFFFFFFF]
    return lengths, csr_array((counts, (rows, partners)), shape=(height, size))


def all_pairs(citations: Graph, lengths: Ints) -> Iterator[tuple[int, Matrix]]:
    """Yield the upper triangle in blocks, each with the number of its first row. `lengths` is from `count_pairs`."""
    return spread(partial(_pairs_of, citations, lengths), spans(lengths, BLOCK_PAIRS))


def _pairs_of(citations: Graph, lengths: Ints, span: tuple[int, int]) -> tuple[int, Matrix]:
    starts = np.concatenate([[0], np.cumsum(lengths[span[0] : span[1]])]).astype(np.int32)
    partners, counts = np.empty(starts[-1] + 1, np.int32), np.empty(starts[-1], np.int32)
    tally = np.zeros(citations.size, np.int32)
    _fill_rows(*citations.forward, *citations.backward, tally, *span, partners, counts)
    return span[0], csr_array((counts, partners[:-1], starts), shape=(span[1] - span[0], citations.size))


def strengths(citations: Graph, pairs: Matrix) -> Matrix:
    """Return the pairs, each with its strength by fractional counting in place of its count.

    A node with k links adds 1/(k-1) to each of its pairs, so a long index says no more of a node than a short list
    does. In a graph with weights, that is multiplied by the lesser of its two links' weights.
    """
    jobs = spans(_steps(citations) + 10 * np.diff(pairs.indptr).astype(np.int64), BLOCK_STEPS)
    found = spread(partial(_strengths_of, citations, pairs.indptr, pairs.indices), jobs)
    return with_values(pairs, joined(found, np.float64))


def _strengths_of(citations: Graph, starts: Ints, partners: Ints, span: tuple[int, int]) -> Floats:
    found = np.empty(starts[span[1]] - starts[span[0]])
    lists = *citations.forward, citations.weights, *citations.backward, citations.backward_weights
    _weigh_rows(*lists, starts, partners, np.zeros(citations.size), *span, found)
    return found


def _steps(citations: Graph) -> Ints:
    """Return what each row costs to count."""
    return citations.backward.sums(citations.forward.degrees().astype(np.float64)).astype(np.int64)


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
        lengths[row] = higher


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
        if pair_starts[a] == pair_starts[a + 1]:
            continue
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
            found[k - pair_starts[first]] = tally[partners[k]]
