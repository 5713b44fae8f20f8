"""The group of each page: its host, its domain, its first folders, its longest listed prefix, or a field's value."""

from bisect import bisect_left
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj.analysis.columns import Column, Groups, flags, places
from crawlproj.analysis.hosts import folders_of
from crawlproj.analysis.options import Options
from crawlproj.errors import UserError
from crawlproj.formats.prefixes import SCHEME
from crawlproj.graph.adjacency import Flags
from crawlproj.parsing.domains import registered_domain


def group_pages(
    urls: Column, hosts: Groups, outside: Flags, options: Options, prefixes: Mapping[str, str], field: pa.Table | None
) -> tuple[Groups, int]:
    """Return the groups, and how many crawled pages have no listed prefix, or no value of the field.

    Those without a prefix go by their host, as all that are outside do. A label with no host stays a node of its own.
    """
    names, named = hosts.names.to_pylist(), flags(pc.not_equal(hosts.names, ""))[hosts.of]
    if names == [""] and options.level != "group":
        raise UserError(f"No node is a URL, so none has a {options.by}: leave out --by.")
    if options.by == "domain":
        names = [name and (registered_domain(name) or name) for name in names]
    groups = pa.array(names, pa.string()).take(hosts.of)
    if options.by == "folder":
        groups = pc.if_else(outside, groups, folders_of(urls, hosts, options.folders or 1))
    groups = pc.if_else(named, groups, urls)
    if options.level != "group":
        return Groups.by_name(groups), 0
    if field is None:
        own = _by_prefix(urls, prefixes)
        if own.null_count == len(own) > 0:
            raise UserError(f"No prefix in {options.groups} matches a page: begin them as {urls[0]} begins.")
    else:
        own = pc.utf8_trim_whitespace(field["value"].take(pc.index_in(urls, field["url"])))
        groups = pc.if_else(outside, groups, f"(no {options.by_field})")
    return Groups.by_name(pc.coalesce(own, groups)), int((flags(own.is_null()) & ~outside).sum())


def _by_prefix(urls: Column, prefixes: Mapping[str, str]) -> Column:
    """The longest prefix wins. The scheme is ignored, and so is `www.` unless both forms are listed."""
    bare = pc.replace_substring_regex(urls, SCHEME, "")
    order = pc.sort_indices(bare).to_numpy()
    in_order = bare.take(order)
    twins = {
        prefix.removeprefix("www.") if prefix.startswith("www.") else f"www.{prefix}": group
        for prefix, group in prefixes.items()
    }
    listed = sorted((twins | dict(prefixes)).items(), key=lambda entry: len(entry[0]))
    chosen = np.full(len(urls), -1)
    for number, (prefix, _) in enumerate(listed):
        first, last = (bisect_left(in_order, bound, key=str) for bound in (prefix, f"{prefix}\U0010ffff"))
        chosen[order[first:last]] = number
    # The page /physics belongs with /physics/, and so does the label example.edu with example.edu/.
    closed = places(pc.binary_join_element_wise(bare, "/", ""), pa.array([prefix for prefix, _ in listed]))
    chosen = np.where(closed >= 0, closed, chosen)
    return pa.array([group for _, group in listed], pa.string()).take(pa.array(chosen, mask=chosen < 0))
