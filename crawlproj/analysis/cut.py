"""The cut: which URLs are nodes, and which links count.

It is a few values for each URL, which are applied to the links a block at a time.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from crawlproj.analysis.columns import Groups, among
from crawlproj.analysis.copies import Copies, find_copies
from crawlproj.analysis.filters import passing
from crawlproj.analysis.hosts import holds_urls, hosts_of
from crawlproj.analysis.options import Options
from crawlproj.analysis.regions import Regions, find_regions
from crawlproj.analysis.url_kinds import UrlKind, broken_links, classify_urls, for_readers
from crawlproj.graph.adjacency import Flags, Ints
from crawlproj.graph.disk import on_disk, taken
from crawlproj.items import CHECKED
from crawlproj.store.analysis.snapshots import Links, Snapshot
from crawlproj.store.encoding import ASSET, EDGE_LIST, NOFOLLOW, REGION_MARKS

_LEFT_OUT = {"redirects": UrlKind.REDIRECT, "errors": UrlKind.ERROR, "soft_404s": UrlKind.SOFT_404}
_LEFT_OUT |= {"walls": UrlKind.WALL, "files": UrlKind.FILE}


@dataclass(frozen=True)
class LinkFilter:
    options: Options
    regions: Regions
    as_source: Ints  # for each URL, the page that its links count for, or -1
    as_target: Ints  # the page that links to it count for, or -1

    def apply(self, links: Links, dropped: Counter[str]) -> Links:
        """Return the links that count, between page numbers and with their regions for marks. Tally the others."""
        sources, targets = self.as_source[links.sources], self.as_target[links.targets]
        kept, regions = np.ones(len(sources), np.bool_), self.regions.of(links)
        tests = {"source": sources >= 0, "target": targets >= 0, "self": sources != targets}
        tests["hidden"] = links.marks & ASSET == 0 if self.options.raw else for_readers(links.marks)
        if self.options.region:
            tests["region"] = np.isin(regions, [REGION_MARKS[region] for region in self.options.region])
        if self.options.skip_nofollow:
            tests["nofollow"] = links.marks & NOFOLLOW == 0
        for reason, passed in tests.items():
            dropped[reason] += int((kept & ~passed).sum())
            kept &= passed
        return Links(sources, targets, regions, links.weights).keeping(kept)


@dataclass(frozen=True)
class Cut:
    pages: pa.Table  # the rows of the snapshot that are nodes
    outside: Flags  # for each of them
    hosts: Groups  # of those pages
    are_urls: bool  # false for an edge list of other labels
    links: LinkFilter
    broken: pa.Table
    copies: pa.Table
    facts: dict[str, Any]  # how many URLs were merged and left out


def make_cut(snapshot: Snapshot, options: Options, values: Mapping[str, pa.Table]) -> Cut:
    """`values` has those of each field that the options name."""
    pages, listed = snapshot.pages, snapshot.crawl.spider == EDGE_LIST
    are_urls = not listed or holds_urls(pages["url"])
    hosts = hosts_of(pages["url"], bare_names=listed and are_urls)
    kinds = classify_urls(snapshot, hosts, options.raw)
    copies = Copies.none(hosts) if listed or options.raw else find_copies(pages, kinds, hosts)
    originals, crawled = copies.originals, kinds.of == UrlKind.PAGE
    is_original, outside = originals == np.arange(len(pages)), (kinds.of == UrlKind.OUTSIDE) & options.outside
    is_node = is_original & (crawled | outside) & passing(pages, outside, options, values)
    regions = find_regions(snapshot, hosts)

    def link_filter() -> LinkFilter:
        numbers = np.where(is_node, np.cumsum(is_node, dtype=np.int32) - 1, np.int32(-1))[originals]
        return LinkFilter(options, regions, on_disk(numbers), on_disk(numbers[kinds.ends]))

    if outside.any():
        is_node[is_node] = _cited(snapshot, link_filter()) | crawled[is_node]
    merged = crawled & ~is_original
    facts = {name: int((kinds.of == kind).sum()) for name, kind in _LEFT_OUT.items()} | {
        "checked": int((among(pages["role"], CHECKED) & np.isin(kinds.of, (UrlKind.OUTSIDE, UrlKind.UNREAD))).sum()),
        "canonical_copies": int((merged & copies.declared).sum()),
        "twin_copies": int((merged & ~copies.declared).sum()),
        "disbelieved_canonicals": copies.disbelieved,
        "twin_hosts": len(np.unique(hosts.of[crawled])) - len(np.unique(copies.hosts.of[crawled])),
        "filtered": int((crawled & is_original & ~is_node).sum()),
        "outside": int((is_node & outside).sum()),
        "outside_hosts": len(np.setdiff1d(copies.hosts.of[is_node & outside], copies.hosts.of[is_node & crawled])),
        "pages_without_regions": int((regions.unrecorded & is_node).sum()),
    }
    table = {"url": pages["url"].filter(merged), "original": pages["url"].take(originals[merged])}
    table["reason"] = pa.array(["twin", "canonical"]).take(copies.declared[merged].astype(np.int8))
    return Cut(
        pages if is_node.all() else taken(pages, np.flatnonzero(is_node)),
        outside[is_node],
        copies.hosts.keeping(is_node),
        are_urls,
        link_filter(),
        broken_links(snapshot, kinds, np.where(is_node[originals], originals, -1)),
        pa.table(table),
        facts,
    )


def _cited(snapshot: Snapshot, link_filter: LinkFilter) -> Flags:
    cited = np.zeros(link_filter.as_source.max(initial=-1) + 1, np.bool_)
    for links in snapshot.links:
        cited[link_filter.apply(links, Counter()).targets] = True
    return cited
