"""Which `rel=canonical` declarations to believe.

Sites get them wrong in a few well-known ways: every page names the home page or its section, each page of a list names
the first, and a translation or a mirror names what it was made from.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj.analysis.columns import codes, flags, places
from crawlproj.graph.adjacency import Flags, Ints
from crawlproj.parsing.twins import INDEX_FILE
from crawlproj.parsing.urls import host_of, path_of

MOST_VERSIONS = 20  # where more pages with different content name one URL, a template has named it
PAGES_AT_ONCE = 50_000
_SAME_SITE = re.compile(r"^(?:www|m|mobile|amp)\.")
_OTHER_CONTENT = re.compile(r"[?&;](?:page|paged|pg|start|offset|lang|language|locale|hl)=[^&;]*|/page/\d+", re.I)
_OTHER_VIEW = re.compile(r"[/?&;=.](?:print|printable|amp)(?:[/&;=.]|$)", re.I)
_INDEX_FILE = re.compile(INDEX_FILE)


class Version(NamedTuple):
    url: str
    title: str | None
    language: str | None
    digest: int | None


class Claims(NamedTuple):
    """Pages that declare another page to be their original, as rows of `pages`."""

    copies: Ints
    originals: Ints
    believed: Flags


def find_claims(pages: pa.Table, is_page: Flags, ends: Ints) -> Claims:
    """If the URL that pages name is no page of the crawl, the one of them with the shortest URL stands in for it."""
    copies = np.flatnonzero(is_page & flags(pages["canonical"].is_valid()))
    copies = copies[np.argsort(pc.binary_length(pages["url"].take(copies)).to_numpy(), kind="stable")]
    declared = pages["canonical"].take(copies)
    named = places(declared, pages["url"]) if len(copies) else copies
    originals = np.where((named >= 0) & is_page[ends[named]], ends[named], copies[places(declared, declared)])
    copies, originals = copies[copies != originals], originals[copies != originals]
    contents = np.unique(np.column_stack([originals, codes(pages["digest"].take(copies))]), axis=0)
    crowded = np.bincount(contents[:, 0], minlength=len(pages))[originals] > MOST_VERSIONS
    believed = map(is_believable, _versions(pages, copies), _versions(pages, originals), crowded.tolist(), strict=True)
    return Claims(copies, originals, np.fromiter(believed, np.bool_, len(copies)))


def _versions(pages: pa.Table, rows: Ints) -> Iterator[Version]:
    for first in range(0, len(rows), PAGES_AT_ONCE):
        part = pages.select(Version._fields).take(rows[first : first + PAGES_AT_ONCE])
        yield from map(Version, *(column.to_pylist() for column in part.columns), strict=True)


def is_believable(copy: Version, original: Version, crowded: bool) -> bool:
    if _SAME_SITE.sub("", host_of(copy.url)) != _SAME_SITE.sub("", host_of(original.url)):
        return False
    if copy.digest is not None and copy.digest == original.digest:
        return True
    if crowded or (copy.language and original.language and copy.language.lower() != original.language.lower()):
        return False
    if _OTHER_CONTENT.findall(copy.url) != _OTHER_CONTENT.findall(original.url):
        return False
    path, original_path = (_INDEX_FILE.sub("", path_of(version.url)) for version in (copy, original))
    if original_path and _OTHER_VIEW.search(copy.url) and _OTHER_VIEW.sub("", path) == original_path:
        return True
    if copy.title != original.title:
        return False
    return path == original_path or bool(copy.title and not path.startswith(f"{original_path}/"))
