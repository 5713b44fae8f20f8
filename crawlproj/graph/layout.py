"""A map of a network, in which each community fills a disc of its own and related communities lie near each other.

A disc's area is in proportion to its nodes. Inside it, neighbours attract and other nodes repel, one random pair at a
time, so the work grows only with the number of nodes.
"""

import numpy as np

from crawlproj.graph.adjacency import Floats, Ints, Matrix, ranks_within
from crawlproj.graph.communities import between, within
from crawlproj.graph.kernels import kernel

SPACING = 10.0  # a community of n nodes has a radius of SPACING·√n
MARGIN = 1.25  # the room that a disc takes, over its radius
PACKED = 120  # the largest communities are placed by their links, and the others in rings round them
DIRECTIONS = np.exp(2j * np.pi * np.arange(24) / 24)
GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
MOVES = 3e7  # of one node, in all
ROUNDS = (30, 200)

type Points = Ints  # complex numbers


def lay_out(weights: Matrix, communities: Ints, seed: int = 0) -> Points:
    """Return each node's position. Communities are numbered from 0 for the largest."""
    if not len(communities):
        return np.empty(0, complex)
    sizes = np.bincount(communities)
    radii = SPACING * np.sqrt(sizes)
    room = MARGIN * radii + SPACING
    centres = _pack(room[:PACKED], between(weights, communities)[:PACKED, :PACKED].toarray())
    centres = np.concatenate([centres, _rings(room[PACKED:], (np.abs(centres) + room[:PACKED]).max())])
    points: Points = centres[communities] + radii[communities] * _fill_discs(weights, communities, sizes, seed)
    return points


def outer_ring(count: int, inner: Points) -> Points:
    """Return places for nodes that are on no map: evenly spread in a ring round the inner points."""
    start, turns = MARGIN * np.abs(inner).max(initial=0), np.arange(count)
    points: Points = np.sqrt(start**2 + SPACING**2 * turns) * np.exp(1j * GOLDEN_ANGLE * turns)
    return points


def _pack(room: Floats, weights_between: Floats) -> Points:
    """Set each disc against an earlier one, as near as it can get to those that it is linked to."""
    centres = np.zeros(len(room), complex)
    for new in range(1, len(room)):
        placed, reach = centres[:new], room[:new] + room[new]
        spots = (placed[:, None] + reach[:, None] * DIRECTIONS).ravel()
        gaps = np.abs(spots[:, None] - placed)
        free = (gaps >= reach * (1 - 1e-9)).all(axis=1)
        pull = weights_between[new, :new] / max(1, weights_between[new, :new].sum())
        centres[new] = spots[free][((gaps[free] * pull).sum(axis=1) + 0.3 * np.abs(spots[free])).argmin()]
    centred: Points = centres - np.average(centres, weights=room**2)
    return centred


def _rings(room: Floats, radius: float) -> Points:
    centres, first = np.empty(len(room), complex), 0
    while first < len(room):
        radius += room[first]
        count = min(len(room) - first, int(np.pi / np.arcsin(room[first] / radius)))
        centres[first : first + count] = radius * np.exp(2j * np.pi * np.arange(count) / count)
        radius, first = radius + room[first], first + count
    return centres


def _fill_discs(weights: Matrix, communities: Ints, sizes: Ints, seed: int) -> Points:
    """Return each node's place in a disc of radius 1."""
    rng, size = np.random.default_rng(seed), len(communities)
    xy = rng.uniform(-3, 3, (size, 2))
    members, firsts = np.argsort(communities, kind="stable"), np.concatenate([[0], np.cumsum(sizes)])
    rounds = int(np.clip(MOVES / size, *ROUNDS))
    _apply_forces(*within(weights, communities).forward, members, firsts, rounds, np.uint64(rng.integers(2**63)), xy)
    points = xy[:, 0] + 1j * xy[:, 1]
    points -= ((np.bincount(communities, xy[:, 0]) + 1j * np.bincount(communities, xy[:, 1])) / sizes)[communities]
    # Keeping only the order of the distances from the centre lets no outlier squeeze the others together.
    outward = np.sqrt((ranks_within(communities, np.abs(points)) + 0.5) / sizes[communities])
    places: Points = outward * np.exp(1j * np.angle(points))
    return places


@kernel
def _apply_forces(
    starts: Ints, nodes: Ints, members: Ints, firsts: Ints, rounds: int, state: np.uint64, xy: Floats
) -> None:
    """Pull each node toward a random neighbour, and push it from three random members, in ever smaller steps."""
    for community in range(len(firsts) - 1):
        first, size = firsts[community], firsts[community + 1] - firsts[community]
        for turn in range(rounds):
            step = 1 - turn / rounds
            for k in range(first, first + size):
                v = members[k]
                degree = np.int64(starts[v + 1]) - starts[v]
                for draw in range(0 if degree else 1, 4):
                    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    chance = np.int64(state >> np.uint64(33))
                    w = members[first + (chance * size >> 31)] if draw else nodes[starts[v] + (chance * degree >> 31)]
                    dx, dy = xy[w, 0] - xy[v, 0], xy[w, 1] - xy[v, 1]
                    square = dx * dx + dy * dy
                    force = step * (-1 / (0.3 + square) if draw else 0.2 + 0.3 / (1 + square))
                    xy[v, 0] += force * dx
                    xy[v, 1] += force * dy
