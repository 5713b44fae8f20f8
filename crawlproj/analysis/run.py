"""Analyse a crawl, and store the results."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj import __version__
from crawlproj.analysis.cocitation import CocitationMap, map_cocitations
from crawlproj.analysis.crawl_graph import CrawlGraph, build_graph
from crawlproj.analysis.distributions import count_distributions
from crawlproj.analysis.filters import parse_condition
from crawlproj.analysis.groups import describe_groups
from crawlproj.analysis.memory import release_memory, releasing
from crawlproj.analysis.needs import Needs
from crawlproj.analysis.options import Options, flag
from crawlproj.analysis.rankings import influence, load_scores, node_scores, rank_nodes
from crawlproj.errors import UserError
from crawlproj.graph.components import BOW_TIE
from crawlproj.graph.disk import files_in
from crawlproj.graph.distances import Progress
from crawlproj.graph.jobs import Threads, run_on
from crawlproj.graph.ranks import pagerank
from crawlproj.graph.topology import Stage, measure_topology
from crawlproj.services.scratch import scratch_folder
from crawlproj.store.analysis import snapshots
from crawlproj.store.analysis.names import AnalysisKey
from crawlproj.store.analysis.results import save_analysis
from crawlproj.store.analysis.shared_arrays import drop_abandoned
from crawlproj.store.analysis.stop_words import stop_words
from crawlproj.store.analysis.values import read_values
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import ARCHIVES, EDGE_LIST

TOP = 10
_NOT_FOR_EDGE_LISTS = ("as_of", "since", "region", "skip_nofollow", "type", "where", "outside", "by_field")
RANKS = (
    "pagerank",
    "content_pagerank",
    "authority",
    "content_authority",
    "hub",
    "content_hub",
    "betweenness",
    "focused_pagerank",
    "double_focused_pagerank",
    "centrality",
)


def analyse(
    database: Database,
    crawl: Crawl,
    name: str,
    options: Options,
    stage: Stage,
    say: Callable[[str], None],
    scheduler: Any = None,
) -> dict[str, Any]:
    """Store the analysis under that name, and return the summary, which is what `analyze --json` prints."""
    options, folder = _with_defaults(database, crawl, options), scratch_folder()
    drop_abandoned(database)
    needs = Needs.of(*snapshots.snapshot_size(database, crawl, options.outside))
    needs.check(folder)
    with files_in(folder), run_on(Threads(needs.threads)), ExitStack() as stack:
        if scheduler is not None:
            from crawlproj.analysis.cluster import on_cluster  # only this imports Dask

            stack.enter_context(on_cluster(scheduler, database.url, needs))
        say(needs.describe(folder))
        return _analyse(database, crawl, name, options, releasing(stage))


def _analyse(database: Database, crawl: Crawl, name: str, options: Options, stage: Stage) -> dict[str, Any]:
    listed = load_scores(database, crawl, options.score) if options.score else None
    fields = {options.by_field, *(parse_condition(condition)[0] for condition in options.where)}
    read = partial(
        _read, database, crawl, options, {field: read_values(database, crawl, field) for field in fields if field}
    )
    earlier = _pageranks(read(options.since, stage("Reading the earlier graph"))[1]) if options.since else None
    read_at, crawl_graph = read(options.as_of, stage("Reading the graph"))
    names, graph = crawl_graph.nodes.names, crawl_graph.graph
    scores, scored = (
        node_scores(crawl_graph, listed, str(options.score)) if listed is not None and graph.size else (None, 0)
    )

    topology = measure_topology(graph, options.exact, options.seed, stage)
    columns, rank_facts = rank_nodes(crawl_graph, scores, options, stage)
    cocitation = map_cocitations(crawl_graph, options, stage)
    stage("Keywords")
    tables = {
        "ranks": _node_table(crawl_graph, columns | topology.columns, cocitation, options),
        "broken_links": crawl_graph.cut.broken,
        "copies": crawl_graph.cut.copies,
    }
    before = None
    if earlier is not None:
        tables["influence"] = influence(tables["ranks"].select(["url", "pagerank"]), earlier)
        before = earlier["pagerank"].take(pc.index_in(names, earlier["url"].combine_chunks())).fill_null(0).to_numpy()
    tables |= describe_groups(crawl_graph, cocitation, columns["pagerank"], before, partial(stop_words, database))
    tables["distributions"], statistics = count_distributions(crawl_graph, topology)

    def named(nodes: list[int]) -> Any:
        return names.take(pa.array(nodes, pa.int64())).to_pylist()

    summary = {
        "crawl": crawl.name,
        "analysis": name or None,
        "version": __version__,
        "analysed_at": read_at.isoformat(),
        "running": crawl.running,
        "edge_list": crawl.spider == EDGE_LIST,
        "archives": crawl.spider == ARCHIVES,
        "level": options.level,
        "weights": None if graph.weights is None else "counts" if crawl_graph.page_graph.weights is None else "listed",
        "crawled": crawl_graph.crawled,
        "cut": crawl_graph.facts,
        "options": {
            key: value.isoformat() if isinstance(value, datetime) else value for key, value in asdict(options).items()
        },
        **topology.measures,
        "diameter_path": named(topology.measures["diameter_path"]),
        "shortest_cycles": [named(cycle) for cycle in topology.measures["shortest_cycles"]],
        "pages": len(crawl_graph.pages) - crawl_graph.facts["outside"],
        "dated_pages": len(crawl_graph.pages) - crawl_graph.pages["year"].null_count,
        "hosts": len(tables["hosts"]),
        "redirects": crawl_graph.facts["redirects"],
        "broken_links": len(crawl_graph.cut.broken),
        "scored_pages": scored,
        **rank_facts,
        "distributions": statistics,
        "cocitation": cocitation.facts,
        "top": _highlights(tables),
    }
    stage("Storing the results")
    edges = graph.matrix, graph.weights if summary["weights"] == "listed" else None
    save_analysis(database, AnalysisKey(crawl.id, name), read_at, summary, tables, edges, cocitation.blocks)
    return summary


def _with_defaults(database: Database, crawl: Crawl, options: Options) -> Options:
    for name in _NOT_FOR_EDGE_LISTS:
        if crawl.spider == EDGE_LIST and getattr(options, name):
            raise UserError(
                f"{crawl.name!r} is an edge list, which has no dates, pages or regions: leave out {flag(name)}."
            )
    first = snapshots.before_first_revisit(database, crawl)
    since = options.since or (first if first and (not options.as_of or first < options.as_of) else None)
    judged = not options.as_of and snapshots.has_relevance(database, crawl)
    score = options.score or ("relevance" if judged else None)
    return replace(options, since=since, score=_absolute(score), groups=_absolute(options.groups))


def _absolute(name: str | None) -> str | None:
    """Let a report that renews the analysis find its files from any folder."""
    return str(path.absolute()) if name and (path := Path(name).expanduser()).is_file() else name


def _read(
    database: Database,
    crawl: Crawl,
    options: Options,
    values: Mapping[str, pa.Table],
    moment: datetime | None,
    progress: Progress,
) -> tuple[datetime, CrawlGraph]:
    snapshot = snapshots.read_snapshot(database, crawl, moment, progress, options.outside)
    release_memory()
    crawl_graph = build_graph(snapshot, options, values)
    return snapshot.read_at, crawl_graph


def _pageranks(crawl_graph: CrawlGraph) -> pa.Table:
    return pa.table({"url": crawl_graph.nodes.names, "pagerank": pagerank(crawl_graph.graph)})


def _node_table(
    crawl_graph: CrawlGraph, columns: dict[str, Any], cocitation: CocitationMap, options: Options
) -> pa.Table:
    unmapped = cocitation.communities < 0
    columns |= {
        "node": np.arange(crawl_graph.graph.size, dtype=np.int32),
        "url": crawl_graph.nodes.names,
        "pages": np.bincount(crawl_graph.nodes.of).astype(np.int32),
        "links_in": crawl_graph.graph.matrix.sum(axis=0) if options.level != "page" else columns["in_degree"],
        "outside": crawl_graph.outside,
        "bow_tie": pa.array(BOW_TIE).take(columns["bow_tie"]),
        "community": pa.array(cocitation.communities, mask=unmapped),
        "centrality": pa.array(cocitation.centrality, mask=unmapped),
        "x": cocitation.points.real.astype(np.float32),
        "y": cocitation.points.imag.astype(np.float32),
    }
    return pa.table(
        columns | ({name: crawl_graph.pages[name] for name in ("id", "title")} if options.level == "page" else {})
    )


def _highest(table: pa.Table, column: str, key: str = "url", sign: int = 1) -> Any:
    """Return the rows with the highest values above 0 or, with a sign of -1, the lowest below it."""
    rows = table.select([key, column]).filter(pc.field(column) * sign > 1e-9)
    order = [(column, "descending" if sign > 0 else "ascending"), (key, "ascending")]
    return rows.take(pc.select_k_unstable(rows, TOP, order)).to_pylist() if len(rows) else []


def _highlights(tables: dict[str, pa.Table]) -> dict[str, Any]:
    top = {rank: _highest(tables["ranks"], rank) for rank in RANKS if rank in tables["ranks"].column_names}
    top |= {name: tables[name].slice(0, TOP).to_pylist() for name in ("hosts", "communities", "broken_links")}
    top["outside"] = _highest(
        tables["ranks"].select(["url", "links_in"]).filter(tables["ranks"]["outside"]), "links_in"
    )
    top["years"] = tables["years"].filter(pc.field("community").is_null()).drop_columns("community").to_pylist()[-TOP:]
    if "influence" in tables:
        for word, sign in (("gained", 1), ("lost", -1)):
            top[word] = _highest(tables["influence"], "change", sign=sign)
            top[f"communities_{word}"] = _highest(tables["communities"], "change", "label", sign)
    return top
