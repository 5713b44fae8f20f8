"""A simple directed graph as sorted lists of neighbours, in four bytes a link each way."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from crawlproj.graph.blocks import Ints as Ints
from crawlproj.graph.blocks import Matrix as Matrix
from crawlproj.graph.blocks import all_true, keeping, transposed, with_values
from crawlproj.graph.kernels import THREADS, in_threads, kernel

type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]

THREADED_FROM = 200_000  # links; below this, handing work to a thread costs more than it saves


class AdjacencyLists(NamedTuple):
    """The neighbours of node v are `nodes[starts[v]:starts[v + 1]]`. Unsigned numbers index fastest in kernels."""

    starts: Ints
    nodes: Ints

    @classmethod
    def of(cls, matrix: Matrix) -> Self:
        starts, nodes = (part.astype(np.int32, copy=False).view(np.uint32) for part in (matrix.indptr, matrix.indices))
        return cls(starts, nodes)

    def degrees(self) -> Ints:
        return np.diff(self.starts).view(np.int32)

    def at(self, node: int) -> Ints:
        return self.nodes[self.starts[node] : self.starts[node + 1]]

    def spans(self, parts: int = THREADS) -> list[tuple[int, int]]:
        """Cut the nodes into ranges that hold about the same number of links."""
        cuts = np.searchsorted(self.starts, (np.arange(1, parts) * len(self.nodes) // parts).astype(np.uint32))
        return list(pairwise([0, *cuts.tolist(), len(self.starts) - 1]))

    def sums(self, values: Floats, weights: Floats | None = None) -> Floats:
        """Return, for each node, the sum of its neighbours' values, each times the weight of its entry in `nodes`."""
        totals = np.empty(len(self.starts) - 1)
        if len(self.nodes) < THREADED_FROM:
            _add_up(*self, weights, values, totals, 0, len(totals))
        else:
            list(in_threads(lambda span: _add_up(*self, weights, values, totals, *span), self.spans()))
        return totals


@kernel
def _add_up(
    starts: Ints, nodes: Ints, weights: Floats | None, values: Floats, totals: Floats, first: int, last: int
) -> None:
    for v in range(first, last):
        total = 0.0
        for i in range(starts[v], starts[v + 1]):
            total += values[nodes[i]] if weights is None else values[nodes[i]] * weights[i]
        totals[v] = total


def link_matrix(size: int, sources: Ints, targets: Ints, dtype: type = np.bool_) -> Matrix:
    """Return the links as a matrix with an empty diagonal. With a numeric dtype, it counts a link's repeats."""
    ends = sources.astype(np.int32, copy=False), targets.astype(np.int32, copy=False)
    matrix = csr_array(((sources != targets).astype(dtype, copy=False), ends), shape=(size, size))
    matrix.eliminate_zeros()
    return matrix


@dataclass(frozen=True)
class Graph:
    """Nodes are numbered from 0. No link is repeated, and none leads from a node to itself."""

    matrix: Matrix  # a row for each source
    weights: Floats | None = None  # above 0, for each entry of `forward.nodes`; None if the links count alike

    @classmethod
    def from_links(cls, size: int, sources: Ints, targets: Ints) -> Self:
        return cls(link_matrix(size, sources, targets))

    @classmethod
    def weighted(cls, weights: Matrix) -> Self:
        return cls(with_values(weights, all_true(weights.nnz)), weights.data)

    @property
    def size(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def links(self) -> int:
        return int(self.matrix.nnz)

    @cached_property
    def forward(self) -> AdjacencyLists:
        return AdjacencyLists.of(self.matrix)

    @cached_property
    def backward(self) -> AdjacencyLists:
        return AdjacencyLists.of(self._reversed)

    @cached_property
    def _reversed(self) -> Matrix:
        return transposed(self.weighted_matrix)

    @property
    def weighted_matrix(self) -> Matrix:
        """The weights as a matrix, or a flag for each link if they have none."""
        return with_values(self.matrix, all_true(self.links) if self.weights is None else self.weights)

    @property
    def backward_weights(self) -> Floats | None:
        return None if self.weights is None else self._reversed.data

    def __getstate__(self) -> dict[str, Any]:
        """Send the links both ways, so that no worker has to reverse them for itself."""
        return {"matrix": self.matrix, "weights": self.weights, "_reversed": self._reversed}

    def target_sums(self, values: Floats) -> Floats:
        """Return, for each node, the weighted sum of the values of the nodes that it links to."""
        return self.forward.sums(values, self.weights)

    def source_sums(self, values: Floats) -> Floats:
        """Return, for each node, the weighted sum of the values of the nodes that link to it."""
        return self.backward.sums(values, self.backward_weights)

    def keeping(self, test: Callable[[Ints, Ints], Flags]) -> Graph:
        """Return the graph with only the links that pass a test of their sources and targets."""
        matrix = keeping(self.weighted_matrix, test)
        return Graph(matrix) if self.weights is None else Graph.weighted(matrix)


def by_size(labels: Ints) -> Ints:
    """Number the groups from 0, largest first and, among equals, in the order of their first members."""
    sizes = np.bincount(labels)
    firsts = np.full(len(sizes), len(labels))
    np.minimum.at(firsts, labels, np.arange(len(labels)))
    numbers = np.empty(len(sizes), np.int32)
    numbers[np.lexsort((firsts, -sizes))] = np.arange(len(sizes))
    return numbers[labels]


def ranks_within(groups: Ints, values: NDArray[Any]) -> Ints:
    """Return each item's rank in its group, from 0 for the least value."""
    order, sizes = np.lexsort((values, groups)), np.bincount(groups)
    places = np.empty(len(groups), np.int64)
    places[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return places
