"""The co-citation map, and the communities on it."""

from typing import Any

import numpy as np

from crawlproj.graph.adjacency import ranks_within
from crawlproj.report.networks import network, rotated_level, widened
from crawlproj.report.rendering import bare, clip
from crawlproj.report.subject import Subject
from crawlproj.store.analysis.results import read_matrix
from crawlproj.store.queries import reports

TITLE, PLACE = "Map", 10
MOST_NODES = 20_000
MOST_COMMUNITIES = 120  # the layout places these by their links, and smaller ones only in rings round them
MOST_EDGES = 6_000


def gather(subject: Subject) -> dict[str, Any] | None:
    nodes = reports.map_nodes(subject.database, subject.key, MOST_COMMUNITIES, MOST_NODES)
    if not nodes:
        return None
    communities = reports.communities(subject.database, subject.key, MOST_COMMUNITIES)
    groups = [node.community for node in nodes]
    data = network(
        [node.url for node in nodes],
        [node.title for node in nodes],
        widened(rotated_level(np.array([complex(node.x, node.y) for node in nodes])), np.array(groups)),
        [node.centrality for node in nodes],
        groups,
        labels=[clip(row.label if row.keywords else f"around {bare(row.landmark)}", 40) for row in communities],
        facts=[f"{node.in_degree:,} in" for node in nodes],
        edges=_strongest_edges(subject, [node.node for node in nodes]),
        directed=False,
    )
    return {"data": data, "shown": len(nodes), "communities": communities}


def _strongest_edges(subject: Subject, nodes: list[int]) -> list[tuple[int, int, float]]:
    """Return the two strongest edges of each node, those of the most central first."""
    upper = read_matrix(subject.database, subject.key, "cocitations", subject.summary["nodes"])[nodes][:, nodes]
    edges = (upper + upper.T).tocoo()
    best = ranks_within(edges.row, -edges.data) < 2
    pairs = np.unique(np.sort(np.column_stack([edges.row[best], edges.col[best]]))[:, ::-1], axis=0)
    return [(a, b, 0.0) for a, b in pairs[:MOST_EDGES].tolist()]
