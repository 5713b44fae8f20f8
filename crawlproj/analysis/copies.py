"""Pages that are copies of one another, and hosts that are one host with and without `www.`.

Two pages are copies if one believably names the other as canonical, or if they are twins: their URLs differ only in
the scheme, `www.` or a file such as index.html, and their content is the same.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse.csgraph import connected_components

from crawlproj.analysis.canonicals import Claims, find_claims
from crawlproj.analysis.columns import Groups, among, codes, flags
from crawlproj.analysis.url_kinds import UrlKind, UrlKinds
from crawlproj.graph.adjacency import Flags, Ints, link_matrix
from crawlproj.items import ORPHAN_DEPTH
from crawlproj.parsing.mime import HTML_TYPES
from crawlproj.parsing.twins import TWIN_PARTS


@dataclass(frozen=True)
class Copies:
    originals: Ints  # for each URL, the one that stands for it: mostly itself
    declared: Flags  # it is a copy by its own canonical
    disbelieved: int  # canonicals that name another page, to no effect
    hosts: Groups  # with twin hosts as one

    @classmethod
    def none(cls, hosts: Groups) -> Copies:
        return cls(np.arange(len(hosts.of), dtype=np.int32), np.zeros(len(hosts.of), np.bool_), 0, hosts)


def find_copies(pages: pa.Table, kinds: UrlKinds, hosts: Groups) -> Copies:
    names = codes(pc.replace_substring_regex(pages["url"], TWIN_PARTS, ""))
    is_node = (kinds.of == UrlKind.PAGE) | (kinds.of == UrlKind.OUTSIDE)
    twins = np.flatnonzero(is_node & (np.bincount(names[is_node], minlength=len(names))[names] > 1))
    claims = find_claims(pages, kinds.of == UrlKind.PAGE, kinds.ends)
    pairs = [(claims.copies[claims.believed], claims.originals[claims.believed])]
    pairs += [(twins, twins[same]) for same in _same_content(pages.take(twins), names[twins], kinds.of[twins])]
    ones, others = map(np.concatenate, zip(*pairs, strict=True))
    sets = connected_components(link_matrix(len(pages), ones, others), directed=False)[1]

    host_ranks = _host_ranks(pages, hosts, is_node)
    members = np.flatnonzero(np.bincount(sets)[sets] > 1)
    members = members[_best_first(pages.take(members), members, claims, host_ranks[hosts.of[members]])]
    originals = np.arange(len(pages), dtype=np.int32)
    originals[members] = members[_first_alike(sets[members])]
    declared = np.isin(np.arange(len(pages)), claims.copies[claims.believed])
    disbelieved = int((originals[claims.copies] != originals[claims.originals]).sum())
    return Copies(originals, declared, disbelieved, _twin_hosts(hosts, host_ranks, kinds, names, twins, originals))


def _first_alike(*keys: Ints) -> Ints:
    """Return, for each item, the first that has the same keys."""
    _, firsts, groups = np.unique(np.column_stack(keys), axis=0, return_index=True, return_inverse=True)
    return firsts[groups]


def _same_content(twins: pa.Table, names: Ints, kinds: Ints) -> tuple[Ints, Ints]:
    """Return two arrays, each with a twin of the same content for each row, or the row itself.

    A file that is not HTML is known by its size, and of a URL outside nothing is known but its name. A clock or a
    counter makes a page's twin differ, so where two sites agree on most of their pages, the same title is enough.
    """
    rows = np.arange(len(twins))
    sizes = pc.if_else(among(twins["mime"], *HTML_TYPES), None, twins["size"])
    contents = codes(pc.if_else(kinds == UrlKind.OUTSIDE, 0, pc.coalesce(twins["digest"], sizes)))
    identical = np.where(contents >= 0, _first_alike(names, contents), rows)
    sites, titles = codes(pc.replace_substring_regex(twins["url"], r"^(.*?//[^/]*).*", r"\1")), codes(twins["title"])
    first = _first_alike(names)
    pairings, compared = _first_alike(sites, sites[first]), sites != sites[first]
    agreeing = np.bincount(pairings, np.where(identical == first, 1, -1) * compared)[pairings] > 0
    return identical, np.where(agreeing & (titles >= 0) & (titles == titles[first]), first, rows)


def _host_ranks(pages: pa.Table, hosts: Groups, is_node: Flags) -> Ints:
    """Rank the hosts from 0: nearest to a seed first, and then with most pages."""
    nearest = np.full(len(hosts.names), ORPHAN_DEPTH)
    np.minimum.at(nearest, hosts.of[is_node], pages["depth"].fill_null(ORPHAN_DEPTH).to_numpy()[is_node])
    return np.argsort(np.lexsort((-np.bincount(hosts.of[is_node], minlength=len(nearest)), nearest)))


def _best_first(pages: pa.Table, rows: Ints, claims: Claims, host_ranks: Ints) -> Ints:
    """Order pages by their right to stand for their copies."""
    keys = (
        np.isin(rows, claims.copies[claims.believed]),
        ~np.isin(rows, claims.originals[claims.believed]),
        host_ranks,
        ~flags(pc.starts_with(pages["url"], "https:")),
        pc.binary_length(pages["url"]).to_numpy(),
    )
    return np.lexsort(keys[::-1])


def _twin_hosts(hosts: Groups, ranks: Ints, kinds: UrlKinds, names: Ints, twins: Ints, originals: Ints) -> Groups:
    """Join a host and its `www.` form if their twin URLs are more often one page, or a redirect, than two pages."""
    bare = codes(pc.replace_substring_regex(hosts.names, r"^www\.", ""))

    def across(rows: Ints, others: Ints) -> Ints:
        ours, theirs = hosts.of[rows], hosts.of[others]
        return np.bincount(bare[ours[(ours != theirs) & (bare[ours] == bare[theirs])]], minlength=len(bare))

    finals = originals[kinds.ends]
    joined = np.flatnonzero((finals != np.arange(len(finals))) & (names == names[finals]))
    apart = twins[originals[twins] == twins]
    is_one = across(joined, finals[joined]) > across(apart, apart[_first_alike(names[apart])])
    is_one |= np.bincount(bare[hosts.of[kinds.of == UrlKind.PAGE]], minlength=len(bare)) == 0  # both are outside
    by_rank = np.argsort(ranks)
    best = by_rank[_first_alike(bare[by_rank])][ranks]
    return hosts.renamed(hosts.names.take(np.where(is_one[bare], best, np.arange(len(bare)))))
