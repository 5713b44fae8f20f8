"""The region of each link. Where none was recorded, a link that most pages of a site hold is taken for a menu's."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from crawlproj.analysis.columns import Groups, among
from crawlproj.analysis.hosts import folders_of
from crawlproj.graph.adjacency import Flags, Ints
from crawlproj.parsing.mime import HTML_TYPES
from crawlproj.store.analysis.snapshots import Links, Snapshot
from crawlproj.store.encoding import EDGE_LIST, REGION_BITS, REGION_MARKS, TAG_BITS, TAG_NUMBERS

LEAST_PAGES = 8  # that hold a link, before it can be site-wide
LEAST_SHARE = 0.5  # of the pages of a host, or of one of its top folders
MAIN = REGION_MARKS["main"]


@dataclass(frozen=True)
class Regions:
    unrecorded: Flags  # for each URL: its links were stored without their regions
    site_wide: list[tuple[Ints, Ints]]  # each URL's part of its site, and the keys of the links that repeat in a part

    def of(self, links: Links) -> Ints:
        """Return each link's region, as one of REGION_MARKS."""
        regions = links.marks & REGION_BITS
        unknown = np.flatnonzero(regions == 0) if self.site_wide else np.empty(0, np.int64)
        for parts, repeated in self.site_wide:
            keys = _keys(parts[links.sources[unknown]], links.targets[unknown])
            regions[unknown[np.isin(keys, repeated)]] = REGION_MARKS["nav"]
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
    return Regions(unrecorded, [(parts, _repeated(snapshot, parts, unrecorded)) for parts in divisions])


def _repeated(snapshot: Snapshot, parts: Ints, unrecorded: Flags) -> Ints:
    sizes = np.bincount(parts[unrecorded])
    holders = csr_array((len(sizes), len(parts)), dtype=np.int32)
    for links in snapshot.links:
        kept = unrecorded[links.sources]
        ends = parts[links.sources[kept]], links.targets[kept]
        holders += csr_array((np.ones(len(ends[0]), np.int32), ends), shape=holders.shape)
    found = holders.tocoo()
    repeated = found.data >= np.maximum(LEAST_PAGES, LEAST_SHARE * sizes[found.row])
    return _keys(found.row[repeated], found.col[repeated])


def _keys(parts: Ints, targets: Ints) -> Ints:
    keys: Ints = parts.astype(np.int64) << 32 | targets
    return keys
