"""From a snapshot to the graph that is analysed: the cut applied to the links, and the pages grouped if asked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from crawlproj.analysis.columns import Groups
from crawlproj.analysis.cut import Cut, make_cut
from crawlproj.analysis.grouping import group_pages
from crawlproj.analysis.options import Options
from crawlproj.analysis.regions import MAIN
from crawlproj.formats.prefixes import read_prefixes
from crawlproj.graph.adjacency import Flags, Graph, Ints, link_matrix
from crawlproj.store.analysis.snapshots import Links, Snapshot


@dataclass(frozen=True)
class CrawlGraph:
    cut: Cut
    page_graph: Graph  # a node for each of `pages`
    nodes: Groups  # the pages, by the node of `graph` that each belongs to
    graph: Graph  # of pages, or of groups, whose matrix counts the links between their pages
    content: Graph  # the same without menus and footers; `graph` itself if that has none, or is to keep them
    anchors: tuple[Ints, pa.ChunkedArray]  # pages, and anchors of links to them
    statuses: pa.ChunkedArray  # of all that was requested, redirects included
    facts: dict[str, Any]  # how many URLs and links were merged and left out

    @property
    def pages(self) -> pa.Table:
        return self.cut.pages

    @property
    def hosts(self) -> Groups:
        return self.cut.hosts

    @property
    def outside(self) -> Flags:
        """Which nodes hold no page that was crawled."""
        return ~np.isin(np.arange(self.graph.size), self.nodes.of[~self.cut.outside])


def build_graph(snapshot: Snapshot, options: Options, values: Mapping[str, pa.Table] | None = None) -> CrawlGraph:
    """`values` has those of each field that the options name. The snapshot's links are used up."""
    cut, dropped = make_cut(snapshot, options, values or {}), Counter[str]()
    blocks = [cut.links.apply(snapshot.links.pop(), dropped) for _ in range(len(snapshot.links))]
    size, weighted = len(cut.pages), not options.raw
    has_menus = not (options.raw or options.region) and any((links.marks != MAIN).any() for links in blocks)
    page_graph = _graph(size, blocks, weighted)
    content = _graph(size, [links.keeping(links.marks == MAIN) for links in blocks], weighted) if has_menus else None
    del blocks
    facts = cut.facts | {f"{reason}_links": dropped[reason] for reason in ("hidden", "region", "nofollow")}
    facts |= {"menu_links": page_graph.links - (content or page_graph).links, "ungrouped": 0}

    nodes, graph = Groups(cut.pages["url"], np.arange(size)), page_graph
    if options.level != "page":
        prefixes = read_prefixes(Path(options.groups), cut.are_urls) if options.groups else {}
        field = (values or {})[options.by_field] if options.by_field else None
        nodes, facts["ungrouped"] = group_pages(cut.pages["url"], cut.hosts, cut.outside, options, prefixes, field)
        graph, content = between(nodes, page_graph, weighted), content and between(nodes, content, weighted)
    anchored = cut.links.as_target[snapshot.anchors["target"].to_numpy()]
    anchors = anchored[anchored >= 0], snapshot.anchors["anchor"].filter(anchored >= 0)
    return CrawlGraph(cut, page_graph, nodes, graph, content or graph, anchors, snapshot.pages["status"], facts)


def _graph(size: int, blocks: Sequence[Links], weighted: bool) -> Graph:
    sources, targets = (np.concatenate([links[end] for links in blocks]) for end in (0, 1))
    weights = [links.weights for links in blocks if links.weights is not None]
    if not (weighted and weights):
        return Graph.from_links(size, sources, targets)
    matrix = csr_array((np.concatenate(weights), (sources, targets)), shape=(size, size))
    return Graph(matrix.astype(np.bool_), matrix.data)


def between(groups: Groups, graph: Graph, weighted: bool = False) -> Graph:
    """Return the graph of the groups. Its matrix counts the members' links, and its weights sum theirs."""
    size = len(groups.names)
    sources, targets = np.repeat(groups.of, graph.forward.degrees()), groups.of[graph.forward.nodes]
    crossing = sources != targets
    ends = sources[crossing], targets[crossing]
    counts = link_matrix(size, *ends, np.int32)
    if not weighted:
        return Graph(counts)
    summed = counts if graph.weights is None else csr_array((graph.weights[crossing], ends), shape=(size, size))
    return Graph(counts, summed.data.astype(np.float64))
