"""The longest shortest path, proved by bounds on eccentricity instead of a search from every node.

Each node has a ceiling on its distance to any target that is still in doubt. Ceilings pass through one pivot in each
strong component, and up the links between components. Every round searches forward from the nodes with the highest
ceilings, which settles them, and backward from the targets farthest from the core, which takes those out of doubt.
It ends when no ceiling is above the longest path found, or with bounds when the budget is spent.
"""

from dataclasses import dataclass

import numpy as np

from crawlproj.graph.adjacency import Flags, Graph, Ints, by_size, places_within
from crawlproj.graph.bfs import WIDTH, distances_from, shortest_path, sweep
from crawlproj.graph.distances import QUICK
from crawlproj.graph.kernels import in_threads, kernel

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
    """`strong` is from `strong_components`. By default there are as many rounds as are quick."""
    if not graph.links:
        return Diameter([], 0)
    rounds = rounds or int(np.clip(QUICK / (2 * WIDTH * graph.links), LEAST_ROUNDS, MOST_ROUNDS))
    bounds = _Ceilings(graph, strong)
    longest, source = int(bounds.from_core.max()), bounds.core
    for _ in range(rounds):
        if not len(sources := _highest(bounds.ceilings, bounds.ceilings > longest)):
            break
        targets = _highest(bounds.from_core, bounds.doubtful)
        ahead, behind = in_threads(lambda job: sweep(*job), [(graph.forward, sources), (graph.backward, targets)])
        if ahead.eccentricities.max() > longest:
            longest, source = int(ahead.eccentricities.max()), int(sources[ahead.eccentricities.argmax()])
        if behind.eccentricities.max(initial=0) > longest:
            distances = distances_from(graph.backward, [targets[behind.eccentricities.argmax()]])
            longest, source = int(distances.max()), int(distances.argmax())
        bounds.ceilings[sources], bounds.doubtful[targets] = ahead.eccentricities, False
        bounds.lower()
    path = longest_path_from(graph, source)
    return Diameter(path, max(len(path) - 1, int(bounds.ceilings.max())))


def _highest(values: Ints, among: Flags) -> Ints:
    nodes = np.flatnonzero(among)
    return nodes[np.argsort(-values[nodes], kind="stable")[:WIDTH]]


class _Ceilings:
    def __init__(self, graph: Graph, strong: Ints) -> None:
        self._graph, self._strong = graph, strong
        links = graph.forward.degrees().astype(np.int64) * graph.backward.degrees()
        pivots = np.flatnonzero(places_within(strong, -links) == 0)
        self.core = int(pivots[by_size(strong)[pivots].argmin()])
        self.from_core = distances_from(graph.forward, [self.core])
        self._from_pivot = distances_from(graph.forward, pivots, strong)
        self._to_pivot = distances_from(graph.backward, pivots, strong)
        self._order = np.lexsort((self._to_pivot, strong))
        self._bounds = np.concatenate([[0], np.cumsum(np.bincount(strong))])
        self.ceilings = np.full(graph.size, graph.size - 1, np.int32)
        self.doubtful = np.ones(graph.size, np.bool_)
        self.lower()

    def lower(self) -> None:
        self.ceilings[self.core] = self.from_core[self.doubtful].max(initial=0)
        nearest = np.full(len(self._bounds), -1, np.int32)
        pivots = self._order, self._bounds, self._from_pivot, self._to_pivot
        _lower(*self._graph.forward, self._strong, *pivots, nearest, self.ceilings)


@kernel
def _lower(
    starts: Ints,
    targets: Ints,
    strong: Ints,
    order: Ints,
    bounds: Ints,
    from_pivot: Ints,
    to_pivot: Ints,
    nearest: Ints,
    ceilings: Ints,
) -> None:
    """Take the components from the sinks up. In `order`, each one's pivot comes first."""
    for component in range(len(bounds) - 1):
        first, last, reach = bounds[component], bounds[component + 1], 0
        for k in range(first, last):
            v, within, beyond = order[k], 0, 0
            # Whatever one node of a component reaches, all do: so only the best link into each component counts.
            for i in range(starts[v], starts[v + 1]):
                w = targets[i]
                if nearest[strong[w]] < 0 or ceilings[w] < nearest[strong[w]]:
                    nearest[strong[w]] = ceilings[w]
            for i in range(starts[v], starts[v + 1]):
                other = strong[targets[i]]
                if other == component:
                    within = max(within, nearest[other] + 1)
                else:
                    beyond = max(beyond, nearest[other] + 1)
                nearest[other] = -1
            ceilings[v] = min(ceilings[v], within or beyond)
            reach = max(reach, from_pivot[v] + beyond)
        reach = min(reach, ceilings[order[first]])
        for k in range(first, last):
            ceilings[order[k]] = min(ceilings[order[k]], to_pivot[order[k]] + reach)
