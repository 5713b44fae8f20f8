"""How many shortest paths pass through each node (Brandes 2001), from every source or from a random sample."""

from functools import partial
from typing import NamedTuple

import numpy as np

from crawlproj.graph.adjacency import AdjacencyLists, Floats, Graph, Ints
from crawlproj.graph.distances import Progress
from crawlproj.graph.jobs import spread
from crawlproj.graph.kernels import kernel

WORK_BUDGET = 3e8  # sources times links
LEAST_SOURCES = 32
JOBS = 16  # fixed, so that sums are made in the same order on any number of cores
KEPT_PER_NODE = 3  # links of shortest paths that a search remembers; it finds any others again
HUGE = 2.0**500


class Betweenness(NamedTuple):
    values: Floats  # a sample's are scaled up to all sources
    sources: int
    exact: bool


def betweenness(
    graph: Graph, samples: int | None = None, seed: int = 0, progress: Progress = lambda _: None
) -> Betweenness:
    """Return each node's betweenness. By default there are as many sources as WORK_BUDGET allows."""
    population = np.flatnonzero(graph.forward.degrees())
    samples = min(len(population), samples or max(LEAST_SOURCES, int(WORK_BUDGET / max(1, graph.links))))
    sources = np.sort(np.random.default_rng(seed).choice(population, samples, replace=False))

    values = np.zeros(graph.size)
    for number, totals in enumerate(spread(partial(_dependencies, graph.forward), np.array_split(sources, JOBS))):
        values += totals
        progress((number + 1) / JOBS)
    return Betweenness(values * (len(population) / max(1, samples)), samples, samples == len(population))


def _dependencies(lists: AdjacencyLists, sources: Ints) -> Floats:
    size = len(lists.starts) - 1
    totals, distances = np.zeros(size), np.full(size, -1, np.int32)
    paths, dependency_per_path, scales = np.empty((3, size + 1))
    queue, successors = np.empty(size, np.uint32), np.empty((KEPT_PER_NODE + 1) * size + 1, np.uint32)
    _accumulate(*lists, sources, distances, paths, dependency_per_path, scales, queue, successors, totals)
    return totals


@kernel
def _accumulate(
    starts: Ints,
    targets: Ints,
    sources: Ints,
    distances: Ints,
    paths: Floats,
    dependency_per_path: Floats,
    scales: Floats,
    queue: Ints,
    successors: Ints,
    totals: Floats,
) -> None:
    """Add each source's dependencies to `totals`. `successors` keeps the shortest paths' links for the way back."""
    ends = np.empty(len(queue) + 1, np.uint32)
    ends[0], room = 0, len(successors) - len(queue) - 1
    for source in sources:
        queue[0], distances[source], paths[source] = source, 0, 1.0
        head, end, kept, level, remembered = 0, 1, 0, 0, 0
        while head < end:
            level_end, most = end, 0.0
            for k in range(head, level_end):
                most = max(most, paths[queue[k]])
            scales[level] = 1 / most if most > HUGE else 1.0  # a long lattice has more paths than a float can count
            for k in range(head, level_end):
                v, first = queue[k], kept
                for i in range(starts[v], starts[v + 1]):
                    w = targets[i]
                    successors[kept] = w
                    kept += bool(np.uint32(distances[w]) > level)  # unreached, or on the next level
                for j in range(first, kept):
                    w = successors[j]
                    if distances[w] < 0:
                        distances[w], paths[w], queue[end] = level + 1, 0.0, w
                        end += 1
                    paths[w] += paths[v] * scales[level]
                if remembered == k and kept <= room:
                    ends[k + 1], remembered = kept, k + 1
                else:
                    kept = first
            head, level = level_end, level + 1
        for k in range(end - 1, 0, -1):
            v, dependency = queue[k], 0.0
            if k < remembered:
                for i in range(ends[k], ends[k + 1]):
                    dependency += dependency_per_path[successors[i]]
            else:
                for i in range(starts[v], starts[v + 1]):
                    if distances[targets[i]] > distances[v]:
                        dependency += dependency_per_path[targets[i]]
            dependency *= paths[v] * scales[distances[v]]
            totals[v] += dependency
            dependency_per_path[v] = (1 + dependency) / paths[v]
        for k in range(end):
            distances[queue[k]] = -1
