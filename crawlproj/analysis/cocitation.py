"""The co-citation table, and the map that is drawn from it: communities, landmarks and positions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from crawlproj.analysis.columns import flags
from crawlproj.analysis.crawl_graph import CrawlGraph
from crawlproj.analysis.options import Options
from crawlproj.graph.adjacency import Flags, Floats, Graph, Ints, Matrix
from crawlproj.graph.blocks import Entries, column_counts, entries_of, gather, row_blocks, stack
from crawlproj.graph.cocitation import all_pairs, count_pairs, strengths
from crawlproj.graph.communities import find_communities, modularity
from crawlproj.graph.disk import on_disk
from crawlproj.graph.distances import Progress
from crawlproj.graph.layout import Points, lay_out, outer_ring
from crawlproj.graph.ranks import weighted_pagerank
from crawlproj.graph.topology import Stage
from crawlproj.store.analysis.results import Blocks


@dataclass(frozen=True)
class CocitationMap:
    facts: dict[str, Any]
    blocks: Blocks  # of the table, computed as they are taken
    communities: Ints  # of each node; -1 for one that is cited with no other
    centrality: Floats
    points: Points


def map_cocitations(crawl_graph: CrawlGraph, options: Options, stage: Stage) -> CocitationMap:
    graph, progress = crawl_graph.content, stage("Co-citation")
    short = pc.utf8_length(crawl_graph.nodes.names).to_numpy() <= (options.max_url_length or np.inf)
    crowded = graph.forward.degrees() > (options.max_links or np.inf)
    citing = short & ~crowded

    def usable(sources: Ints, targets: Ints) -> Flags:
        return citing[sources] & short[targets]  # type: ignore[no-any-return]

    def all_usable() -> Graph:
        return graph if citing.all() else graph.keeping(usable)

    if options.level != "page" or options.same_host or not crawl_graph.cut.are_urls:
        citations, links = all_usable(), "all"
    elif (crossing := _between_hosts(crawl_graph)).links:
        citations, links = crossing if citing.all() else crossing.keeping(usable), "between hosts"
    else:
        citations, links = all_usable(), "all: none crosses hosts"
    facts, blocks, upper = _table(citations, options, progress)
    facts |= {"links": links, "map_links": links, "long_urls": int((~short).sum()), "crowded": int(crowded.sum())}
    if not upper.nnz and links == "between hosts":
        upper = _table(citations := all_usable(), options, progress)[2]
        facts["map_links"] = "all: no pair between hosts"
    if not options.raw:
        upper = strengths(citations, upper)

    stage("Communities")
    members, weights = _network(upper)
    found = find_communities(weights, options.seed)
    facts |= {"mapped": len(members), "communities": len(np.bincount(found)), "modularity": modularity(weights, found)}
    communities, centrality = np.full(graph.size, -1, np.int32), np.zeros(graph.size)
    communities[members], centrality[members] = found, weighted_pagerank(weights)
    communities, centrality = on_disk(communities), on_disk(centrality)
    stage("Layout")
    points = np.empty(graph.size, complex)
    points[members] = lay_out(weights, found, options.seed)
    points[communities < 0] = outer_ring(graph.size - len(members), points[members])
    return CocitationMap(facts, blocks, communities, centrality, on_disk(points))


def _between_hosts(crawl_graph: CrawlGraph) -> Graph:
    """A label with no host shares it with no other."""
    hosts, graph = crawl_graph.hosts, crawl_graph.content
    sites = np.where(flags(pc.equal(hosts.names, ""))[hosts.of], -1 - np.arange(graph.size, dtype=np.int32), hosts.of)
    return graph.keeping(lambda sources, targets: sites[sources] != sites[targets])


def _network(upper: Matrix) -> tuple[Ints, Matrix]:
    """Return the nodes that are in any pair, and the symmetric matrix of those alone."""
    paired = np.diff(upper.indptr) + column_counts(upper) > 0
    members, numbers = np.flatnonzero(paired), np.cumsum(paired, dtype=np.int32) - 1

    def both_ways() -> Iterator[Entries]:
        for rows, columns, values in entries_of(upper):
            ones, others = on_disk(numbers[rows]), on_disk(numbers[columns])
            yield from (Entries(others, ones, values), Entries(ones, others, values))

    return on_disk(members), gather(both_ways(), (len(members), len(members)), np.float64)


def _table(citations: Graph, options: Options, progress: Progress) -> tuple[dict[str, Any], Blocks, Matrix]:
    """Return facts about the table, its blocks to store, and the part that the map is drawn from."""
    counted_pairs = count_pairs(citations, options.max_pairs, progress)
    fits = counted_pairs.pairs <= options.max_pairs
    upper = counted_pairs.strongest
    if fits and counted_pairs.pairs > upper.nnz:
        blocks = (block.sorted_indices() for _, block in all_pairs(citations, counted_pairs.lengths))
        upper = stack(blocks, citations.size, np.int32)
    streamed = options.all_pairs and not fits
    stored = counted_pairs.pairs if streamed else int(upper.nnz)
    facts = {"pairs": counted_pairs.pairs, "stored": stored, "complete": stored == counted_pairs.pairs}
    facts |= {} if fits else {"strongest_per_node": counted_pairs.per_node}
    return facts, all_pairs(citations, counted_pairs.lengths) if streamed else row_blocks(upper), upper
