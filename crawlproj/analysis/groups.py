"""The tables of hosts and of communities, with the keywords that set each apart."""

from collections.abc import Callable, Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj.analysis.maps import Map
from crawlproj.analysis.webs import Web
from crawlproj.graph.adjacency import Floats, Ints, places_within
from crawlproj.graph.keywords import find_words, keywords

LABEL_WORDS = 3
MOST_TARGETS = 50  # an anchor text that leads to more pages, such as "next", describes none of them


def describe_groups(
    web: Web, drawn: Map, pagerank: Floats, before: Floats | None, stop_words: Callable[[list[str]], Collection[str]]
) -> dict[str, pa.Table]:
    """Return the tables hosts, host_links, communities and keywords. `before` is each node's earlier PageRank."""
    pages = web.pages
    # A page without a title is described by its path.
    paths = pc.replace_substring_regex(pages["url"], r"^[^/]*//[^/]*|\.\w+$|%..", " ")
    titles = np.arange(len(pages)), pc.coalesce(pages["title"], paths)
    words = find_words(len(pages), [titles, _descriptive(*web.anchors)], stop_words)
    named = pc.not_equal(web.hosts.names, "").to_numpy(zero_copy_only=False)
    of_hosts = keywords(words, np.where(named[web.hosts.of], web.hosts.of, -1))
    of_communities = keywords(words, drawn.communities[web.nodes.of])
    page_ranks = (pagerank / np.maximum(1, np.bincount(web.nodes.of)))[web.nodes.of]
    hosts, host_links = _hosts(web, page_ranks, of_hosts)
    both = [
        of_hosts.set_column(0, "host", web.hosts.names.take(of_hosts["group"])),
        of_communities.rename_columns({"group": "community"}),
    ]
    return {
        "hosts": hosts.filter(named).sort_by([("pagerank", "descending"), ("host", "ascending")]),
        "host_links": host_links.filter((pc.field("source") != "") & (pc.field("target") != "")),
        "communities": _communities(web, drawn, pagerank, before, of_communities),
        "keywords": pa.concat_tables(both, promote_options="default"),
    }


def _descriptive(targets: Ints, texts: pa.ChunkedArray) -> tuple[Ints, pa.ChunkedArray]:
    spread = pa.table({"text": texts, "page": targets}).group_by("text").aggregate([("page", "count_distinct")])
    vague = spread.filter(pc.field("page_count_distinct") > MOST_TARGETS)["text"].combine_chunks()
    kept = pc.invert(pc.is_in(texts, vague))
    return targets[kept.to_numpy().astype(bool)], texts.filter(kept)


def _listed(found: pa.Table, groups: int) -> pa.Array:
    """Return each group's keywords in one string, or null."""
    starts = np.searchsorted(found["group"].to_numpy(), np.arange(groups + 1)).astype(np.int32)
    joined = pc.binary_join(pa.ListArray.from_arrays(starts, found["keyword"].combine_chunks()), ", ")
    return pc.if_else(pc.equal(joined, ""), None, joined)


def _hosts(web: Web, page_ranks: Floats, found: pa.Table) -> tuple[pa.Table, pa.Table]:
    hosts, size = web.hosts, len(web.hosts.names)
    links = hosts.links(web.page_graph).tocoo()
    leaving = links.sum(axis=1)
    table = {
        "host": hosts.names,
        "pages": np.bincount(hosts.of, minlength=size),
        "links_within": np.bincount(hosts.of, web.page_graph.forward.degrees(), size).astype(np.int64) - leaving,
        "links_in": links.sum(axis=0),
        "links_out": leaving,
        "pagerank": np.bincount(hosts.of, page_ranks, size),
        "keywords": _listed(found, size),
    }
    pairs = {"source": hosts.names.take(links.row), "target": hosts.names.take(links.col), "count": links.data}
    return pa.table(table), pa.table(pairs)


def _communities(web: Web, drawn: Map, pagerank: Floats, before: Floats | None, found: pa.Table) -> pa.Table:
    members = np.flatnonzero(drawn.communities >= 0)
    of = drawn.communities[members]
    sizes = np.bincount(of)
    leaders = members[places_within(of, -drawn.centrality[members]) == 0]
    landmarks = web.nodes.names.take(leaders[np.argsort(drawn.communities[leaders])])
    table = {
        "community": np.arange(len(sizes)),
        "label": pc.coalesce(_listed(found.filter(pc.field("place") <= LABEL_WORDS), len(sizes)), landmarks),
        "nodes": sizes,
        "keywords": _listed(found, len(sizes)),
        "landmark": landmarks,
        "x": np.bincount(of, drawn.points.real[members]) / sizes,
        "y": np.bincount(of, drawn.points.imag[members]) / sizes,
        "pagerank": np.bincount(of, pagerank[members]),
    }
    if before is not None:
        table["pagerank_before"] = np.bincount(of, before[members])
        table["change"] = table["pagerank"] - table["pagerank_before"]
    return pa.table(table)
