"""The region of each link. Where none was recorded, a link that most pages of a site hold is taken for a menu's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crawlproj.analysis.columns import Groups, among
from crawlproj.analysis.hosts import folders_of
from crawlproj.graph.adjacency import Flags, Ints
from crawlproj.graph.blocks import Entries, entries_of, gather
from crawlproj.graph.disk import on_disk
from crawlproj.parsing.mime import HTML_TYPES
from crawlproj.store.analysis.snapshots import Links, Snapshot
from crawlproj.store.encoding import EDGE_LIST, REGION_BITS, REGION_MARKS, TAG_BITS, TAG_NUMBERS

LEAST_PAGES = 8  # that hold a link, before it can be site-wide
LEAST_SHARE = 0.5  # of the pages of a host, or of one of its top folders
MAIN = REGION_MARKS["main"]


@dataclass(frozen=True)
class Regions:
    unrecorded: Flags  # for each URL: its links were stored without their regions
    site_wide: list[tuple[Ints, Ints]]  # each URL's part of its site, and sorted keys of the links that repeat in one

    def of(self, links: Links) -> Ints:
        """Return each link's region, as one of REGION_MARKS."""
        regions = links.marks & REGION_BITS
        unknown = np.flatnonzero(regions == 0) if self.site_wide else np.empty(0, np.int64)
        for parts, repeated in self.site_wide:
            if len(repeated):
                keys = _keys(parts[links.sources[unknown]], links.targets[unknown])
                found = repeated[np.minimum(np.searchsorted(repeated, keys), len(repeated) - 1)] == keys
                regions[unknown[found]] = REGION_MARKS["nav"]
        regions[regions == 0] = MAIN
        return regions


def find_regions(snapshot: Snapshot, hosts: Groups) -> Regions:
    unrecorded = np.zeros(len(snapshot.pages), np.bool_)
    if snapshot.crawl.spider != EDGE_LIST:
        for links in snapshot.links:
            anchors = links.marks & (REGION_BITS | TAG_BITS) == TAG_NUMBERS["a"]
            unrecorded[links.sources[anchors]] = True
    unrecorded &= among(snapshot.pages["mime"], *HTML_TYPES)
    if not unrecorded.any():
        return Regions(unrecorded, [])
    divisions = hosts.of, Groups.by_name(folders_of(snapshot.pages["url"], hosts, 1)).of
    cited = np.zeros(len(unrecorded), np.int32)
    for links in snapshot.links:
        np.add.at(cited, links.targets, np.int32(1))
    return Regions(unrecorded, [(on_disk(parts), _repeated(snapshot, parts, unrecorded, cited)) for parts in divisions])


def _repeated(snapshot: Snapshot, parts: Ints, unrecorded: Flags, cited: Ints) -> Ints:
    least = np.maximum(LEAST_PAGES, LEAST_SHARE * np.bincount(parts[unrecorded], minlength=parts.max() + 1))

    def candidates() -> Iterator[Entries]:
        for links in snapshot.links:
            holders = parts[links.sources]
            kept = np.flatnonzero(unrecorded[links.sources] & (cited[links.targets] >= least[holders]))
            yield Entries(holders[kept], links.targets[kept])

    found = entries_of(gather(candidates(), (len(least), len(parts)), np.int32))
    return np.concatenate([_keys(rows, targets)[counts >= least[rows]] for rows, targets, counts in found])


def _keys(parts: Ints, targets: Ints) -> Ints:
    keys: Ints = parts.astype(np.int64) << 32 | targets
    return keys
