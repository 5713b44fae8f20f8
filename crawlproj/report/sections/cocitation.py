"""The co-citation map, and the communities on it."""

from datetime import datetime
from typing import Any

import numpy as np

from crawlproj.graph.adjacency import ranks_within
from crawlproj.report.networks import absent, network, pages_of, rotated_level, widened
from crawlproj.report.rendering import bare, clip
from crawlproj.report.subject import Subject
from crawlproj.runtime.terminal import count
from crawlproj.store.analysis.results import read_matrix
from crawlproj.store.queries import reports, unmapped

TITLE, PLACE = "Map", 10
MOST_NODES = 20_000
MOST_COMMUNITIES = 120  # the layout places these by their links, and smaller ones only in rings round them
MOST_EDGES = 6_000
REASONS = {
    "crowded out": f"The map has room for only the {MOST_COMMUNITIES} largest communities.",
    "long": "Its URL is longer than --max-url-length.",
    "copy": "It is a copy, and was merged with its original.",
    "redirect": "It redirects, so its links count for the page that it leads to.",
    "placeholder": "It is an error page, a login or a bot check.",
    "error": "It ended in an error.",
    "cut": "It is no page that a reader sees, or a filter left it out.",
}


def gather(subject: Subject) -> dict[str, Any] | None:
    nodes = reports.map_nodes(subject.database, subject.key, MOST_COMMUNITIES, MOST_NODES)
    if not nodes:
        return None
    communities = reports.communities(subject.database, subject.key, MOST_COMMUNITIES)
    groups = [node.community for node in nodes]
    data = network(
        [node.url for node in nodes],
        [subject.title(node.url, node.title) for node in nodes],
        widened(rotated_level(np.array([complex(node.x, node.y) for node in nodes])), np.array(groups)),
        [node.centrality for node in nodes],
        groups,
        labels=community_labels(communities),
        facts=[_facts(subject, node) for node in nodes],
        outside=[place for place, node in enumerate(nodes) if node.outside],
        unfit={place: subject.unfit[node.url] for place, node in enumerate(nodes) if node.url in subject.unfit},
        edges=_strongest_edges(subject, [node.node for node in nodes]),
        directed=False,
        **_not_drawn(subject, nodes),
    )
    return {"data": data, "shown": len(nodes), "communities": communities}


def community_labels(communities: list[reports.Community]) -> list[str]:
    """Those that would read the same, as copies of one manual do, get their numbers in the table."""
    labels = [clip(row.label if row.keywords else f"around {bare(row.landmark)}", 40) for row in communities]
    return [f"{label} (#{place})" if labels.count(label) > 1 else label for place, label in enumerate(labels, 1)]


def _facts(subject: Subject, node: reports.MapNode) -> str:
    held = "" if subject.summary["level"] == "page" else f"{pages_of(node.pages, node.outside)}, "
    return f"{held}{node.in_degree:,} in"


def _not_drawn(subject: Subject, nodes: list[reports.MapNode]) -> dict[str, Any]:
    """Return what the map lacks, with reasons. It shares the limit on nodes, which bounds the file's size."""
    database, key, summary, noun = subject.database, subject.key, subject.summary, subject.noun
    room, longest = MOST_NODES - len(nodes), summary["options"]["max_url_length"]
    rows = unmapped.unmapped_nodes(database, key, [node.node for node in nodes], longest, room)
    if summary["level"] == "page":
        moment = subject.moment("as_of") or datetime.fromisoformat(summary["analysed_at"])
        rows += unmapped.pages_without_node(database, key, moment, room - len(rows))
    citer = "page on another host" if summary["cocitation"]["map_links"] == "between hosts" else noun
    where = ", except in menus and footers" * bool(summary["cut"]["menu_links"])
    reasons = REASONS | {
        "uncited": f"No {noun} of the graph links to it.",
        "alone": f"No {citer} links both to it and to another {noun}{where}.",
    }
    if len(rows) == room:
        lacking = f"The map has only {len(nodes):,} of {count(summary['nodes'], noun)}: the most central of those "
        lacking += f"that are cited with others. {subject.export('ranks')} lists all."
    elif summary["level"] == "page":
        lacking = f"No {noun} has these words in its {'name' if summary['edge_list'] else 'URL or title'}."
    else:
        lacking = f"The map shows {noun}s, not pages, and no {noun} has these words in its name."
    named = ((url, subject.title(url, title), reason) for url, title, reason in rows)
    return {"absent": absent(named), "reasons": reasons, "lacking": lacking}


def _strongest_edges(subject: Subject, nodes: list[int]) -> list[tuple[int, int, float]]:
    """Return the two strongest edges of each node, those of the most central first."""
    upper = read_matrix(subject.database, subject.key, "cocitations", subject.summary["nodes"])[nodes][:, nodes]
    edges = (upper + upper.T).tocoo()
    best = ranks_within(edges.row, -edges.data) < 2
    pairs = np.unique(np.sort(np.column_stack([edges.row[best], edges.col[best]]))[:, ::-1], axis=0)
    return [(a, b, 0.0) for a, b in pairs[:MOST_EDGES].tolist()]
