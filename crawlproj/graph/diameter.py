"""The longest shortest path, proved by bounds on eccentricity instead of a search from every node.

Each node has an upper bound on its distance to any open target, which is one not yet searched from. Bounds propagate
through one pivot in each strong component, and up the links between components. Every round searches forward from the
nodes with the highest bounds, which makes those exact, and backward from the open targets farthest from the core.
It ends when no bound is above the longest path found, or with an interval when the budget is spent.
"""

from dataclasses import dataclass

import numpy as np

from crawlproj.graph.adjacency import AdjacencyLists, Flags, Graph, Ints, by_size, ranks_within
from crawlproj.graph.bfs import SOURCES_AT_ONCE, DistanceCounts, distance_counts, distances_from, shortest_path
from crawlproj.graph.distances import WORK_BUDGET
from crawlproj.graph.jobs import spread
from crawlproj.graph.kernels import kernel

LEAST_ROUNDS = 8
MOST_ROUNDS = 256


@dataclass(frozen=True)
class Diameter:
    path: list[int]  # the longest shortest path that was found
    at_most: int

    @property
    def length(self) -> int:
        return max(0, len(self.path) - 1)


def longest_path_from(graph: Graph, source: int) -> list[int]:
    if not graph.links:
        return []
    distances = distances_from(graph.forward, [source])
    return shortest_path(graph, distances, int(distances.argmax()))


def find_diameter(graph: Graph, strong: Ints, rounds: int | None = None) -> Diameter:
    """Return a longest path and an upper bound. `strong` is from `strong_components`; WORK_BUDGET sets `rounds`."""
    if not graph.links:
        return Diameter([], 0)
    rounds = rounds or int(np.clip(WORK_BUDGET / (2 * SOURCES_AT_ONCE * graph.links), LEAST_ROUNDS, MOST_ROUNDS))
    bounds = _UpperBounds(graph, strong)
    longest, source = int(bounds.from_core.max()), bounds.core
    for _ in range(rounds):
        if not len(sources := _highest(bounds.upper, bounds.upper > longest)):
            break
        targets = _highest(bounds.from_core, bounds.open_targets)
        ahead, behind = spread(_search, [(graph.forward, sources), (graph.backward, targets)])
        if ahead.eccentricities.max() > longest:
            longest, source = int(ahead.eccentricities.max()), int(sources[ahead.eccentricities.argmax()])
        if behind.eccentricities.max(initial=0) > longest:
            distances = distances_from(graph.backward, [targets[behind.eccentricities.argmax()]])
            longest, source = int(distances.max()), int(distances.argmax())
        bounds.upper[sources], bounds.open_targets[targets] = ahead.eccentricities, False
        bounds.tighten()
    path = longest_path_from(graph, source)
    return Diameter(path, max(len(path) - 1, int(bounds.upper.max())))


def _search(job: tuple[AdjacencyLists, Ints]) -> DistanceCounts:
    return distance_counts(*job)


def _highest(values: Ints, among: Flags) -> Ints:
    nodes = np.flatnonzero(among)
    return nodes[np.argsort(-values[nodes], kind="stable")[:SOURCES_AT_ONCE]]


class _UpperBounds:
    def __init__(self, graph: Graph, strong: Ints) -> None:
        self._graph, self._strong = graph, strong
        links = graph.forward.degrees().astype(np.int64) * graph.backward.degrees()
        pivots = np.flatnonzero(ranks_within(strong, -links) == 0)
        self.core = int(pivots[by_size(strong)[pivots].argmin()])
        self.from_core = distances_from(graph.forward, [self.core])
        self._from_pivot = distances_from(graph.forward, pivots, strong)
        self._to_pivot = distances_from(graph.backward, pivots, strong)
        self._order = np.lexsort((self._to_pivot, strong))
        self._component_starts = np.concatenate([[0], np.cumsum(np.bincount(strong))])
        self.upper = np.full(graph.size, graph.size - 1, np.int32)
        self.open_targets = np.ones(graph.size, np.bool_)
        self.tighten()

    def tighten(self) -> None:
        self.upper[self.core] = self.from_core[self.open_targets].max(initial=0)
        nearest = np.full(len(self._component_starts), -1, np.int32)
        pivots = self._order, self._component_starts, self._from_pivot, self._to_pivot
        _tighten(*self._graph.forward, self._strong, *pivots, nearest, self.upper)


@kernel
def _tighten(
    starts: Ints,
    targets: Ints,
    strong: Ints,
    order: Ints,
    bounds: Ints,
    from_pivot: Ints,
    to_pivot: Ints,
    nearest: Ints,
    upper: Ints,
) -> None:
    """Lower the bounds, taking the components from the sinks up. In `order`, each one's pivot comes first."""
    for component in range(len(bounds) - 1):
        first, last, reach = bounds[component], bounds[component + 1], 0
        for k in range(first, last):
            v, within, beyond = order[k], 0, 0
            # Whatever one node of a component reaches, all do: so only the best link into each component counts.
            for i in range(starts[v], starts[v + 1]):
                w = targets[i]
                if nearest[strong[w]] < 0 or upper[w] < nearest[strong[w]]:
                    nearest[strong[w]] = upper[w]
            for i in range(starts[v], starts[v + 1]):
                other = strong[targets[i]]
                if other == component:
                    within = max(within, nearest[other] + 1)
                else:
                    beyond = max(beyond, nearest[other] + 1)
                nearest[other] = -1
            upper[v] = min(upper[v], within or beyond)
            reach = max(reach, from_pivot[v] + beyond)
        reach = min(reach, upper[order[first]])
        for k in range(first, last):
            upper[order[k]] = min(upper[order[k]], to_pivot[order[k]] + reach)
