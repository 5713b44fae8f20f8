"""How many shortest paths pass through each node (Brandes 2001), from every source or from a random sample."""

from typing import NamedTuple

import numpy as np

from crawlproj.graph.adjacency import Floats, Graph, Ints
from crawlproj.graph.distances import Progress
from crawlproj.graph.kernels import in_threads, kernel

QUICK = 3e8  # sources times links
LEAST_SOURCES = 32
JOBS = 16  # fixed, so that sums are made in the same order on any number of cores
HUGE = 2.0**500


class Betweenness(NamedTuple):
    values: Floats  # a sample's are scaled up to all sources
    sources: int
    exact: bool


def betweenness(
    graph: Graph, samples: int | None = None, seed: int = 0, progress: Progress = lambda _: None
) -> Betweenness:
    """By default the sample is as large as is quick."""
    population = np.flatnonzero(graph.forward.degrees())
    samples = min(len(population), samples or max(LEAST_SOURCES, int(QUICK / max(1, graph.links))))
    sources = np.sort(np.random.default_rng(seed).choice(population, samples, replace=False))

    def work(part: Ints) -> Floats:
        totals, distances = np.zeros(graph.size), np.full(graph.size, -1, np.int32)
        paths, credit, scales = np.empty((3, graph.size + 1))
        queue, onward = np.empty(graph.size, np.uint32), np.empty(graph.links + 1, np.uint32)
        _accumulate(*graph.forward, part, distances, paths, credit, scales, queue, onward, totals)
        return totals

    values = np.zeros(graph.size)
    for number, totals in enumerate(in_threads(work, np.array_split(sources, JOBS))):
        values += totals
        progress((number + 1) / JOBS)
    return Betweenness(values * (len(population) / max(1, samples)), samples, samples == len(population))


@kernel
def _accumulate(
    starts: Ints,
    targets: Ints,
    sources: Ints,
    distances: Ints,
    paths: Floats,
    credit: Floats,
    scales: Floats,
    queue: Ints,
    onward: Ints,
    totals: Floats,
) -> None:
    """`onward` lists the links that lie on shortest paths, so that the way back need not look at the others."""
    ends = np.empty(len(queue) + 1, np.uint32)
    ends[0] = 0
    for source in sources:
        queue[0], distances[source], paths[source] = source, 0, 1.0
        head, end, kept, level = 0, 1, 0, 0
        while head < end:
            level_end, most = end, 0.0
            for k in range(head, level_end):
                most = max(most, paths[queue[k]])
            scales[level] = 1 / most if most > HUGE else 1.0  # a long lattice has more paths than a float can count
            for k in range(head, level_end):
                v, first = queue[k], kept
                for i in range(starts[v], starts[v + 1]):
                    w = targets[i]
                    onward[kept] = w
                    kept += bool(np.uint32(distances[w]) > level)  # unreached, or on the next level
                for j in range(first, kept):
                    w = onward[j]
                    if distances[w] < 0:
                        distances[w], paths[w], queue[end] = level + 1, 0.0, w
                        end += 1
                    paths[w] += paths[v] * scales[level]
                ends[k + 1] = kept
            head, level = level_end, level + 1
        for k in range(end - 1, 0, -1):
            v, owed = queue[k], 0.0
            for i in range(ends[k], ends[k + 1]):
                owed += credit[onward[i]]
            owed *= paths[v] * scales[distances[v]]
            totals[v] += owed
            credit[v], distances[v] = (1 + owed) / paths[v], -1
        distances[source] = -1
