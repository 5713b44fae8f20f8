"""What is known of a URL before it is fetched: the links to it, and the text around them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from zlib import crc32

from crawlproj.focus.words import words
from crawlproj.items import Page
from crawlproj.parsing.html import Document

CONTEXT_WORDS = 6  # words kept on each side of a link
ANCHOR_WORDS = 12
NEIGHBOURS = 3
_CONTEXT_CHARACTERS = 16 * CONTEXT_WORDS  # characters in which they are sought
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_INLINE = frozenset({"b", "i", "em", "strong", "u", "sub", "sup", "wbr"})


class Example(NamedTuple):
    """A page that shows what a topic is, or is not."""

    title: str
    text: str
    links: str = ""  # the last part of each URL that it links to, one a line
    form: str = ""  # see forms.py
    url: str = ""  # unless it was a file


class Clue(NamedTuple):
    """One link to a URL. Its texts are words, separated by single spaces."""

    source: str  # the page that it stands on
    relevance: float  # of that page
    anchor: str = ""
    before: str = ""
    after: str = ""
    heading: str = ""  # the last one above it
    place: int = 0  # how many of the page's links come before it
    among: int = 1  # how many the page has
    title: str = ""  # of the page
    neighbours: Sequence[int] = ()  # the `url_hash` of the NEIGHBOURS links before it and of those after; 0 for none


@dataclass(slots=True, eq=False)
class Lead:
    """A URL that waits, with the links to it in the order in which they were found."""

    url: str
    clues: list[Clue] = field(default_factory=list)
    memo: Any = None  # a method may keep here what it has worked out from the clues


@dataclass(slots=True)
class FetchResult:
    """A fetched page's relevance and links, or where it redirects."""

    url: str
    relevance: float = 0.0
    clues: dict[str, Clue] = field(default_factory=dict)  # by target
    redirect: str | None = None


def url_hash(url: str) -> int:
    return crc32(url.encode())


def read_clues(page: Page, document: Document, relevance: float) -> dict[str, Clue]:
    """Return a clue for each link that may be followed, by its target. Of several to one target, the first counts."""
    contexts = document.study(link_contexts)
    links = [link for link in page.links if not link.skip]
    hashes = [*[0] * NEIGHBOURS, *(url_hash(link.target) for link in links), *[0] * NEIGHBOURS]
    title, clues = " ".join(words(page.title or "")[:ANCHOR_WORDS]), {}
    for place, link in enumerate(links):
        before, after, heading = contexts.get(link.target) or ("", "", "")
        anchor = " ".join(words(link.anchor)[:ANCHOR_WORDS])
        around = hashes[place : place + 2 * NEIGHBOURS + 1]
        del around[NEIGHBOURS]
        clues[link.target] = Clue(page.url, relevance, anchor, before, after, heading, place, len(links), title, around)
    return clues


def link_contexts(document: Document) -> dict[str, tuple[str, str, str]]:
    """Return for each target of an A element the words before it, the words after it, and the heading above it."""
    text, spans = _text_and_anchors(document)
    return {
        target: (
            " ".join(words(text[max(start - _CONTEXT_CHARACTERS, 0) : start])[-CONTEXT_WORDS:]),
            " ".join(words(text[end : end + _CONTEXT_CHARACTERS])[:CONTEXT_WORDS]),
            heading,
        )
        for target, (start, end, heading) in spans.items()
    }


def _text_and_anchors(document: Document) -> tuple[str, dict[str, tuple[int, int, str]]]:
    """Return the body's text, and for each target where its anchor starts and ends there, and under what heading."""
    pieces: list[str] = []
    spans: dict[str, tuple[int, int, str]] = {}
    length, heading, resolve = 0, "", document.base.resolve
    for node in document.tree.body.traverse(include_text=True) if document.tree.body else ():
        tag = node.tag
        if tag == "-text":
            piece = node.text_content or ""
        elif tag in _INLINE:
            continue
        else:
            piece = " "
            if tag == "a":
                target = resolve(node.attributes.get("href") or "")
                if target and target not in spans:
                    gaps = sum(inner.tag not in _INLINE for inner in node.traverse())
                    spans[target] = length, length + gaps + len(node.text()), heading
            elif tag in _HEADINGS:
                heading = " ".join(words(node.text()[:_CONTEXT_CHARACTERS])[:CONTEXT_WORDS])
        pieces.append(piece)
        length += len(piece)
    return "".join(pieces), spans
