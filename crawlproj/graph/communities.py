"""Communities of a weighted undirected network, by the Louvain method (Blondel et al. 2008).

A node is looked at again only when a neighbour has moved (Traag et al. 2019), and a community that has fallen into
pieces is split. The order of the nodes comes from the seed and there is one thread, so the result can be repeated.
"""

import numpy as np

from crawlproj.graph.adjacency import AdjacencyLists, Floats, Graph, Ints, Matrix, by_size
from crawlproj.graph.blocks import merged
from crawlproj.graph.components import weak_components
from crawlproj.graph.kernels import kernel

MOST_VISITS = 32  # at each node, on average, in one level


def find_communities(weights: Matrix, seed: int = 0) -> Ints:
    """Return each node's community, from 0 for the largest. `weights` is a symmetric matrix of floats."""
    rng, level, members = np.random.default_rng(seed), weights, np.arange(weights.shape[0])
    while size := level.shape[0]:
        labels, strength = np.arange(size, dtype=np.uint32), level @ np.ones(size)
        scratch = np.zeros(size), np.empty(size + 1, np.uint32), np.ones(size, np.bool_)
        queue = rng.permutation(size).astype(np.uint32)
        _move_nodes(
            *AdjacencyLists.of(level), level.data, strength, strength.copy(), strength.sum(), *scratch, queue, labels
        )
        kept, numbers = np.unique(labels, return_inverse=True)
        if len(kept) == size:
            break
        level, members = between(level, numbers), numbers[members]
    return by_size(weak_components(within(weights, members).forward))


def within(weights: Matrix, labels: Ints) -> Graph:
    """Return the network without its links between communities."""
    return Graph(weights).keeping(lambda sources, targets: labels[sources] == labels[targets])


def between(weights: Matrix, labels: Ints) -> Matrix:
    """Return the total weight from each community to each, itself included."""
    count, labels = int(labels.max(initial=-1)) + 1, labels.astype(np.int32)
    return merged(weights, labels, labels, (count, count), np.float64)


def modularity(weights: Matrix, labels: Ints) -> float:
    sums = between(weights, labels)
    volumes = sums @ np.ones(sums.shape[0])
    total = volumes.sum()
    return float(sums.diagonal().sum() / total - ((volumes / total) ** 2).sum()) if total else 0.0


@kernel
def _move_nodes(
    starts: Ints,
    nodes: Ints,
    weights: Floats,
    strength: Floats,
    volumes: Floats,
    total: float,
    weight_to: Floats,
    touched: Ints,
    queued: Ints,
    queue: Ints,
    labels: Ints,
) -> None:
    """Move each node to the community that gains most by it. The queue is a ring, and starts full."""
    size = len(labels)
    head, tail, waiting = 0, 0, size
    for _ in range(MOST_VISITS * size):
        if not waiting:
            return
        v = queue[head]
        head, waiting, queued[v] = head + 1 if head + 1 < size else 0, waiting - 1, False
        current, choices = labels[v], 0
        for i in range(starts[v], starts[v + 1]):
            if nodes[i] != v:
                label = labels[nodes[i]]
                touched[choices] = label
                choices += weight_to[label] == 0
                weight_to[label] += weights[i]
        volumes[current] -= strength[v]
        share = strength[v] / total
        best, best_gain = current, weight_to[current] - share * volumes[current] + 1e-12 * strength[v]
        for k in range(choices):
            label = touched[k]
            gain, weight_to[label] = weight_to[label] - share * volumes[label], 0
            if gain > best_gain:
                best, best_gain = label, gain
        volumes[best] += strength[v]
        if best != current:
            labels[v] = best
            for i in range(starts[v], starts[v + 1]):
                w = nodes[i]
                if not queued[w] and labels[w] != best:
                    queue[tail], queued[w] = w, True
                    tail, waiting = tail + 1 if tail + 1 < size else 0, waiting + 1
