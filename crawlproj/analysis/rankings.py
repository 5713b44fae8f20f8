"""Every rank of each node, and what each gained or lost since an earlier time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj.analysis.crawl_graph import CrawlGraph
from crawlproj.analysis.options import Options
from crawlproj.errors import UserError
from crawlproj.formats.numbers import read_amount
from crawlproj.formats.scores import read_score_file
from crawlproj.graph import ranks
from crawlproj.graph.adjacency import Floats
from crawlproj.graph.betweenness import betweenness
from crawlproj.graph.disk import on_disk
from crawlproj.graph.jobs import spread_whole
from crawlproj.graph.topology import Stage
from crawlproj.store.analysis.values import read_values
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database

_FILE_ENDINGS = (".csv", ".tsv", ".txt", ".gz")


def load_scores(database: Database, crawl: Crawl, score: str) -> pa.Table:
    """Return the columns url and score, from a file, a field or a column of `pages`."""
    if (path := Path(score).expanduser()).is_file() or path.suffix.lower() in _FILE_ENDINGS or path.name != score:
        return read_score_file(path)
    values = read_values(database, crawl, score)
    distinct, numbers = pc.unique(values["value"]), []
    for text in distinct.to_pylist():
        try:
            numbers.append(read_amount(text))
        except ValueError as error:
            url = values["url"][pc.index(values["value"], text).as_py()]
            raise UserError(f"The {score} of {url} is {text[:30]!r}, which {error}.") from None
    scores = pa.array(numbers, pa.float64()).take(pc.index_in(values["value"], distinct))
    return pa.table({"url": values["url"], "score": scores})


def node_scores(crawl_graph: CrawlGraph, scores: pa.Table, name: str) -> tuple[Floats, int]:
    """Return each node's score, and how many pages have one. A group's is its scored pages' mean; none counts as 0."""
    rows = pc.index_in(crawl_graph.pages["url"], scores["url"].combine_chunks())
    values, nodes = scores["score"].take(rows.drop_null()).to_numpy(), crawl_graph.nodes.of[rows.is_valid().to_numpy()]
    if not values.any():
        raise UserError(f"The score {name} is above 0 for no page of the graph: check its URLs, or choose another.")
    size = crawl_graph.graph.size
    return np.bincount(nodes, values, size) / np.maximum(1, np.bincount(nodes, minlength=size)), len(values)


def rank_nodes(
    crawl_graph: CrawlGraph, scores: Floats | None, options: Options, stage: Stage
) -> tuple[dict[str, Floats], dict[str, Any]]:
    """Return the columns of `ranks`, and facts for the summary."""
    stage("PageRank and HITS")
    graph, content = crawl_graph.graph, crawl_graph.content
    measures: dict[tuple[str, ...], Callable[[], Any]] = {}
    for prefix, links in {"": graph, **({} if content is graph else {"content_": content})}.items():
        measures[f"{prefix}pagerank",] = partial(ranks.pagerank, links)
        measures[f"{prefix}hub", f"{prefix}authority"] = partial(ranks.hits, links)
    measures["surfer_hub", "surfer_authority"] = partial(ranks.pagerank_hits, graph)
    if scores is not None:
        measures["focused_pagerank",] = partial(ranks.focused_pagerank, graph, scores)
        measures["double_focused_pagerank",] = partial(ranks.double_focused_pagerank, graph, scores)
    columns = {} if scores is None else {"score": scores}
    for names, found in zip(measures, spread_whole(measures.values()), strict=True):
        columns |= zip(names, map(on_disk, found if len(names) > 1 else [found]), strict=True)
    columns = {f"content_{name}": columns[name] for name in ("pagerank", "hub", "authority")} | columns
    values, sources, exact = betweenness(graph, options.samples, options.seed, stage("Betweenness"))
    columns["betweenness"] = on_disk(values)
    return columns, {"betweenness_sources": sources, "betweenness_exact": exact}


def influence(now: pa.Table, before: pa.Table) -> pa.Table:
    """Join two tables of url and pagerank. A node that one of them lacks has null there, which counts as 0."""
    both = now.join(before.rename_columns(["url", "pagerank_before"]), "url", join_type="full outer")
    change = pc.subtract(both["pagerank"].fill_null(0), both["pagerank_before"].fill_null(0))
    return both.append_column("change", change).sort_by([("change", "descending"), ("url", "ascending")])
