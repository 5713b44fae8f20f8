"""The co-citation table, and the map that is drawn from it: communities, landmarks and positions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array, vstack

from crawlproj.analysis.columns import flags
from crawlproj.analysis.crawl_graph import CrawlGraph
from crawlproj.analysis.options import Options
from crawlproj.graph.adjacency import Floats, Graph, Ints, Matrix
from crawlproj.graph.cocitation import all_pairs, count_pairs, strengths
from crawlproj.graph.communities import find_communities, modularity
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
    usable = np.repeat(short & ~crowded, graph.forward.degrees()) & short[graph.forward.nodes]
    counted, links = usable, "all"
    if options.level == "page" and not options.same_host and crawl_graph.cut.are_urls:
        hosts = crawl_graph.hosts  # a label with no host shares it with no other
        sites = np.where(
            flags(pc.equal(hosts.names, ""))[hosts.of], -1 - np.arange(graph.size, dtype=np.int32), hosts.of
        )
        crossing = np.repeat(sites, graph.forward.degrees()) != sites[graph.forward.nodes]
        counted, links = (usable & crossing, "between hosts") if crossing.any() else (usable, "all: none crosses hosts")
        del crossing
    facts, blocks, upper = _table(citations := graph.keeping(counted), options, progress)
    facts |= {"links": links, "map_links": links, "long_urls": int((~short).sum()), "crowded": int(crowded.sum())}
    if not upper.nnz and links == "between hosts":
        upper = _table(citations := graph.keeping(usable), options, progress)[2]
        facts["map_links"] = "all: no pair between hosts"
    if not options.raw:
        upper = strengths(citations, upper)
    del usable, counted, citations

    stage("Communities")
    weights = upper + upper.T
    members = np.flatnonzero(np.diff(weights.indptr))
    weights = weights[members][:, members].astype(np.float64)
    found = find_communities(weights, options.seed)
    facts |= {"mapped": len(members), "communities": len(np.bincount(found)), "modularity": modularity(weights, found)}
    communities, centrality = np.full(graph.size, -1, np.int32), np.zeros(graph.size)
    communities[members], centrality[members] = found, weighted_pagerank(weights)
    stage("Layout")
    points = np.empty(graph.size, complex)
    points[members] = lay_out(weights, found, options.seed)
    points[communities < 0] = outer_ring(graph.size - len(members), points[members])
    return CocitationMap(facts, blocks, communities, centrality, points)


def _table(citations: Graph, options: Options, progress: Progress) -> tuple[dict[str, Any], Blocks, Matrix]:
    """Return facts about the table, its blocks to store, and the part that the map is drawn from."""
    counted_pairs = count_pairs(citations, options.max_pairs, progress)
    fits = counted_pairs.pairs <= options.max_pairs
    upper = counted_pairs.strongest
    if fits and counted_pairs.pairs > upper.nnz:
        upper = csr_array(vstack([block for _, block in all_pairs(citations, counted_pairs.lengths)], format="csr"))
        upper.sort_indices()
    streamed = options.all_pairs and not fits
    stored = counted_pairs.pairs if streamed else int(upper.nnz)
    facts = {"pairs": counted_pairs.pairs, "stored": stored, "complete": stored == counted_pairs.pairs}
    facts |= {} if fits else {"strongest_per_node": counted_pairs.per_node}
    return facts, all_pairs(citations, counted_pairs.lengths) if streamed else [(0, upper)], upper
