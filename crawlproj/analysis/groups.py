"""The tables of hosts, communities and years, with the keywords that set each apart."""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj.analysis.cocitation import CocitationMap
from crawlproj.analysis.crawl_graph import CrawlGraph, between
from crawlproj.analysis.years import count_years
from crawlproj.graph.adjacency import Flags, Floats, Ints, Matrix, ranks_within
from crawlproj.graph.blocks import entries_of, row_blocks
from crawlproj.graph.disk import TableSpool, column_on_disk
from crawlproj.graph.keywords import find_words, keywords, listed_keywords

LABEL_WORDS = 3
MOST_TARGETS = 50  # an anchor text that leads to more pages, such as "next", describes none of them
LEAST_LANGUAGE_SHARE = 0.05  # of the pages, for a language's stop words to be left out
_URL_PARTS = r"https?://[^/\s]*|\.(?:s?html?|php|aspx?)\b"  # of an anchor that spells out its target


def describe_groups(
    crawl_graph: CrawlGraph,
    cocitation: CocitationMap,
    pagerank: Floats,
    before: Floats | None,
    stop_words: Callable[[list[str], list[str]], Collection[str]],
) -> dict[str, pa.Table]:
    """Return the tables hosts, host_links, communities, keywords and years. `before` has the earlier PageRanks."""
    pages = crawl_graph.pages
    # A page without a title that may be shown is described by its path.
    paths = pc.replace_substring_regex(pages["url"], r"^[^/]*//[^/]*|\.\w+$|%..", " ")
    shown = pc.if_else(pages["withheld"], paths, pages["title"])
    titles = np.arange(len(pages)), column_on_disk(pc.coalesce(shown, paths))
    del paths, shown
    words = find_words(len(pages), [titles, _descriptive(*crawl_graph.anchors)], partial(stop_words, _languages(pages)))
    named = pc.not_equal(crawl_graph.hosts.names, "").to_numpy(zero_copy_only=False)
    of_hosts = keywords(words, np.where(named[crawl_graph.hosts.of], crawl_graph.hosts.of, -1))
    of_communities = keywords(words, cocitation.communities[crawl_graph.nodes.of])
    page_ranks = (pagerank / np.maximum(1, np.bincount(crawl_graph.nodes.of)))[crawl_graph.nodes.of]
    links = between(crawl_graph.hosts, crawl_graph.page_graph).matrix
    hosts = _hosts(crawl_graph, links, page_ranks, of_hosts)
    both = [
        of_hosts.set_column(0, "host", crawl_graph.hosts.names.take(of_hosts["group"])),
        of_communities.rename_columns({"group": "community"}),
    ]
    return {
        "hosts": hosts.filter(named).sort_by([("pagerank", "descending"), ("host", "ascending")]),
        "host_links": _host_links(crawl_graph.hosts.names, links, named),
        "communities": _communities(crawl_graph, cocitation, pagerank, before, of_communities),
        "keywords": pa.concat_tables(both, promote_options="default"),
        "years": count_years(pages["year"], cocitation.communities[crawl_graph.nodes.of], words),
    }


def _descriptive(targets: Ints, texts: pa.ChunkedArray) -> tuple[Ints, pa.ChunkedArray]:
    spread = pa.table({"text": texts, "page": targets}).group_by("text").aggregate([("page", "count_distinct")])
    vague = spread.filter(pc.field("page_count_distinct") > MOST_TARGETS)["text"].combine_chunks()
    kept = pc.invert(pc.is_in(texts, vague))
    return targets[kept.to_numpy().astype(bool)], pc.replace_substring_regex(texts.filter(kept), _URL_PARTS, " ")


def _languages(pages: pa.Table) -> list[str]:
    counted = pc.value_counts(pc.replace_substring_regex(pages["language"].drop_null(), "-.*", "")).to_pylist()
    return [row["values"] for row in counted if row["counts"] >= LEAST_LANGUAGE_SHARE * len(pages)]


def _hosts(crawl_graph: CrawlGraph, links: Matrix, page_ranks: Floats, found: pa.Table) -> pa.Table:
    hosts, size = crawl_graph.hosts, len(crawl_graph.hosts.names)
    arriving, leaving = np.zeros((2, size), np.int64)
    for first, block in row_blocks(links):
        leaving[first : first + block.shape[0]] = block.sum(axis=1)
        arriving += block.sum(axis=0)
    table = {
        "host": hosts.names,
        "pages": np.bincount(hosts.of, minlength=size),
        "links_within": np.bincount(hosts.of, crawl_graph.page_graph.forward.degrees(), size).astype(np.int64)
        - leaving,
        "links_in": arriving,
        "links_out": leaving,
        "pagerank": np.bincount(hosts.of, page_ranks, size),
        "keywords": listed_keywords(found, size),
        "outside": np.bincount(hosts.of[~crawl_graph.cut.outside], minlength=size) == 0,
    }
    return pa.table(table)


def _host_links(names: pa.Array, links: Matrix, named: Flags) -> pa.Table:
    """There may be several times as many pairs of hosts as there are pages, so the table stays on disk."""
    spool = TableSpool(schema := pa.schema({"source": pa.string(), "target": pa.string(), "count": pa.int32()}))
    for sources, targets, counts in entries_of(links):
        block = pa.table([names.take(sources), names.take(targets), counts], schema=schema)
        spool.append(block.filter(named[sources] & named[targets]))
    return spool.table()


def _communities(
    crawl_graph: CrawlGraph, cocitation: CocitationMap, pagerank: Floats, before: Floats | None, found: pa.Table
) -> pa.Table:
    members = np.flatnonzero(cocitation.communities >= 0)
    of = cocitation.communities[members]
    sizes = np.bincount(of)
    most_central = members[ranks_within(of, -cocitation.centrality[members]) == 0]
    landmarks = crawl_graph.nodes.names.take(most_central[np.argsort(cocitation.communities[most_central])])
    table = {
        "community": np.arange(len(sizes)),
        "label": pc.coalesce(listed_keywords(found.filter(pc.field("place") <= LABEL_WORDS), len(sizes)), landmarks),
        "nodes": sizes,
        "keywords": listed_keywords(found, len(sizes)),
        "landmark": landmarks,
        "x": np.bincount(of, cocitation.points.real[members]) / sizes,
        "y": np.bincount(of, cocitation.points.imag[members]) / sizes,
        "pagerank": np.bincount(of, pagerank[members]),
    }
    if before is not None:
        table["pagerank_before"] = np.bincount(of, before[members])
        table["change"] = table["pagerank"] - table["pagerank_before"]
    return pa.table(table)
