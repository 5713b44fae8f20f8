"""What each URL turned out to be: a page that a reader can see, a redirect, an error, a file that no one clicks."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj.analysis.columns import Groups, among, flags
from crawlproj.graph.adjacency import Flags, Ints
from crawlproj.items import CHECKED, FEED, SOFT_404, WALL
from crawlproj.parsing.domains import within
from crawlproj.parsing.mime import HTML_TYPES
from crawlproj.store.analysis.snapshots import UNFETCHED, Snapshot
from crawlproj.store.encoding import ASSET, READER_TAGS, TAG_BITS, TAG_NUMBERS

REFUSALS = (401, 407, 429, 999)  # the page may well be there; LinkedIn answers robots with 999
_DOCUMENTS = (*HTML_TYPES, "application/pdf")
_NEVER_READ = ("text/css", "text/javascript", "application/javascript", "application/rss+xml", "application/atom+xml")
_FOR_READERS = np.isin(np.arange(TAG_BITS + 1), READER_TAGS)


class UrlKind(IntEnum):
    PAGE = 0
    OUTSIDE = 1  # never crawled, and beyond the scope
    UNREAD = 2  # never crawled, though within it
    REDIRECT = 3
    ERROR = 4
    SOFT_404 = 5
    WALL = 6
    FILE = 7  # a style sheet, a feed, or another file that no link leads a reader to


@dataclass(frozen=True)
class UrlKinds:
    """Each array has a value for each row of the snapshot's `pages`."""

    of: Ints  # a UrlKind
    ends: Ints  # where its redirects end
    looping: Flags
    failed: Flags  # a link that ends here is broken


def for_readers(marks: Ints) -> Flags:
    """Say which links a reader can follow."""
    followable: Flags = _FOR_READERS[marks & TAG_BITS] & (marks & ASSET == 0)
    return followable


def classify_urls(snapshot: Snapshot, hosts: Groups, raw: bool) -> UrlKinds:
    """With `raw`, every URL that was crawled is a page, but for redirects, style sheets and icons."""
    pages = snapshot.pages
    steps, embedded, linked, clicked = _incoming(snapshot)
    ends, looping = _follow(steps)
    embedded, linked, clicked = (
        np.bincount(ends[found], minlength=len(ends)) > 0 for found in (embedded, linked, clicked)
    )
    status, seed = pages["status"].fill_null(0).to_numpy(), flags(pc.equal(pages["depth"], 0))
    # A page that was served, but was past one of our own limits, has not failed.
    failed = (status >= 400) | (flags(pages["error"].is_valid()) & (status // 100 != 2))
    uncrawled = among(pages["role"], UNFETCHED, CHECKED)

    # Where several of these hold, the last counts.
    kinds = np.full(len(pages), UrlKind.PAGE, np.int8)
    kinds[(embedded & ~linked & ~seed) | among(pages["mime"], "text/css")] = UrlKind.FILE
    kinds[uncrawled] = UrlKind.UNREAD
    kinds[uncrawled & ~failed & _beyond_scope(snapshot, hosts, ~uncrawled)] = UrlKind.OUTSIDE
    if not raw:
        other = flags(pages["mime"].is_valid()) & ~among(pages["mime"], *_DOCUMENTS)
        unseen = (other & ~clicked & ~seed) | among(pages["mime"], *_NEVER_READ) | among(pages["role"], FEED)
        kinds[unseen & ~uncrawled] = UrlKind.FILE
        soft, wall = (
            among(pages["placeholder"], SOFT_404),
            among(pages["placeholder"], WALL) | np.isin(status, REFUSALS),
        )
        kinds[failed], kinds[soft], kinds[wall] = UrlKind.ERROR, UrlKind.SOFT_404, UrlKind.WALL
        kinds[wall & uncrawled & _beyond_scope(snapshot, hosts, ~uncrawled)] = UrlKind.OUTSIDE
        failed = (failed | soft) & ~wall
    moved = steps != np.arange(len(pages))
    kinds[moved | ((status // 100 == 3) & (kinds != UrlKind.OUTSIDE))] = UrlKind.REDIRECT
    return UrlKinds(kinds, ends, looping, failed)


def _incoming(snapshot: Snapshot) -> tuple[Ints, Flags, Flags, Flags]:
    """Return where each URL redirects to, and whether it is the target of an asset, another link, a reader's link."""
    steps = np.arange(len(snapshot.pages), dtype=np.int32)
    embedded, linked, clicked = np.zeros((3, len(steps)), np.bool_)
    for links in snapshot.links:
        hops, assets = links.marks & TAG_BITS == TAG_NUMBERS["redirect"], links.marks & ASSET > 0
        steps[links.sources[hops]] = links.targets[hops]
        embedded[links.targets[assets]] = True
        linked[links.targets[~assets & ~hops]] = True
        clicked[links.targets[for_readers(links.marks) & ~hops]] = True
    return steps, embedded, linked, clicked


def _follow(steps: Ints) -> tuple[Ints, Flags]:
    """Return where each chain of redirects ends, by doubling the step, and whether it runs into a loop."""
    ends = steps
    for _ in range(len(steps).bit_length()):
        ends = ends[ends]
    return ends, steps[ends] != ends


def _beyond_scope(snapshot: Snapshot, hosts: Groups, crawled: Flags) -> Flags:
    """A crawl of the open web, or an archive, has no domains: its scope is the hosts on which it has pages."""
    if crawled.all():
        return ~crawled
    if domains := snapshot.crawl.domains:
        scope = {*domains, *snapshot.crawl.adopted}
        return np.array([not within(host, scope) for host in hosts.names.to_pylist()])[hosts.of]
    sites = hosts.renamed(pc.replace_substring_regex(hosts.names, r"^www\.", ""))
    return ~np.isin(sites.of, sites.of[crawled])


def broken_links(snapshot: Snapshot, kinds: UrlKinds, holders: Ints) -> pa.Table:
    """Return the links that lead, through any redirects, to an error. The status and error are the last page's.

    `holders` has, for each URL, the page under which its links are listed, or -1 to leave them out.
    """
    pages, links = snapshot.pages, snapshot.suspects
    sources = holders[links["source"].to_numpy()]
    kept = (kinds.failed[kinds.ends] | kinds.looping)[links["target"].to_numpy()] & (sources >= 0)
    links = links.set_column(0, "source", pa.array(sources)).filter(kept)
    links = links.group_by(["target", "source"]).aggregate([("anchor", "max")])
    links = links.sort_by([("target", "ascending"), ("source", "ascending")])
    targets = links["target"].to_numpy()
    last = pages.select(["status", "error", "placeholder"]).take(kinds.ends[targets])
    soft = pc.if_else(among(last["placeholder"], SOFT_404), SOFT_404, None)
    return pa.table(
        {
            "source": pages["url"].take(links["source"]),
            "target": pages["url"].take(targets),
            "anchor": links["anchor_max"],
            "status": last["status"],
            "error": pc.if_else(kinds.looping[targets], "redirect loop", pc.coalesce(last["error"], soft)),
        }
    )
