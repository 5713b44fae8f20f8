"""The shape of a graph: degrees, components, cycles, clustering and distances, under the names that users see."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from crawlproj.graph.adjacency import Graph, Ints, by_size
from crawlproj.graph.components import BOW_TIE, bow_tie, strong_components, weak_components
from crawlproj.graph.cycles import BUDGET, shortest_cycles
from crawlproj.graph.diameter import Diameter, find_diameter, longest_path_from
from crawlproj.graph.disk import on_disk
from crawlproj.graph.distances import Distances, Progress, measure_distances
from crawlproj.graph.jobs import spread_whole
from crawlproj.graph.powerlaw import fit_power_law
from crawlproj.graph.triangles import Triangles, count_triangles

type Stage = Callable[[str], Progress]  # announces a stage of the work, and returns where to report the share done


@dataclass(frozen=True)
class Topology:
    measures: dict[str, Any]  # `diameter_path` and `shortest_cycles` hold node numbers
    columns: dict[str, Ints]  # a value for each node; `bow_tie` indexes BOW_TIE
    distances: Distances


def measure_topology(
    graph: Graph, exact: bool = False, seed: int = 0, stage: Stage = lambda _: lambda _: None
) -> Topology:
    stage("Components")
    degrees = {"in_degree": graph.backward.degrees(), "out_degree": graph.forward.degrees()}
    strong, weak = strong_components(graph), by_size(weak_components(graph.forward))
    parts = bow_tie(graph, strong, weak)
    measures: dict[str, Any] = {"nodes": graph.size, "edges": graph.links}
    measures["mean_degree"] = graph.links / max(1, graph.size)
    fits = spread_whole(partial(fit_power_law, values, seed) for values in degrees.values())
    for (name, values), fit in zip(degrees.items(), fits, strict=True):
        measures |= {f"max_{name}": int(values.max(initial=0)), f"{name}_fit": fit and asdict(fit)}
    measures |= {
        "strong_components": len(np.bincount(strong)),
        "weak_components": len(np.bincount(weak)),
        "largest_weak_component": int((weak == 0).sum()),
        **dict(zip(BOW_TIE, np.bincount(parts, minlength=len(BOW_TIE)).tolist(), strict=True)),
    }
    stage("Triangles and cycles")
    triangles = count_triangles(graph)
    measures |= _cycle_measures(graph, strong, triangles, exact)
    columns = degrees | {"strong_component": by_size(strong), "weak_component": weak, "bow_tie": parts}
    columns = {name: on_disk(values) for name, values in (columns | {"clustering": triangles.clustering}).items()}
    del degrees, weak, triangles
    distances = measure_distances(graph, exact, seed, stage("Distances"))
    stage("Diameter")
    measures |= _distance_measures(graph, distances, _diameter(graph, strong, distances))
    return Topology(measures, columns, distances)


def _cycle_measures(graph: Graph, strong: Ints, triangles: Triangles, exact: bool) -> dict[str, Any]:
    reciprocated, sizes = 2 * graph.links - int(triangles.neighbours.sum()), np.bincount(strong)
    known = 2 if reciprocated else 3 if triangles.directed else None
    cycles = shortest_cycles(graph, strong, known, np.inf if exact else BUDGET)
    return {
        "reciprocity": reciprocated / max(1, graph.links),
        "directed_triangles": triangles.directed,
        "nodes_on_cycles": int(sizes[sizes > 1].sum()),
        "shortest_cycles": cycles.examples,
        "shortest_cycles_exact": cycles.exact,
        "triangles": triangles.total,
        "transitivity": triangles.transitivity,
        "mean_clustering": float(triangles.clustering.sum()) / max(1, graph.size),
    }


def _diameter(graph: Graph, strong: Ints, distances: Distances) -> Diameter:
    path = longest_path_from(graph, distances.eccentric)
    if distances.exact:
        return Diameter(path, max(0, len(path) - 1))
    bounded = find_diameter(graph, strong)
    return Diameter(max(bounded.path, path, key=len), bounded.at_most)


def _distance_measures(graph: Graph, distances: Distances, diameter: Diameter) -> dict[str, Any]:
    possible = max(1, graph.size * (graph.size - 1))
    intervals = {}
    if not distances.exact:
        intervals = {
            "reachable_share": [min(1.0, pairs / possible) for pairs in distances.intervals["pairs"]],
            "mean_distance": list(distances.intervals["mean"]),
            "effective_diameter": list(distances.intervals["effective_diameter"]),
        }
    return {
        "reachable_pairs": round(distances.pairs),
        "reachable_share": distances.pairs / possible,
        "mean_distance": distances.mean,
        "effective_diameter": distances.effective_diameter,
        "distances_exact": distances.exact,
        "distance_sources": distances.sources,
        "intervals": intervals,
        "diameter": diameter.length,
        "diameter_at_most": diameter.at_most,
        "diameter_exact": diameter.length == diameter.at_most,
        "diameter_path": diameter.path,
    }
