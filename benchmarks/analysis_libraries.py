"""Time each measure against igraph, NetworKit and scipy on one generated graph, and check igraph's answers.

pip install '.[bench]' && python -m benchmarks.analysis_libraries 20000
"""

import sys
import time
import warnings

import igraph
import networkit as nk
import numpy as np
from scipy.sparse import csgraph, linalg

from benchmarks.analysis_scale import web_like
from crawlproj.graph import components, ranks
from crawlproj.graph.adjacency import Graph
from crawlproj.graph.betweenness import betweenness
from crawlproj.graph.diameter import find_diameter
from crawlproj.graph.distances import measure_distances
from crawlproj.graph.triangles import count_triangles, mutual_links


def timed(work):
    """Return the result, and the best time of up to five runs within two seconds."""
    times = []
    while len(times) < 5 and sum(times) < 2:
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return result, min(times)


def measures(links):
    """Return, for each measure, our way, igraph's, and those of the other libraries."""
    ours, size, ends = Graph(links), links.shape[0], links.nonzero()
    theirs, floats = igraph.Graph(size, np.column_stack(ends).tolist(), directed=True), links.astype(float)
    plain = theirs.as_undirected()
    kit = nk.GraphFromCoo(tuple(end.astype(np.uint64) for end in ends), size, directed=True)
    plain_kit = nk.GraphFromCoo(tuple(np.array(plain.get_edgelist(), np.uint64).T.copy()), size)
    sample = np.random.default_rng(0).choice(linking := np.flatnonzero(ours.forward.degrees()), 256, replace=False)
    sinks = nk.centrality.SinkHandling.DistributeSinks
    return {
        "strong components": (
            lambda: components.strong_components(ours).max() + 1,
            lambda: len(theirs.connected_components("strong")),
            lambda: nk.components.StronglyConnectedComponents(kit).run(),
            lambda: csgraph.connected_components(floats, connection="strong"),
        ),
        "weak components": (
            lambda: (components.weak_components(ours.forward) == np.arange(size)).sum(),
            lambda: len(theirs.connected_components("weak")),
            lambda: nk.components.WeaklyConnectedComponents(kit).run(),
            lambda: csgraph.connected_components(floats, connection="weak"),
        ),
        "reciprocity": (lambda: mutual_links(ours).sum() / ours.links, theirs.reciprocity),
        "clustering": (
            lambda: count_triangles(ours).clustering,
            lambda: plain.transitivity_local_undirected(mode="zero"),
            lambda: nk.centrality.LocalClusteringCoefficient(plain_kit, turbo=True).run(),
        ),
        "PageRank": (
            lambda: ranks.pagerank(ours),
            theirs.pagerank,
            lambda: nk.centrality.PageRank(kit, tol=1e-10, distributeSinks=sinks).run(),
        ),
        "HITS": (
            lambda: ranks.hits(ours).authority,
            lambda: (scores := np.array(theirs.authority_score())) / scores.sum(),
            lambda: linalg.svds(floats, 1),
        ),
        "betweenness": (
            lambda: betweenness(ours, 256).values,
            lambda: np.array(theirs.betweenness(sources=sample.tolist())) * len(linking) / 256,
            lambda: nk.centrality.EstimateBetweenness(kit, 256, parallel=True).run(),
        ),
        "mean distance": (lambda: measure_distances(ours, exact=True).mean, theirs.average_path_length),
        "diameter": (lambda: find_diameter(ours, components.strong_components(ours), size).length, theirs.diameter),
    }


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "More than 30% of hub")
    links, totals = web_like(int(sys.argv[1])), np.zeros(2)
    print(f"{links.shape[0]:,} pages, {links.nnz:,} links; seconds for crawlproj, igraph, and the best other library")
    for name, ways in measures(links).items():
        ways[0]()  # compiles
        (ours, theirs, *_), seconds = zip(*map(timed, ways), strict=True)
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-10)
        totals += seconds[:2]
        print(f"{name:18} {seconds[0]:8.4f} {seconds[1]:8.4f} {min(seconds[2:], default=np.nan):8.4f}", flush=True)
    print(f"{'all':18} {totals[0]:8.4f} {totals[1]:8.4f}  {totals[1] / totals[0]:.0f} times as fast")
