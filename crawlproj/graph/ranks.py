"""PageRank, HITS, and the three rankings of Diligenti, Gori and Maggini. Each sums to 1, unless it is all 0.

A link counts in proportion to its weight, if the graph has weights. An iteration stops when a step moves the
whole vector by less than TOLERANCE.
"""

from typing import NamedTuple

import numpy as np

from crawlproj.graph.adjacency import Floats, Graph, Ints, Matrix
from crawlproj.graph.kernels import kernel

DAMPING = 0.85
TOLERANCE = 1e-10
KRYLOV_VECTORS = 12
MOST_RESTARTS = 100


class HubsAndAuthorities(NamedTuple):
    hub: Floats
    authority: Floats


def _ratio(above: Floats | float, below: Floats | Ints) -> Floats:
    """Divide, with 0 wherever there is nothing to divide by."""
    quotient: Floats = np.divide(above, below, out=np.zeros(len(below)), where=below > 0)
    return quotient


def pagerank(graph: Graph) -> Floats:
    even = np.ones(graph.size)
    return _random_surfer(graph, DAMPING * even, even, even)


def focused_pagerank(graph: Graph, scores: Floats) -> Floats:
    """Return the PageRank of a surfer who chooses among a page's links in proportion to their targets' scores."""
    even = np.ones(graph.size)
    return _random_surfer(graph, DAMPING * even, scores / scores.max(), even)


def double_focused_pagerank(graph: Graph, scores: Floats) -> Floats:
    """As `focused_pagerank`, but jumps are likelier from pages with low scores, and to pages with high ones."""
    scores = scores / scores.max()
    return _random_surfer(graph, DAMPING * scores, scores, scores)


def _random_surfer(graph: Graph, follow: Floats, target_weights: Floats, jump_targets: Floats) -> Floats:
    """Return the stationary distribution of a random surfer, by Gauss-Seidel iteration.

    The surfer leaves q by a link with probability `follow[q]`, chosen in proportion to `target_weights`, and otherwise
    jumps to a node chosen in proportion to `jump_targets`.
    """
    if not graph.size:
        return np.empty(0)
    choice = graph.target_sums(target_weights)
    share, jumps, jump_targets = _ratio(follow, choice), 1 - follow * (choice > 0), jump_targets / jump_targets.sum()
    ranks: Floats = jump_targets.copy()
    given = ranks * share
    jumping, moved = float((ranks * jumps).sum()), 1.0
    while moved > TOLERANCE:
        jumping, moved = _gauss_seidel(
            *graph.backward, graph.backward_weights, share, target_weights, jumps, jump_targets, jumping, ranks, given
        )
    return ranks / float(ranks.sum())


@kernel
def _gauss_seidel(
    starts: Ints,
    sources: Ints,
    weights: Floats | None,
    share: Floats,
    target_weights: Floats,
    jumps: Floats,
    jump_targets: Floats,
    jumping: float,
    ranks: Floats,
    given: Floats,
) -> tuple[float, float]:
    next_jumping, moved, total = 0.0, 0.0, 0.0
    for v in range(len(ranks)):
        received = 0.0
        for i in range(starts[v], starts[v + 1]):
            received += given[sources[i]] if weights is None else given[sources[i]] * weights[i]
        rank = jumping * jump_targets[v] + target_weights[v] * received
        moved += abs(rank - ranks[v])
        next_jumping += rank * jumps[v]
        total += rank
        ranks[v], given[v] = rank, rank * share[v]
    return next_jumping, moved / total


def pagerank_hits(graph: Graph) -> HubsAndAuthorities:
    """Return the ranks of two surfers: one follows links from hubs, the other backward from authorities."""
    hub = authority = np.full(graph.size, 1 / max(1, graph.size))
    even = np.ones(graph.size)
    forward, backward = _ratio(DAMPING, graph.target_sums(even)), _ratio(DAMPING, graph.source_sums(even))
    while graph.size:
        authority, before = _with_jumps(graph.source_sums(hub * forward)), hub
        hub = _with_jumps(graph.target_sums(authority * backward))
        if np.abs(hub - before).sum() < TOLERANCE:
            break
    return HubsAndAuthorities(hub, authority)


def _with_jumps(followed: Floats) -> Floats:
    followed += (1 - followed.sum()) / len(followed)
    return followed


def weighted_pagerank(weights: Matrix) -> Floats:
    """PageRank, to six places, on a symmetric matrix of weights with no empty row."""
    strength = weights @ np.ones(weights.shape[0])
    ranks: Floats = strength / strength.sum()
    while len(ranks):
        ranks, before = _with_jumps(weights @ (DAMPING * ranks / strength)), ranks
        if np.abs(ranks - before).sum() < 1e-6:
            break
    return ranks


def hits(graph: Graph) -> HubsAndAuthorities:
    """Return the limit of Kleinberg's iteration from equal hubs, reached sooner by restarted Lanczos steps.

    Those never leave the span of the start, so the answer is the same where the leading eigenvalue is repeated.
    """
    if not graph.links:
        return HubsAndAuthorities(np.zeros(graph.size), np.zeros(graph.size))
    authority = graph.source_sums(np.ones(graph.size))
    for _ in range(MOST_RESTARTS):
        authority, converged = _lanczos(graph, authority)
        if converged:
            break
    authority = np.abs(authority)
    authority[authority < TOLERANCE * authority.max()] = 0  # what is left of components that fade away
    hub = graph.target_sums(authority)
    return HubsAndAuthorities(hub / hub.sum(), authority / authority.sum())


def _lanczos(graph: Graph, start: Floats) -> tuple[Floats, bool]:
    """Return an estimate of the leading eigenvector of AᵀA, and whether it has converged."""
    # Products use einsum, since BLAS's threads would spin on the cores that the sums need.
    basis, projection = np.empty((KRYLOV_VECTORS, graph.size)), np.zeros((KRYLOV_VECTORS, KRYLOV_VECTORS))
    vector, length = start, np.sqrt(np.einsum("i,i", start, start))
    for step in range(KRYLOV_VECTORS):
        basis[step], known = vector / length, basis[: step + 1]
        vector = graph.source_sums(graph.target_sums(basis[step]))
        projection[step, : step + 1] = np.einsum("ji,i", known, vector)
        vector -= np.einsum("j,ji", projection[step, : step + 1], known)
        length = np.sqrt(np.einsum("i,i", vector, vector))
        values, mixes = np.linalg.eigh(projection[: step + 1, : step + 1])
        if converged := bool(length * abs(mixes[-1, -1]) <= TOLERANCE / 100 * values[-1]):
            break
    return np.einsum("j,ji", mixes[:, -1], known), converged
