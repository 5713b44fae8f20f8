"""From a snapshot to the graph that is analysed: redirects collapsed, assets left out, pages grouped if asked."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj.errors import UserError
from crawlproj.graph.adjacency import Flags, Graph, Ints, Matrix, link_matrix
from crawlproj.parsing.domains import registered_domain
from crawlproj.store.analysis.snapshots import Snapshot
from crawlproj.store.encoding import ASSET, TAG_BITS, TAG_NUMBERS

# A URL's host or, in an edge list, a label that begins with a host's name.
_HOST = r"(?i)^(?:[a-z][a-z0-9+.-]*://(?:[^/?#]*@)?(?P<url>\[[^\]]*\]|[^/?#:]*)|(?P<bare>(?:[\pL\pN-]+\.)+\pL{2,})(?:[:/?#]|$))"


@dataclass(frozen=True)
class Groups:
    names: pa.Array  # in alphabetical order; "" holds the labels that name no host
    of: Ints  # each member's group

    @classmethod
    def by_name(cls, names: pa.Array | pa.ChunkedArray) -> Groups:
        distinct = pc.unique(names).sort()
        return cls(distinct, pc.index_in(names, distinct).to_numpy())

    def links(self, graph: Graph) -> Matrix:
        """Return how many of the members' links lead from each group to each other one."""
        sources, targets = np.repeat(self.of, graph.forward.degrees()), self.of[graph.forward.nodes]
        crossing = sources != targets
        return link_matrix(len(self.names), sources[crossing], targets[crossing], np.int32)


@dataclass(frozen=True)
class CrawlGraph:
    pages: pa.Table  # a row for each node of `page_graph`
    page_graph: Graph
    hosts: Groups
    nodes: Groups  # the pages, by the node of `graph` that each belongs to
    graph: Graph  # of pages, hosts or domains
    anchors: tuple[Ints, pa.ChunkedArray]  # pages, and anchors of links to them
    broken: pa.Table
    statuses: pa.ChunkedArray  # of all that was requested, redirects included
    redirects: int


def build_graph(snapshot: Snapshot, by: str) -> CrawlGraph:
    pages, sources, targets = snapshot.pages, snapshot.sources, snapshot.targets
    status = pages["status"].fill_null(0).to_numpy()
    hops = snapshot.marks & TAG_BITS == TAG_NUMBERS["redirect"]
    ends = np.arange(len(pages), dtype=np.int32)
    ends[sources[hops]] = targets[hops]
    moved = (status >= 300) & (status < 400) | (ends != np.arange(len(pages)))
    ends, looping = _follow(ends)

    assets = snapshot.marks & ASSET > 0
    is_asset = np.zeros(len(pages), np.bool_)
    is_asset[ends[targets[assets]]] = True
    if is_asset.any():
        is_asset[ends[targets[~assets & ~hops]]] = False
        is_asset &= pages["depth"].fill_null(1).to_numpy() > 0
    is_node = ~(moved | is_asset | pc.equal(pages["mime"].fill_null(""), "text/css").to_numpy())
    numbers = np.where(is_node, np.cumsum(is_node, dtype=np.int32) - 1, np.int32(-1))
    final_nodes = numbers[ends]
    kept = ~assets & is_node[sources] & is_node[ends][targets]
    graph = Graph.from_links(int(is_node.sum()), numbers[sources[kept]], final_nodes[targets[kept]])

    anchored = final_nodes[snapshot.anchors["target"].to_numpy()]
    anchors = anchored[anchored >= 0], snapshot.anchors["anchor"].filter(anchored >= 0)
    broken = _broken_links(snapshot, ends, looping, moved)
    pages = pages if is_node.all() else pages.filter(is_node)
    hosts = _hosts(pages["url"])
    nodes = Groups(pages["url"], np.arange(len(pages))) if by == "page" else _grouped(pages["url"], hosts, by)
    top = graph if by == "page" else Graph(nodes.links(graph))
    return CrawlGraph(pages, graph, hosts, nodes, top, anchors, broken, snapshot.pages["status"], int(moved.sum()))


def _follow(steps: Ints) -> tuple[Ints, Flags]:
    """Return where each chain of redirects ends, by doubling the step, and whether it runs into a loop."""
    ends = steps
    for _ in range(len(steps).bit_length()):
        ends = ends[ends]
    return ends, steps[ends] != ends


def _broken_links(snapshot: Snapshot, ends: Ints, looping: Flags, moved: Flags) -> pa.Table:
    """Return the links that lead, through any redirects, to an error. The status and error are the last page's."""
    pages, links = snapshot.pages, snapshot.suspects
    statuses = pages["status"].fill_null(0).to_numpy()
    # A page that was served, but was past one of our own limits, is not broken.
    failed = (statuses >= 400) | (pages["error"].is_valid().to_numpy() & (statuses // 100 != 2))
    links = links.filter((failed[ends] | looping)[links["target"].to_numpy()] & ~moved[links["source"].to_numpy()])
    links = links.sort_by([("target", "ascending"), ("source", "ascending")])
    targets = links["target"].to_numpy()
    return pa.table(
        {
            "source": pages["url"].take(links["source"]),
            "target": pages["url"].take(targets),
            "anchor": links["anchor"],
            "status": pages["status"].take(ends[targets]),
            "error": pc.if_else(looping[targets], "redirect loop", pages["error"].take(ends[targets])),
        }
    )


def _hosts(urls: pa.ChunkedArray) -> Groups:
    starts = Groups.by_name(pc.replace_substring_regex(urls, r"(?s)^([^/]*//[^/]*/).*", r"\1"))
    found = pc.extract_regex(starts.names, _HOST)
    names = pc.binary_join_element_wise(pc.struct_field(found, "url"), pc.struct_field(found, "bare"), "")
    hosts = Groups.by_name(pc.utf8_trim(pc.utf8_lower(names.fill_null("")), "[]."))
    return Groups(hosts.names, hosts.of[starts.of])


def _grouped(urls: pa.ChunkedArray, hosts: Groups, by: str) -> Groups:
    """Group the pages by host or domain. A label that names no host stays a node of its own."""
    names = hosts.names.to_pylist()
    if names == [""]:
        raise UserError(f"No node is a URL, so none has a {by}: leave out --by.")
    if by == "domain":
        names = [name and (registered_domain(name) or name) for name in names]
    return Groups.by_name(pc.coalesce(pa.array([name or None for name in names], pa.string()).take(hosts.of), urls))
