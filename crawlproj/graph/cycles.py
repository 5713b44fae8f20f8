"""The shortest directed cycles.

A cycle is sought from its lowest node, through higher nodes of the same strong component, and no deeper than the
shortest so far. The search ends when no shorter cycle can exist, or when its budget of steps is spent.
"""

from typing import NamedTuple

import numpy as np

from crawlproj.graph.adjacency import Graph, Ints
from crawlproj.graph.kernels import kernel

EXAMPLES = 5
BUDGET = 2_000_000_000  # links followed


class Cycles(NamedTuple):
    examples: list[list[int]]  # all of one length, the first node not repeated
    exact: bool  # there is no shorter cycle


def shortest_cycles(graph: Graph, strong: Ints, known: int | None = None, budget: float = BUDGET) -> Cycles:
    """Return a few of the shortest cycles. `known` is their length, if counting has already shown it."""
    stamps, parents = np.full(graph.size, -1, np.int32), np.empty(graph.size, np.uint32)
    queue = np.empty(graph.size, np.uint32)
    examples: list[list[int]] = []
    first, longest = 0, known or graph.size
    while first < graph.size and budget > 0 and longest >= (known or 2):
        lists = *graph.forward, *graph.backward
        first, last, steps = _next_cycle(*lists, strong, stamps, parents, queue, first, longest, float(budget))
        if last >= 0:
            cycle = [last]
            while cycle[-1] != first:
                cycle.append(int(parents[cycle[-1]]))
            examples = [*(example for example in examples if len(example) == len(cycle)), cycle[::-1]]
            longest = len(cycle) - (len(examples) == EXAMPLES)
        first, budget = first + 1, budget - steps * bool(examples)
    return Cycles(examples, budget > 0 or known is not None or first >= graph.size)


@kernel
def _next_cycle(
    starts: Ints,
    targets: Ints,
    back_starts: Ints,
    sources: Ints,
    strong: Ints,
    stamps: Ints,
    parents: Ints,
    queue: Ints,
    first: int,
    longest: int,
    budget: float,
) -> tuple[int, int, int]:
    """Return the next cycle's lowest node, its last node or -1 if none was found, and the steps taken."""
    steps = 0
    for root in range(first, len(strong)):
        if back_starts[root] == back_starts[root + 1] or sources[back_starts[root + 1] - 1] < root:
            continue
        queue[0], head, end, length = root, 0, 1, 1
        while head < end and length <= longest:
            level_end = end
            for k in range(head, level_end):
                v = queue[k]
                for i in range(starts[v], starts[v + 1]):
                    w = targets[i]
                    steps += 1
                    if w == root:
                        return root, int(np.int64(v)), steps
                    if w > root and stamps[w] != root and strong[w] == strong[root]:
                        stamps[w], parents[w], queue[end] = root, v, w
                        end += 1
            head, length = level_end, length + 1
        if steps >= budget:
            return root, -1, steps
    return len(strong), -1, steps
