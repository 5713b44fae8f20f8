"""Each fast algorithm against a plain one, on random graphs."""

from collections import Counter
from itertools import combinations, pairwise

import igraph
import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.sparse import csr_array, vstack

from crawlproj.graph import cocitation, ranks
from crawlproj.graph.adjacency import Graph
from crawlproj.graph.betweenness import betweenness
from crawlproj.graph.communities import find_communities, modularity
from crawlproj.graph.components import BOW_TIE, strong_components
from crawlproj.graph.cycles import shortest_cycles
from crawlproj.graph.diameter import find_diameter
from crawlproj.graph.distances import measure_distances
from crawlproj.graph.kernels import kernel
from crawlproj.graph.keywords import find_words, keywords
from crawlproj.graph.layout import lay_out
from crawlproj.graph.powerlaw import fit_power_law
from crawlproj.graph.topology import measure_topology


def random_graph(size, density, reach, seed):
    rng = np.random.default_rng(seed)
    sources = rng.integers(size, size=int(size * density))
    return Graph.from_links(size, sources, (sources + rng.integers(-reach, reach + 1, len(sources))) % size)


def graphs(largest):
    sizes = st.integers(1, largest) | st.just(largest)
    return st.builds(
        random_graph, sizes, st.sampled_from([1.5, 3, 0.7, 6, 0]), st.sampled_from([999, 4]), st.integers(0, 999)
    )


def plain(graph):
    return nx.from_scipy_sparse_array(graph.matrix.astype(int), create_using=nx.DiGraph)


def oracle(graph):
    return igraph.Graph(graph.size, np.column_stack(graph.matrix.nonzero()).tolist(), directed=True)


@given(graphs(90))
def test_topology_agrees_with_networkx(graph):
    topology, g = measure_topology(graph), plain(graph)
    got, undirected, a = topology.measures, g.to_undirected(), graph.matrix.astype(int)
    lengths = {v: nx.single_source_shortest_path_length(g, v) for v in g}
    counts = Counter(d for row in lengths.values() for d in row.values() if d)
    strong = list(nx.strongly_connected_components(g))
    want = {
        "strong_components": len(strong),
        "weak_components": nx.number_weakly_connected_components(g),
        "nodes_on_cycles": sum(len(c) for c in strong if len(c) > 1),
        "reciprocity": nx.reciprocity(g) if graph.links else 0,
        "triangles": sum(nx.triangles(undirected).values()) // 3,
        "directed_triangles": (a @ a @ a).trace() // 3,
        "transitivity": nx.transitivity(undirected),
        "mean_clustering": nx.average_clustering(undirected),
        "reachable_pairs": counts.total(),
        "mean_distance": np.mean(list(counts.elements()) or [0]),
        "diameter": max(counts, default=0),
    }
    assert {key: got[key] for key in want} == approx(want)
    assert {d: n for d, n in enumerate(topology.distances.counts) if n} == counts
    if path := got["diameter_path"]:
        assert nx.is_path(g, path) and lengths[path[0]][path[-1]] == want["diameter"]
    girth = min((lengths[w][v] + 1 for v, w in g.edges if v in lengths[w]), default=None)
    assert {len(cycle) for cycle in got["shortest_cycles"]} == {girth} - {None}
    assert all(nx.is_path(g, [*cycle, cycle[0]]) for cycle in got["shortest_cycles"])

    core = max(strong, key=lambda c: (len(c), -min(c)))
    into, out = nx.ancestors(g, min(core)) - core, nx.descendants(g, min(core)) - core
    tubes = {v for v in g if any(v in lengths[u] for u in into) and out & lengths[v].keys()}
    parts = [core, into, out, tubes, nx.node_connected_component(undirected, min(core)), g]
    want_parts = [next(name for name, part in zip(BOW_TIE, parts, strict=True) if v in part) for v in g]
    assert [BOW_TIE[part] for part in topology.columns["bow_tie"]] == want_parts


@given(graphs(1500))
def test_the_diameter_lies_within_its_bounds_and_they_meet(graph):
    want, strong = oracle(graph).diameter(), strong_components(graph)
    first, last = find_diameter(graph, strong, rounds=1), find_diameter(graph, strong)
    assert first.length <= want <= first.at_most
    assert last.length == want == last.at_most


def test_the_shortest_of_long_cycles_is_found_or_marked_as_unproved():
    graph = Graph.from_links(13, np.arange(13), np.array([1, 2, 3, 4, 5, 6, 7, 0, 9, 10, 11, 12, 8]))
    assert shortest_cycles(graph, strong_components(graph)) == ([[8, 9, 10, 11, 12]], True)
    assert shortest_cycles(graph, strong_components(graph), budget=1) == ([list(range(8))], False)


def test_the_intervals_of_sampled_distances_usually_hold_the_truth():
    graph = random_graph(4000, 2, 999, 1)
    truth = measure_distances(graph, exact=True)
    estimates = [measure_distances(graph, seed=seed, work_budget=0) for seed in range(20)]
    for name in ("mean", "pairs", "effective_diameter"):
        assert sum(e.intervals[name][0] <= getattr(truth, name) <= e.intervals[name][1] for e in estimates) >= 16
    assert all(e.mean == approx(truth.mean, rel=0.03) and not e.exact for e in estimates)


def stationary(follow, appeal, landing, a):
    choices = a * appeal
    steps = follow[:, None] * choices / np.maximum(choices.sum(axis=1, keepdims=True), 1e-300)
    steps += (1 - steps.sum(axis=1, keepdims=True)) * landing / landing.sum()
    return np.linalg.matrix_power(steps, 512)[0]


@given(graphs(60))
def test_ranks_agree_with_their_definitions(graph):
    a, even = graph.matrix.toarray().astype(float), np.ones(graph.size)
    s = np.random.default_rng(0).choice([0, 0.5, 3], graph.size)
    s[0] = 4
    assert ranks.pagerank(graph) == approx(oracle(graph).pagerank(), abs=1e-9)
    assert ranks.focused_pagerank(graph, s) == approx(stationary(0.85 * even, s, even, a), abs=1e-8)
    assert ranks.double_focused_pagerank(graph, s) == approx(stationary(0.85 * s / 4, s, s, a), abs=1e-8)
    assert betweenness(graph).values == approx(oracle(graph).betweenness())

    def step(links, mass):
        degrees = links.sum(axis=1)
        return (0.15 + 0.85 * mass[degrees == 0].sum()) / graph.size + 0.85 * (mass / np.maximum(degrees, 1)) @ links

    hub, authority = ranks.pagerank_hits(graph)
    assert authority == approx(step(a, hub), abs=1e-8) and hub == approx(step(a.T, authority), abs=1e-8)
    if graph.links:
        values, vectors = np.linalg.eigh(a.T @ a)
        leading = vectors[:, values > values[-1] - 1e-9]
        limit = leading @ leading.T @ a.sum(axis=0)
        assert ranks.hits(graph).authority == approx(limit / limit.sum(), abs=1e-7)
        assert ranks.hits(graph).hub == approx(a @ limit / (a @ limit).sum(), abs=1e-7)


def test_betweenness_survives_more_paths_than_a_float_can_count():
    layers = np.arange(2400).reshape(-1, 2)
    links = np.array([(v, w) for above, below in pairwise(layers) for v in above for w in below])
    depth = np.arange(2400) // 2
    assert betweenness(Graph.from_links(2400, *links.T)).values == approx(2 * depth * (1199 - depth))


@given(graphs(60))
def test_cocitation_agrees_with_counting_pairs(graph):
    want = Counter(pair for v in range(graph.size) for pair in combinations(graph.forward.at(v).tolist(), 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cocitation, "BLOCK_PAIRS", 50)
        patch.setattr(cocitation, "BLOCK_STEPS", 300)
        count_pairs = cocitation.count_pairs(graph, budget=0)
        blocks = [block for _, block in cocitation.all_pairs(graph, count_pairs.lengths)]
    assert dict(vstack(blocks).todok()) == want and count_pairs.pairs == len(want)
    kept = dict(count_pairs.strongest.todok())
    assert kept.items() <= want.items()
    for v in range(graph.size):
        of_all, of_kept = (sorted(n for pair, n in pairs.items() if v in pair)[-3:] for pairs in (want, kept))
        assert of_all == of_kept


def test_planted_communities_are_found_and_drawn_apart():
    g = nx.planted_partition_graph(150, 12, 0.9, 0.00003, seed=1)
    weights = csr_array(nx.to_scipy_sparse_array(g, dtype=float))
    found = find_communities(weights, seed=3)
    assert len(set(zip(found, np.arange(1800) // 12, strict=True))) == 150 and found.max() > 120
    groups = [np.flatnonzero(found == c) for c in range(found.max() + 1)]
    assert modularity(weights, found) == approx(nx.community.modularity(g, groups))
    assert ranks.weighted_pagerank(weights) == approx(igraph.Graph.from_networkx(g).pagerank(), rel=1e-4)
    points = lay_out(weights, found, seed=3)
    gaps = np.abs(points[:, None] - points) + np.diag(np.full(1800, np.inf))
    assert np.mean(found[gaps.argmin(axis=1)] == found) > 0.99
    assert (points == lay_out(weights, find_communities(weights, seed=3), seed=3)).all()


def test_a_power_law_is_recovered_and_told_from_a_lognormal():
    rng = np.random.default_rng(0)
    fit = fit_power_law(rng.zipf(2.3, 50_000))
    assert fit.alpha == approx(2.3, abs=0.03) and fit.favoured != "log-normal"
    assert fit_power_law(np.rint(rng.lognormal(2, 1, 200_000)).astype(int)).favoured == "log-normal"
    assert fit_power_law(np.full(1000, 3)) is None


@pytest.mark.parametrize("mean", [3, 10, 40])
def test_poisson_degrees_are_no_power_law(mean):
    assert fit_power_law(np.random.default_rng(0).poisson(mean, 20_000)).verdict == "ruled out"


def test_the_goodness_of_fit_passes_most_true_power_laws_and_no_exponential():
    rng = np.random.default_rng(0)
    verdicts = Counter(fit_power_law(rng.zipf(2.2, 3000), seed).verdict for seed in range(20))
    assert verdicts["plausible"] >= 15
    assert "plausible" not in {fit_power_law(rng.geometric(0.1, 5000), seed).verdict for seed in range(5)}


@given(graphs(25))
def test_weights_count_in_the_ranks(graph):
    graph = Graph(graph.matrix, np.random.default_rng(0).choice([0.5, 1, 7], graph.links))
    w = graph.weighted_matrix.toarray()
    assert ranks.pagerank(graph) == approx(oracle(graph).pagerank(weights=graph.weights.tolist()), abs=1e-9)
    if graph.links:
        hub, authority = ranks.hits(graph)
        assert authority == approx(w.T @ hub / (w.T @ hub).sum(), abs=1e-6)
        assert hub == approx(w @ authority / (w @ authority).sum(), abs=1e-6)


@given(graphs(25), st.booleans())
def test_a_citing_node_shares_its_say_among_its_pairs(graph, weighted):
    graph = Graph(graph.matrix, np.random.default_rng(0).choice([0.5, 1, 7], graph.links) if weighted else None)
    expected = np.zeros(graph.matrix.shape)
    for row in graph.weighted_matrix.toarray().astype(float):
        for a, b in combinations(cited := np.flatnonzero(row), 2):
            expected[a, b] += min(row[a], row[b]) / (len(cited) - 1)
    assert cocitation.strengths(graph, csr_array(expected)).toarray() == approx(expected)


def test_keywords_are_what_sets_a_group_apart():
    titles = ["The Physics lab | Uni", "Physics, 2027 | Uni", "ÉTUDES of the uni", "études | Uni", None]
    words = find_words(5, [(np.arange(5), pa.chunked_array([titles]))], lambda words: {"the", "of"})
    found = keywords(words, np.array([0, 0, 1, 1, -1])).to_pylist()
    assert [(row["keyword"], row["pages"]) for row in found if row["place"] == 1] == [("physics", 2), ("études", 2)]
    assert words.vocabulary.to_pylist() == ["lab", "physics", "uni", "études"]


def test_a_kernel_runs_where_its_code_cannot_be_cached():
    names = {}
    exec(compile("def twice(n): return 2 * n", "/nowhere/project.egg/kernels.py", "exec"), names)
    assert kernel(names["twice"])(21) == 42
