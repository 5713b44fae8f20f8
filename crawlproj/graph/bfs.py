"""Breadth-first search: one at a time with every distance kept, or 64 at once with the distances counted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crawlproj.graph.adjacency import AdjacencyLists, Graph, Ints
from crawlproj.graph.kernels import kernel

SOURCES_AT_ONCE = 64
UNREACHED = -1


def distances_from(lists: AdjacencyLists, sources: ArrayLike, groups: Ints | None = None) -> Ints:
    """Return each node's distance from the nearest source, or UNREACHED. With `groups`, no step leaves a group."""
    sources, size = np.asarray(sources), len(lists.starts) - 1
    distances, queue = np.full(size, UNREACHED, np.int32), np.empty(size, np.uint32)
    distances[sources], queue[: len(sources)] = 0, sources
    _bfs(*lists, np.zeros(size, np.int32) if groups is None else groups, distances, queue, len(sources))
    return distances


@kernel
def _bfs(starts: Ints, nodes: Ints, groups: Ints, distances: Ints, queue: Ints, end: int) -> None:
    head = 0
    while head < end:
        v = queue[head]
        head += 1
        for i in range(starts[v], starts[v + 1]):
            w = nodes[i]
            if distances[w] == UNREACHED and groups[w] == groups[v]:
                distances[w] = distances[v] + 1
                queue[end] = w
                end += 1


def shortest_path(graph: Graph, distances: Ints, target: int) -> list[int]:
    """Return the path to the target from the source that the distances were measured from."""
    path = [target]
    for distance in range(distances[target] - 1, -1, -1):
        before = graph.backward.at(path[-1])
        path.append(int(before[distances[before] == distance][0]))
    return path[::-1]


class DistanceCounts(NamedTuple):
    counts: Ints  # of (source, node) pairs at distance 0, 1, 2, ...
    eccentricities: Ints  # for each source, the distance of the farthest node that it reaches


def distance_counts(lists: AdjacencyLists, sources: Ints) -> DistanceCounts:
    """Return how many (source, node) pairs lie at each distance, and each source's eccentricity.

    Runs up to 64 searches from distinct sources at once, a bit each, in five machine words per node (Then et al. 2014).
    """
    size = len(lists.starts) - 1
    seen, arriving = np.zeros(size, np.uint64), np.zeros(size, np.uint64)
    frontier, leaving = np.empty(size + 1, np.uint32), np.empty(size, np.uint64)
    counts, eccentricities = np.empty(size + 1, np.int64), np.zeros(len(sources), np.int32)
    frontier[: len(sources)] = sources
    arriving[sources] = np.uint64(1) << np.arange(len(sources), dtype=np.uint64)
    levels = _multi_source_bfs(
        *lists, seen, arriving, leaving, frontier, np.empty_like(frontier), counts, eccentricities
    )
    return DistanceCounts(counts[:levels].copy(), eccentricities)


@kernel
def _multi_source_bfs(
    starts: Ints,
    nodes: Ints,
    seen: Ints,
    arriving: Ints,
    leaving: Ints,
    touched: Ints,
    frontier: Ints,
    counts: Ints,
    eccentricities: Ints,
) -> int:
    size, arrivals, level, one = len(seen), len(eccentricities), 0, np.uint64(1)
    while True:
        width, pairs, work, alive = 0, 0, 0, np.uint64(0)
        for k in range(arrivals):
            v = touched[k]
            bits = arriving[v] & ~seen[v]
            arriving[v] = 0
            if bits:
                seen[v] |= bits
                alive |= bits
                frontier[width], leaving[width] = v, bits
                width += 1
                work += int(np.int64(starts[v + 1] - starts[v]))
                while bits:  # the compiler makes one instruction of this
                    bits &= bits - one
                    pairs += 1
        if width == 0:
            return level
        counts[level] = pairs
        for k in range(len(eccentricities)):
            if alive >> np.uint64(k) & one:
                eccentricities[k] = level
        level += 1
        arrivals = 0
        if work > size // 2:  # so wide a step is quicker if it keeps no list, and then looks at every node in order
            for k in range(width):
                v, bits = frontier[k], leaving[k]
                for i in range(starts[v], starts[v + 1]):
                    arriving[nodes[i]] |= bits
            for w in range(size):
                touched[arrivals] = w
                arrivals += arriving[w] != 0
        else:
            for k in range(width):
                v, bits = frontier[k], leaving[k]
                for i in range(starts[v], starts[v + 1]):
                    u = nodes[i]
                    touched[arrivals] = u
                    arrivals += arriving[u] == 0
                    arriving[u] |= bits
