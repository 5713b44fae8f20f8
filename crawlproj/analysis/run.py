"""Analyse a crawl, and store the results."""

from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj import __version__
from crawlproj.analysis.cocitation import CocitationMap, map_cocitations
from crawlproj.analysis.crawl_graph import CrawlGraph, build_graph
from crawlproj.analysis.distributions import count_distributions
from crawlproj.analysis.groups import describe_groups
from crawlproj.analysis.options import Options
from crawlproj.analysis.rankings import influence, load_scores, node_scores, rank_nodes
from crawlproj.errors import UserError
from crawlproj.graph.components import BOW_TIE
from crawlproj.graph.distances import Progress
from crawlproj.graph.ranks import pagerank
from crawlproj.graph.topology import Stage, measure_topology
from crawlproj.store.analysis import snapshots
from crawlproj.store.analysis.results import save_analysis
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import EDGE_LIST

TOP = 10
RANKS = ("pagerank", "authority", "hub", "betweenness", "focused_pagerank", "double_focused_pagerank", "centrality")


def analyse(database: Database, crawl: Crawl, options: Options, stage: Stage) -> dict[str, Any]:
    """Return the summary, which is what `analyze --json` prints."""
    options = _with_defaults(database, crawl, options)
    listed = load_scores(database, crawl, options.score) if options.score else None
    earlier = _earlier_ranks(database, crawl, options, stage) if options.since else None
    read_at, crawl_graph = _read(database, crawl, options.as_of, options.by, stage("Reading the graph"))
    names, graph = crawl_graph.nodes.names, crawl_graph.graph
    scores, scored = (
        node_scores(crawl_graph, listed, str(options.score)) if listed is not None and graph.size else (None, 0)
    )

    topology = measure_topology(graph, options.exact, options.seed, stage)
    columns, rank_facts = rank_nodes(graph, scores, options, stage)
    cocitation = map_cocitations(crawl_graph, options, stage)
    stage("Keywords")
    tables = {
        "ranks": _node_table(crawl_graph, columns | topology.columns, cocitation, options),
        "broken_links": crawl_graph.broken,
    }
    before = None
    if earlier is not None:
        tables["influence"] = influence(tables["ranks"].select(["url", "pagerank"]), earlier)
        before = earlier["pagerank"].take(pc.index_in(names, earlier["url"].combine_chunks())).fill_null(0).to_numpy()
    tables |= describe_groups(
        crawl_graph, cocitation, columns["pagerank"], before, partial(snapshots.stop_words, database)
    )
    tables["distributions"], statistics = count_distributions(crawl_graph, topology)

    def named(nodes: list[int]) -> Any:
        return names.take(pa.array(nodes, pa.int64())).to_pylist()

    summary = {
        "crawl": crawl.name,
        "version": __version__,
        "analysed_at": read_at.isoformat(),
        "running": crawl.running,
        "edge_list": crawl.spider == EDGE_LIST,
        "options": {
            key: value.isoformat() if isinstance(value, datetime) else value for key, value in asdict(options).items()
        },
        **topology.measures,
        "diameter_path": named(topology.measures["diameter_path"]),
        "shortest_cycles": [named(cycle) for cycle in topology.measures["shortest_cycles"]],
        "pages": len(crawl_graph.pages),
        "hosts": len(tables["hosts"]),
        "redirects": crawl_graph.redirects,
        "broken_links": len(crawl_graph.broken),
        "scored_pages": scored,
        **rank_facts,
        "distributions": statistics,
        "cocitation": cocitation.facts,
        "top": _highlights(tables),
    }
    stage("Storing the results")
    save_analysis(
        database, crawl, read_at, summary, tables, {"edges": [(0, graph.matrix)], "cocitations": cocitation.blocks}
    )
    return summary


def _with_defaults(database: Database, crawl: Crawl, options: Options) -> Options:
    if crawl.spider == EDGE_LIST and (options.as_of or options.since):
        raise UserError(f"{crawl.name!r} is an edge list, which has no dates: leave out --as-of and --since.")
    first = snapshots.before_first_change(database, crawl)
    since = options.since or (first if first and (not options.as_of or first < options.as_of) else None)
    judged = not options.as_of and snapshots.has_relevance(database, crawl)
    return replace(options, since=since, score=options.score or ("relevance" if judged else None))


def _read(
    database: Database, crawl: Crawl, moment: datetime | None, by: str, progress: Progress
) -> tuple[datetime, CrawlGraph]:
    snapshot = snapshots.read_snapshot(database, crawl, moment, progress)
    pa.default_memory_pool().release_unused()  # Arrow keeps what it frees, where numpy cannot use it
    crawl_graph = build_graph(snapshot, by)
    pa.default_memory_pool().release_unused()
    return snapshot.read_at, crawl_graph


def _earlier_ranks(database: Database, crawl: Crawl, options: Options, stage: Stage) -> pa.Table:
    _, crawl_graph = _read(database, crawl, options.since, options.by, stage("Reading the earlier graph"))
    return pa.table({"url": crawl_graph.nodes.names, "pagerank": pagerank(crawl_graph.graph)})


def _node_table(
    crawl_graph: CrawlGraph, columns: dict[str, Any], cocitation: CocitationMap, options: Options
) -> pa.Table:
    unmapped = cocitation.communities < 0
    columns |= {
        "node": np.arange(crawl_graph.graph.size, dtype=np.int32),
        "url": crawl_graph.nodes.names,
        "pages": np.bincount(crawl_graph.nodes.of).astype(np.int32),
        "bow_tie": pa.array(BOW_TIE).take(columns["bow_tie"]),
        "community": pa.array(cocitation.communities, mask=unmapped),
        "centrality": pa.array(cocitation.centrality, mask=unmapped),
        "x": cocitation.points.real.astype(np.float32),
        "y": cocitation.points.imag.astype(np.float32),
    }
    return pa.table(
        columns | ({name: crawl_graph.pages[name] for name in ("id", "title")} if options.by == "page" else {})
    )


def _highest(table: pa.Table, column: str, key: str = "url", sign: int = 1) -> Any:
    """Return the rows with the highest values above 0 or, with a sign of -1, the lowest below it."""
    rows = table.select([key, column]).filter(pc.field(column) * sign > 1e-9)
    order = [(column, "descending" if sign > 0 else "ascending"), (key, "ascending")]
    return rows.take(pc.select_k_unstable(rows, TOP, order)).to_pylist() if len(rows) else []


def _highlights(tables: dict[str, pa.Table]) -> dict[str, Any]:
    top = {rank: _highest(tables["ranks"], rank) for rank in RANKS if rank in tables["ranks"].column_names}
    top |= {name: tables[name].slice(0, TOP).to_pylist() for name in ("hosts", "communities", "broken_links")}
    if "influence" in tables:
        for word, sign in (("gained", 1), ("lost", -1)):
            top[word] = _highest(tables["influence"], "change", sign=sign)
            top[f"communities_{word}"] = _highest(tables["communities"], "change", "label", sign)
    return top
