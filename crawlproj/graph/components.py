"""Strong and weak components, and the bow-tie round the largest strong one (Broder et al. 2000)."""

import numpy as np

from crawlproj.graph.adjacency import AdjacencyLists, Graph, Ints, by_size
from crawlproj.graph.bfs import UNREACHED, distances_from
from crawlproj.graph.kernels import kernel

BOW_TIE = ("core", "in", "out", "tubes", "tendrils", "disconnected")


def strong_components(graph: Graph) -> Ints:
    """Return each node's component, numbered so that no link leads to a higher number (Tarjan 1972, Pearce 2016)."""
    marks = np.zeros(graph.size, np.int32)
    _tarjan(*graph.forward, marks, np.empty((graph.size, 3), np.uint32), np.empty(graph.size, np.uint32))
    return np.int32(graph.size + 1) - marks


@kernel
def _tarjan(starts: Ints, nodes: Ints, marks: Ints, path: Ints, waiting: Ints) -> None:
    """Fill `marks`. A node's is 0 until it is visited, then its lowlink, and at last its component's number."""
    visits, component, waits = 0, len(marks) + 1, 0
    for root in range(len(marks)):
        if marks[root]:
            continue
        visits += 1
        depth, marks[root] = 0, visits
        path[0, 0], path[0, 1], path[0, 2] = root, starts[root], visits
        while depth >= 0:
            v = path[depth, 0]
            low, descended = marks[v], False
            for i in range(path[depth, 1], starts[v + 1]):
                w = nodes[i]
                if marks[w] == 0:
                    path[depth, 1] = i
                    depth += 1
                    visits += 1
                    marks[w], descended = visits, True
                    path[depth, 0], path[depth, 1], path[depth, 2] = w, starts[w], visits
                    break
                low = marks[w] if marks[w] < low else low
            marks[v] = low
            if descended:
                continue
            if low < path[depth, 2]:
                waiting[waits] = v
                waits += 1
            else:
                while waits and marks[waiting[waits - 1]] >= low:
                    waits -= 1
                    marks[waiting[waits]] = component
                marks[v], visits = component, low - 1
                component -= 1
            depth -= 1


def weak_components(lists: AdjacencyLists) -> Ints:
    """Return, for each node, the lowest node that it is joined to when direction is ignored."""
    roots = np.arange(len(lists.starts) - 1, dtype=np.uint32)
    _unite(*lists, roots)
    return roots.view(np.int32)


@kernel
def _unite(starts: Ints, nodes: Ints, roots: Ints) -> None:
    """Rem's union-find with splicing. A parent is never higher than its child."""
    for v in range(len(roots)):
        for i in range(starts[v], starts[v + 1]):
            a, b = np.uint32(v), nodes[i]
            while roots[a] != roots[b]:
                if roots[a] < roots[b]:
                    a, b = b, a
                parent = roots[a]
                roots[a] = roots[b]
                a = parent
    for v in range(len(roots)):
        roots[v] = roots[roots[v]]


def bow_tie(graph: Graph, strong: Ints, weak: Ints) -> Ints:
    """Return each node's part, as an index into BOW_TIE. Tendrils are all else in the core's weak component."""
    if not graph.size:
        return np.empty(0, np.int8)
    core = by_size(strong) == 0
    pivot = int(core.argmax())
    into = distances_from(graph.backward, [pivot]) != UNREACHED
    out = distances_from(graph.forward, [pivot]) != UNREACHED
    sides = core.astype(np.int32)  # a tube avoids the core, so these searches need not enter it
    from_in = distances_from(graph.forward, np.flatnonzero(into & ~core), sides) != UNREACHED
    to_out = distances_from(graph.backward, np.flatnonzero(out & ~core), sides) != UNREACHED
    return np.select([core, into, out, from_in & to_out, weak == weak[pivot]], range(5), 5).astype(np.int8)
