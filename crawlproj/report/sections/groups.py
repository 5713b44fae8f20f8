"""The graph of groups, folders or domains, and their table."""

from typing import Any

import numpy as np

from crawlproj.report.networks import Node, arrow_network
from crawlproj.report.subject import Subject
from crawlproj.store.analysis.results import read_matrix
from crawlproj.store.queries import reports

TITLE, PLACE = "Groups", 8


def gather(subject: Subject) -> dict[str, Any] | None:
    summary = subject.summary
    if summary["level"] in ("page", "host") or not (groups := reports.top_groups(subject.database, subject.key)):
        return None
    matrix, places = read_matrix(subject.database, subject.key, "edges", summary["nodes"]), [row.node for row in groups]
    links_in, links_out = (np.rint(matrix.sum(axis=axis)[places]).astype(int).tolist() for axis in (0, 1))
    nodes = [
        Node(row.url, None, row.pages, into, out, row.outside)
        for row, into, out in zip(groups, links_in, links_out, strict=True)
    ]
    counts = matrix[places][:, places].toarray().astype(float)
    lacking = f"None of the {len(nodes)} {subject.noun}s that are drawn has these words in its name."
    labels = ["In the crawl", "Outside the crawl"][: 1 + any(node.outside for node in nodes)]
    return {
        "rows": [node._asdict() | {"pagerank": row.pagerank} for node, row in zip(nodes, groups, strict=True)],
        "data": counts.any() and arrow_network(nodes, counts, [int(node.outside) for node in nodes], labels, lacking),
    }
