"""What a page's HTML says of its scripts: enough to tell an empty shell, and to tell which pages are alike."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from crawlproj.parsing.html import Document
from crawlproj.parsing.routes import route_of

SHELL_TEXT = 200  # characters, below which a page with scripts and hardly a link is a shell
MOST_TRAITS = 100
_TYPES = re.compile(
    r"\s*(?:module|(?:text|application)/(?:x-)?(?:java|ecma|j)script.*|[\w]+-text/javascript|)\s*", re.I
)
_MOUNT_POINTS = frozenset({"app", "root", "__next", "__nuxt", "___gatsby", "q-app", "app-root"})
# In a third of a selector's time. A false match, as within a script, costs a sample.
_PLACEHOLDER = re.compile(r"<(div|nav|main|ul|tbody|app-root)([^<>]*+)>\s*+</")
_NAME = re.compile(r"""\sid=["']?([\w-]+)|\s(data-[\w-]+|hx-get)""")
_MARGINS = ":is(a, nav, header, footer, aside)"
_OUTERMOST_MARGINS = f"{_MARGINS}:not({_MARGINS} *)"
# An inline script without any of these only sets things up for another.
_ACTS = re.compile(
    r"location|href|HTML|write|append|fetch|ajax|load|[rR]equest|import|render|mount|\.text|\.get|\.html"
)
_PARTICULARS = re.compile(r""""[^"\n]*"|'[^'\n]*'|\d+""")
_NUMBERS = re.compile(r"\d+")


class Scripts(NamedTuple):
    sources: tuple[str, ...]  # the URLs of those that are not inline
    traits: tuple[int, ...]  # a hash of each script, and of each empty element that one may fill
    is_shell: bool
    has_routes: bool
    text_length: int


class Lengths(NamedTuple):
    text: int
    prose: int  # characters outside links, menus, headers and footers, apart from spaces


def scripts_of(document: Document) -> Scripts | None:
    """Return None if the page has no script to run."""
    sources, traits = [], []
    for source, code in _runnable(document):
        if source and (url := document.base.resolve(source)):
            sources.append(url)
            traits.append(_hash_of_source(url))
        elif code:
            traits.append(_hash_of_code(code[:2000]))
    if not traits:
        return None
    empty = _empty_elements(document)
    traits += [_hash_of_source(f"#{name}") for name in sorted(empty)]
    hashes = tuple(filter(None, dict.fromkeys(traits)))[:MOST_TRAITS]
    shell = not _MOUNT_POINTS.isdisjoint(empty) or _is_bare(document)
    return Scripts(tuple(sources[:MOST_TRAITS]), hashes, shell, _has_routes(document), len(document.text))


def is_shell(document: Document) -> bool:
    """Say whether the page has scripts, and hardly any text or links without them."""
    return any(_runnable(document)) and _is_bare(document)


def lengths_of(document: Document) -> Lengths:
    return Lengths(len(document.text), _length_without(document, _OUTERMOST_MARGINS))


def _runnable(document: Document) -> Iterator[tuple[str | None, str]]:
    """Yield each script's `src` and code."""
    for attributes, code in document.scripts:
        if _TYPES.fullmatch(attributes.get("type") or "") and "nomodule" not in attributes:
            yield attributes.get("src"), code
    if (body := document.tree.body) and (handler := body.attrs.get("onload")):
        yield None, handler


@lru_cache(maxsize=1_000)
def _hash_of_source(url: str) -> int:
    return xxh3_64_intdigest(_NUMBERS.sub("", url.partition("?")[0]).encode())


@lru_cache(maxsize=1_000)
def _hash_of_code(code: str) -> int:
    return xxh3_64_intdigest(_PARTICULARS.sub("", code).encode()) if _ACTS.search(code) else 0


def _empty_elements(document: Document) -> set[str]:
    """Return the ids of those, and the attributes that are meant for scripts. One with neither goes by its tag."""
    names = set()
    for tag, attributes in set(_PLACEHOLDER.findall(document.markup)):
        names |= {id_ or other for id_, other in _NAME.findall(attributes)} or {tag}
    return names - {"div", "ul"}


def _length_without(document: Document, selector: str) -> int:
    left_out = sum(len("".join(node.text().split())) for node in document.tree.css(selector))
    return len("".join(document.text.split())) - left_out


def _is_bare(document: Document) -> bool:
    if len(document.text) > 20 * SHELL_TEXT or _length_without(document, "body noscript") >= SHELL_TEXT:
        return False
    return len(document.tree.css("a[href], frame")) - len(document.tree.css("noscript a[href]")) <= 1


def _has_routes(document: Document) -> bool:
    if "#/" not in document.markup and "#!" not in document.markup:  # far quicker than the selector
        return False
    return any(route_of(node.attrs.sget("href")) for node in document.tree.css('a[href^="#/"], a[href^="#!"]'))
