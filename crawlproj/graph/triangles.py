"""Mutual links, triangles and clustering.

Each pair of neighbours is listed once, at the end with fewer links, so that no list is longer than about √(2·links).
A triangle is then met exactly once, and two bits on each entry tell whether it is a directed cycle.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from crawlproj.graph.adjacency import Floats, Graph, Ints
from crawlproj.graph.blocks import row_spans
from crawlproj.graph.disk import Spool
from crawlproj.graph.jobs import spread, width
from crawlproj.graph.kernels import kernel

OUT, IN = 1, 2
STRIPE = 256  # nodes that a job takes at a time


@dataclass(frozen=True)
class Triangles:
    neighbours: Ints  # of each node, ignoring direction
    through: Ints  # how many undirected triangles each node is in
    directed: int  # cycles of three links

    @property
    def total(self) -> int:
        return int(self.through.sum()) // 3

    @property
    def wedges(self) -> Floats:
        return self.neighbours * (self.neighbours - 1.0) / 2

    @property
    def transitivity(self) -> float:
        return 3 * self.total / max(1.0, float(self.wedges.sum()))

    @property
    def clustering(self) -> Floats:
        """Each node's local coefficient, which is 0 with fewer than two neighbours."""
        return self.through / np.maximum(self.wedges, 1)


def mutual_links(graph: Graph) -> Ints:
    """Return how many of each node's links are reciprocated."""
    mutual = np.empty(graph.size, np.int32)
    _count_mutual(*graph.forward, *graph.backward, np.full(graph.size, -1, np.int32), mutual)
    return mutual


@kernel
def _count_mutual(starts: Ints, targets: Ints, back_starts: Ints, sources: Ints, linked: Ints, mutual: Ints) -> None:
    for v in range(len(mutual)):
        for i in range(starts[v], starts[v + 1]):
            linked[targets[i]] = v
        total = 0
        for i in range(back_starts[v], back_starts[v + 1]):
            total += linked[sources[i]] == v
        mutual[v] = total


def count_triangles(graph: Graph) -> Triangles:
    neighbours = graph.forward.degrees() + graph.backward.degrees() - mutual_links(graph)
    jobs, through, directed = width(), np.zeros(graph.size, np.int64), 0
    for found, cycles in spread(partial(_count_stripes, *_oriented(graph, neighbours), jobs), range(jobs)):
        through += found
        directed += cycles
    return Triangles(neighbours, through, directed)


def _oriented(graph: Graph, neighbours: Ints) -> tuple[Ints, Ints, Ints]:
    """Return each node's list of the neighbours that have more links, and the directions in which they are joined."""
    degree_order = (neighbours.astype(np.int64) << 32) + np.arange(graph.size)
    starts, marks = np.zeros(graph.size + 1, np.uint32), np.zeros(graph.size, np.uint8)
    higher, directions = Spool(np.uint32), Spool(np.uint8)
    for first, last in row_spans(neighbours):
        room = int(neighbours[first:last].sum()) + 1
        block = np.empty(room, np.uint32), np.empty(room, np.uint8)
        end = _orient(*graph.forward, *graph.backward, degree_order, marks, starts, *block, first, last)
        higher.append(block[0][:end])
        directions.append(block[1][:end])
    return starts, higher.array(), directions.array()


def _count_stripes(starts: Ints, higher: Ints, directions: Ints, jobs: int, job: int) -> tuple[Ints, int]:
    through, marks = np.zeros(len(starts) - 1, np.int64), np.zeros(len(starts) - 1, np.uint8)
    found = np.empty(int(np.diff(starts).max(initial=0)) + 1, np.uint32)
    return through, _count(starts, higher, directions, marks, found, through, job * STRIPE, jobs * STRIPE)


@kernel
def _orient(
    out_starts: Ints,
    targets: Ints,
    in_starts: Ints,
    sources: Ints,
    degree_order: Ints,
    marks: Ints,
    starts: Ints,
    higher: Ints,
    directions: Ints,
    first: int,
    last: int,
) -> int:
    end = 0
    for v in range(first, last):
        begin = end
        for i in range(out_starts[v], out_starts[v + 1]):
            w = targets[i]
            marks[w], higher[end] = OUT, w
            end += degree_order[w] > degree_order[v]
        for i in range(in_starts[v], in_starts[v + 1]):
            w = sources[i]
            is_higher = degree_order[w] > degree_order[v]
            higher[end] = w
            end += is_higher & (marks[w] == 0)
            marks[w] |= IN * is_higher
        starts[v + 1] = starts[first] + end
        for i in range(begin, end):
            directions[i] = marks[higher[i]]
            marks[higher[i]] = 0
        for i in range(out_starts[v], out_starts[v + 1]):
            marks[targets[i]] = 0
    return end


@kernel
def _count(
    starts: Ints, higher: Ints, directions: Ints, marks: Ints, found: Ints, through: Ints, first: int, step: int
) -> int:
    size, cycles = len(marks), 0
    for stripe in range(first, size, step):
        for u in range(stripe, stripe + STRIPE if stripe + STRIPE < size else size):
            for i in range(starts[u], starts[u + 1]):
                marks[higher[i]] = (directions[i] & OUT) << 1 | directions[i] >> 1  # as seen from the far end
            for i in range(starts[u], starts[u + 1]):
                v, closed = higher[i], 0
                for j in range(starts[v], starts[v + 1]):
                    found[closed] = j
                    closed += marks[higher[j]] != 0
                for k in range(closed):
                    w = higher[found[k]]
                    through[w] += 1
                    orientations = directions[i] & directions[found[k]] & marks[w]
                    cycles += int(np.int64(orientations & 1) + np.int64(orientations >> 1))
                through[u] += closed
                through[v] += closed
            for i in range(starts[u], starts[u + 1]):
                marks[higher[i]] = 0
    return cycles
