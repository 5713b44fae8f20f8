"""From a snapshot to the graph that is analysed: the cut applied to the links, and the pages grouped if asked."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from crawlproj.analysis.columns import Groups, among, flags
from crawlproj.analysis.cut import Cut, make_cut
from crawlproj.analysis.grouping import group_pages
from crawlproj.analysis.options import Options
from crawlproj.analysis.regions import MAIN
from crawlproj.formats.prefixes import read_prefixes
from crawlproj.graph.adjacency import Flags, Graph, Ints
from crawlproj.graph.blocks import Entries, Matrix, all_true, gather, keeping, merged, with_values
from crawlproj.graph.disk import column_on_disk, on_disk
from crawlproj.store.analysis.snapshots import UNFETCHED, Links, Snapshot

LINK_REASONS = ("source", "target", "self", "hidden", "region", "nofollow", "repeated")


@dataclass(frozen=True)
class CrawlGraph:
    cut: Cut
    page_graph: Graph  # a node for each of `pages`
    nodes: Groups  # the pages, by the node of `graph` that each belongs to
    graph: Graph  # of pages, or of groups, whose matrix counts the links between their pages
    content: Graph  # the same without menus and footers; `graph` itself if that has none, or is to keep them
    anchors: tuple[Ints, pa.ChunkedArray]  # pages, and anchors of links to them
    statuses: pa.ChunkedArray  # of all that was requested, redirects included
    crawled: dict[str, int]  # the pages, errors and links before the cut, as `status` counts them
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
    blocks = [cut.links.apply(snapshot.links.pop(), dropped).on_disk() for _ in range(len(snapshot.links))]
    size, weighted, kept = len(cut.pages), not options.raw, sum(len(links.sources) for links in blocks)
    listed = weighted and any(links.weights is not None for links in blocks)
    has_menus = not (options.raw or options.region) and any((links.marks != MAIN).any() for links in blocks)
    page_graph = _graph(size, blocks, listed)
    content = _graph(size, (links.keeping(links.marks == MAIN) for links in blocks), listed) if has_menus else None
    del blocks
    dropped["target"] += snapshot.recorded_links - dropped.total() - kept  # those to URLs that were not fetched
    dropped["repeated"] = kept - page_graph.links
    facts = cut.facts | {f"{reason}_links": dropped[reason] for reason in LINK_REASONS}
    facts |= {"menu_links": page_graph.links - (content or page_graph).links, "ungrouped": 0}

    nodes, graph = Groups(cut.pages["url"], on_disk(np.arange(size, dtype=np.int32))), page_graph
    if options.level != "page":
        prefixes = read_prefixes(Path(options.groups), cut.are_urls) if options.groups else {}
        field = (values or {})[options.by_field] if options.by_field else None
        nodes, facts["ungrouped"] = group_pages(cut.pages["url"], cut.hosts, cut.outside, options, prefixes, field)
        graph, content = between(nodes, page_graph, weighted), content and between(nodes, content, weighted)
    facts["grouped_links"] = page_graph.links - graph.links
    anchored = cut.links.as_target[snapshot.anchors["target"].to_numpy()]
    anchors = on_disk(anchored[anchored >= 0]), column_on_disk(snapshot.anchors["anchor"].filter(anchored >= 0))
    statuses = snapshot.pages["status"]
    return CrawlGraph(cut, page_graph, nodes, graph, content or graph, anchors, statuses, _crawled(snapshot), facts)


def _crawled(snapshot: Snapshot) -> dict[str, int]:
    pages = snapshot.pages
    errors = flags(pages["error"].is_valid()) | (pages["status"].fill_null(0).to_numpy() >= 400)
    fetched = ~among(pages["role"], UNFETCHED)
    return {"pages": int(fetched.sum()), "errors": int(errors.sum()), "links": snapshot.recorded_links}


def _graph(size: int, blocks: Iterable[Links], weighted: bool) -> Graph:
    entries = (Entries(links.sources, links.targets, links.weights) for links in blocks)
    matrix = gather(entries, (size, size), np.float64 if weighted else np.bool_)
    return Graph.weighted(matrix) if weighted else Graph(matrix)


def between(groups: Groups, graph: Graph, weighted: bool = False) -> Graph:
    """Return the graph of the groups. Its matrix counts the members' links, and its weights sum theirs."""
    size = len(groups.names)

    def summed(matrix: Matrix, dtype: type) -> Matrix:
        return keeping(merged(matrix, groups.of, groups.of, (size, size), dtype), np.not_equal)

    counts = summed(with_values(graph.matrix, all_true(graph.links)), np.int32)
    return Graph(counts, summed(graph.weighted_matrix, np.float64).data if weighted else None)
