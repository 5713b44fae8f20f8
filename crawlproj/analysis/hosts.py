"""The host of each URL, and whether an edge list's labels are URLs at all."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj.analysis.columns import Column, Groups, flags
from crawlproj.parsing.domains import has_public_suffix

_IN_URL = r"[a-z][a-z0-9+.-]*://(?:[^/?#]*@)?(?P<url>\[[^\]]*\]|[^/?#:]*)"
_BARE = r"(?P<bare>(?:[\pL\pN-]+\.)+\pL{2,})(?:[:/?#]|$)"  # a label that begins with a host's name
SAMPLE = 2_000


def holds_urls(labels: Column) -> bool:
    """Say whether most labels are URLs or the names of hosts. A dot does not make one of Node.js or john.smith."""
    sample = labels.take(np.arange(0, len(labels), 1 + len(labels) // SAMPLE))
    found = pc.extract_regex(sample, f"(?i)^(?:{_IN_URL}|{_BARE})").drop_null().to_pylist()
    return 2 * sum(bool(match["url"]) or _is_host(match["bare"].lower()) for match in found) > len(sample)


def _is_host(name: str) -> bool:
    return name.startswith("www.") or name.endswith((".test", ".example")) or has_public_suffix(name)


def hosts_of(urls: Column, bare_names: bool) -> Groups:
    """The group "" holds the labels that name no host. With `bare_names`, a label needs no scheme to name one."""
    if not bare_names and not flags(pc.match_substring(urls, "://")).any():
        return Groups(pa.array([""][: len(urls)], pa.string()), np.zeros(len(urls), np.int32))
    starts = Groups.by_name(pc.replace_substring_regex(urls, r"(?s)^([^/]*//[^/]*/).*", r"\1"))
    found = pc.extract_regex(starts.names, f"(?i)^(?:{_IN_URL}|{_BARE})")
    names = pc.struct_field(found, "url")
    if bare_names:
        names = pc.binary_join_element_wise(names, pc.struct_field(found, "bare"), "")
    return starts.renamed(pc.utf8_trim(pc.utf8_lower(names.fill_null("")), "[]."))


def folders_of(urls: Column, hosts: Groups, depth: int) -> Column:
    """Return each URL's host with the first folders of its path, as in example.edu/physics/."""
    found = pc.extract_regex(urls, rf"^(?:[^/]*//)?[^/]*/(?P<path>(?:[^/?#]+/){{0,{depth}}})")
    return pc.binary_join_element_wise(hosts.names.take(hosts.of), pc.struct_field(found, "path").fill_null(""), "/")
