"""The data of a network that static/network.js draws."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crawlproj.runtime.terminal import count, printable

# With these limits in bytes, 20,000 nodes take under 12 MB however badly their text compresses.
NAME_BYTES, TITLE_BYTES = 300, 120
ASPECT = 1.6
MOST_ARROWS = 400


class Node(NamedTuple):
    """A host or a group."""

    name: str
    title: str | None
    pages: int
    links_in: int
    links_out: int
    outside: bool


def network(
    names: Sequence[str],
    titles: Sequence[str | None],
    points: NDArray[Any],
    weights: Sequence[float],
    groups: Sequence[int],
    **rest: Any,
) -> dict[str, Any]:
    """Nodes come weightiest first. `points` are complex numbers, and are scaled to a square of side 10,000."""
    corner = complex(points.real.min(), points.imag.min())
    scale = 10_000 / (max(np.ptp(points.real), np.ptp(points.imag)) or 1)
    scaled = (points - corner) * scale
    return {
        "names": [_cut(name, NAME_BYTES) for name in names],
        "titles": [_cut(title or "", TITLE_BYTES) for title in titles],
        "x": scaled.real.round(1).tolist(),
        "y": scaled.imag.round(1).tolist(),
        "sizes": np.sqrt(np.array(weights) / (max(weights) or 1)).round(3).tolist(),
        "groups": groups,
        **rest,
    }


def arrow_network(
    nodes: Sequence[Node], counts: NDArray[Any], groups: Sequence[int], labels: Sequence[str], lacking: str
) -> dict[str, Any]:
    """Return a small directed network, from the number of links from each node to each other."""
    pairs = sorted(np.argwhere(counts).tolist(), key=lambda pair: -counts[*pair])[:MOST_ARROWS]
    strengths = np.log1p(counts) / np.log1p(counts.max())
    return network(
        [node.name for node in nodes],
        [node.title for node in nodes],
        stress_layout(counts),
        [node.pages for node in nodes],
        groups,
        labels=labels,
        facts=[f"{pages_of(node.pages, node.outside)}, {node.links_in:,} in, {node.links_out:,} out" for node in nodes],
        edges=[(a, b, round(strengths[a, b], 2)) for a, b in pairs],
        pairs=int(np.count_nonzero(counts)),
        outside=[place for place, node in enumerate(nodes) if node.outside],
        lacking=lacking,
        directed=True,
    )


def pages_of(pages: int, outside: bool) -> str:
    return count(pages, "cited URL" if outside else "page")


def absent(rows: Iterable[tuple[str, str | None, str]]) -> list[tuple[str, str, str]]:
    """Return what is not drawn, for Find to explain: the name, title and reason of each."""
    return [(_cut(name, NAME_BYTES), _cut(title or "", TITLE_BYTES), reason) for name, title, reason in rows]


def _cut(text: str, most: int) -> str:
    data = printable(text).encode()
    return data.decode() if len(data) <= most else data[: most - 3].decode(errors="ignore") + "…"


def stress_layout(counts: NDArray[Any], rounds: int = 300) -> NDArray[Any]:
    """Place a small network by stress majorisation, so that nodes with many links between them lie close."""
    from scipy.sparse.csgraph import shortest_path

    strengths = np.log1p(counts + counts.T)
    wanted = shortest_path(np.where(strengths > 0, 2 - strengths / (strengths.max() or 1), 0), directed=False)
    wanted[np.isinf(wanted)] = wanted[np.isfinite(wanted)].max() + 1
    weights = np.divide(1, wanted**2, out=np.zeros_like(wanted), where=wanted > 0)
    solver = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    turns = np.arange(len(counts))
    points: NDArray[Any] = np.sqrt(turns + 0.5) * np.exp(2.4j * turns)
    for _ in range(rounds):
        gaps = points[:, None] - points
        points = solver @ (weights * wanted * gaps / np.maximum(np.abs(gaps), 1e-9)).sum(axis=1)
    return widened(rotated_level(points), np.arange(len(points)))


def widened(points: NDArray[Any], groups: NDArray[Any]) -> NDArray[Any]:
    """Move the groups apart sideways, each keeping its shape, until the picture is as wide as a figure."""
    middles = np.bincount(groups, points.real) / np.maximum(1, np.bincount(groups))
    stretch = np.clip(ASPECT * np.ptp(points.imag) / (np.ptp(points.real) or 1), 1, ASPECT)
    moved: NDArray[Any] = points + (stretch - 1) * middles[groups]
    return moved


def rotated_level(points: NDArray[Any]) -> NDArray[Any]:
    """Turn the points so that their longest axis is level, as a screen's is."""
    centred = points - points.mean()
    turned: NDArray[Any] = centred * np.exp(-0.5j * np.angle((centred**2).sum()))
    return turned
