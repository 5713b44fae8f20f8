"""The distribution of shortest-path lengths over ordered pairs of different nodes, where a path exists.

Exact by a search from every node. Otherwise from random sources, in batches whose spread gives 95% intervals: the
sample doubles until the mean is known to within PRECISION, or the budget is spent.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import stdtrit

from crawlproj.graph.adjacency import Floats, Graph, Ints
from crawlproj.graph.bfs import SOURCES_AT_ONCE, distance_counts
from crawlproj.graph.jobs import spread

WORK_BUDGET = 6e10  # sources times links: the most work that is done unless `exact` is asked for
LEAST_BATCHES = 16
PRECISION = 0.01
EFFECTIVE_SHARE = 0.9

type Interval = tuple[float, float]
type Progress = Callable[[float], None]


@dataclass(frozen=True)
class Distances:
    counts: Floats  # of pairs at distance 0 (none), 1, 2, ...
    sources: int
    eccentric: int  # the source that has the farthest node
    intervals: dict[str, Interval]  # of "pairs", "mean" and "effective_diameter"; empty if those are exact

    @property
    def exact(self) -> bool:
        return not self.intervals

    @property
    def pairs(self) -> float:
        return float(self.counts.sum())

    @property
    def mean(self) -> float:
        return _mean(self.counts)

    @property
    def effective_diameter(self) -> float:
        return _effective_diameter(self.counts)


def _mean(counts: Floats) -> float:
    return float(counts @ np.arange(len(counts)) / max(counts.sum(), 1))


def _effective_diameter(counts: Floats) -> float:
    """The distance within which 90% of the pairs lie, interpolated between whole numbers."""
    within = np.cumsum(np.trim_zeros(counts, "b"))
    return float(np.interp(EFFECTIVE_SHARE * within[-1], within, np.arange(len(within)))) if len(within) else 0.0


def measure_distances(
    graph: Graph,
    exact: bool = False,
    seed: int = 0,
    progress: Progress = lambda _: None,
    work_budget: float = WORK_BUDGET,
) -> Distances:
    sources = np.flatnonzero(graph.forward.degrees())
    if exact or len(sources) * graph.links <= work_budget or len(sources) <= 2 * LEAST_BATCHES * SOURCES_AT_ONCE:
        rows, eccentric = _search(graph, sources, progress, 1)  # neighbours in a batch share most of their steps
        return Distances(rows[0], len(sources), eccentric[1], {})
    sources = np.random.default_rng(seed).permutation(sources)
    most = max(LEAST_BATCHES, int(min(work_budget / graph.links, len(sources) / 2)) // SOURCES_AT_ONCE)
    rows, eccentric = np.zeros((0, 1)), (0, 0)
    while True:
        batches = min(most, max(LEAST_BATCHES, 2 * len(rows)))
        more, farthest = _search(
            graph, sources[len(rows) * SOURCES_AT_ONCE : batches * SOURCES_AT_ONCE], progress, batches - len(rows)
        )
        width = max(rows.shape[1], more.shape[1])
        rows, eccentric = np.vstack([_widened(rows, width), _widened(more, width)]), max(eccentric, farthest)
        estimate = _estimate(rows, len(sources), eccentric[1])
        if batches == most or estimate.intervals["mean"][1] <= (1 + PRECISION) * estimate.mean:
            return estimate


def _widened(rows: Floats, width: int) -> Floats:
    return np.pad(rows, [(0, 0), (0, width - rows.shape[1])])


def _search(graph: Graph, sources: Ints, progress: Progress, parts: int) -> tuple[Floats, tuple[int, int]]:
    """Return counts by distance with the batches dealt into `parts` rows, and the top (eccentricity, source)."""
    batches = [sources[first : first + SOURCES_AT_ONCE] for first in range(0, len(sources), SOURCES_AT_ONCE)]
    rows, eccentric = np.zeros((parts, 1)), (0, 0)
    for number, (counts, eccentricities) in enumerate(spread(partial(distance_counts, graph.forward), batches)):
        if len(counts) > rows.shape[1]:
            rows = _widened(rows, len(counts))
        rows[number % parts, 1 : len(counts)] += counts[1:]
        if len(counts) - 1 > eccentric[0]:
            eccentric = len(counts) - 1, int(batches[number][eccentricities.argmax()])
        progress((number + 1) / len(batches))
    return rows, eccentric


def _estimate(rows: Floats, population: int, eccentric: int) -> Distances:
    """Scale the sample up. The intervals come from the jackknife, which leaves out one batch at a time."""
    batches, sources, total = len(rows), len(rows) * SOURCES_AT_ONCE, rows.sum(axis=0)
    counts = total * population / sources
    others = (total - rows) * population / (sources - SOURCES_AT_ONCE)
    factor = stdtrit(batches - 1, 0.975) * np.sqrt((batches - 1) * (1 - sources / population))
    measures: dict[str, Callable[[Floats], float]] = {
        "pairs": np.sum,
        "mean": _mean,
        "effective_diameter": _effective_diameter,
    }
    intervals = {}
    for name, measure in measures.items():
        value, margin = measure(counts), factor * np.std([measure(row) for row in others])
        intervals[name] = max(0.0, float(value - margin)), float(value + margin)
    return Distances(counts, sources, eccentric, intervals)
