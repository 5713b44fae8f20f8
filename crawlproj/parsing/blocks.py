"""A document's visible text in blocks, and the elements that hold them. One walk, in linear time."""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawlproj.parsing.regions import NAME_WORD, ROLES

MOST_BLOCKS = 20_000  # a long book has fewer paragraphs; what follows them is not read
INLINE = frozenset(
    "a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q ruby s samp small span strike "
    "strong sub sup time tt u var wbr".split()
)
_UNREAD = frozenset(
    "-comment applet audio button canvas datalist dialog embed iframe input math noembed noframes noscript "
    "rp rt script select style svg template textarea title video".split()
)
_CONTAINERS = frozenset("article blockquote center div form main section table td".split())
_BOILERPLATE_TAGS = frozenset({"aside", "footer", "header", "nav"})
_BOILERPLATE_WORDS = frozenset(
    "ad ads advert advertisement breadcrumb breadcrumbs colophon comment comments consent cookie cookies copyright "
    "credits disclaimer footer gdpr legal masthead menu menubar modal nav navbar navigation newsletter pager "
    "pagination popup promo related share sharing sidebar signup social sponsored subscribe toc toolbar".split()
)
_ALSO_TOPICS = frozenset({"cookie", "cookies", "sharing", "social"})  # on their own, these may be what a page is about
_PLACE_WORDS = frozenset(
    "area articles banner bar block bottom box buttons col column container global inner left links list main message "
    "notice outer page panel posts primary right secondary section side site text top widget wrap wrapper".split()
)
_CONTENT = "h1, article, #content, #main, .entry-content"  # what is around these may only be named like boilerplate
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_HIDDEN_CLASSES = frozenset({"headerlink", "screen-reader-text", "sr-only", "visually-hidden", "visuallyhidden"})


class Boilerplate(IntEnum):
    """Whether an element is marked as a menu, a sidebar, a footer or the like."""

    NO = 0
    PERHAPS = 1  # as by `has-sidebar`, which may as well name what wraps the whole page
    YES = 2


class Block(NamedTuple):
    text: str
    linked: int  # how many of its characters are anchor text
    tag: str


class Region(NamedTuple):
    """An element, as the blocks from `start` up to `end`."""

    start: int
    end: int
    tag: str
    boilerplate: Boilerplate


@dataclass
class Layout:
    blocks: list[Block] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)  # each after those inside it
    pictures: list[str] = field(default_factory=list)  # their alt texts


def read_layout(body: LexborNode, trust_markup: bool = True, whole: bool = False) -> Layout:
    """Return the text without boilerplate, unless `whole`.

    Without `trust_markup`, headers, menus and hidden text are read too.
    """
    layout = Layout()
    blocks = layout.blocks
    around_main = _ancestors(
        body.css_first("main, [role=main]") or (None if trust_markup else body.css_first(_CONTENT))
    )
    pieces: list[str] = []
    linked = anchors = 0
    block_tag, no, yes = "body", Boilerplate.NO, Boilerplate.YES
    stack: list[tuple[LexborNode, str, int, Boilerplate, str]] = []

    def end_block() -> None:
        nonlocal linked
        if text := " ".join("".join(pieces).split()):
            blocks.append(Block(text, linked, block_tag))
        pieces.clear()
        linked = 0

    node = body.first_child
    while node is not None or stack:
        if node is None:
            node, tag, start, boilerplate, outer_tag = stack.pop()
            if tag == "a":
                anchors -= 1
            elif start >= 0:
                if pieces:
                    end_block()
                block_tag = outer_tag
                if (boilerplate or tag in _CONTAINERS) and start < len(blocks):
                    layout.regions.append(Region(start, len(blocks), tag, boilerplate))
        elif (tag := node.tag or "") == "-text":
            text = node.text_content or ""
            if pieces and text[:1].isupper() and (pieces[-1][-1].islower() or pieces[-1][-1] in ".!?"):
                end_block()  # "a cow</span><span>The pig": a style sheet must be setting these apart
            if text and (pieces or not text.isspace()):
                pieces.append(text)
                linked += len(text.strip()) if anchors else 0
        elif tag == "pre":
            end_block()
            for line in node.text().splitlines()[:MOST_BLOCKS]:
                pieces.append(line)
                end_block()
        elif tag not in _UNREAD:
            attributes, child, boilerplate = node.attributes, node.first_child, no
            if "role" in attributes:
                tag = ROLES.get(attributes["role"] or "", tag)
            if (attributes or tag in _BOILERPLATE_TAGS) and not whole:
                boilerplate = _boilerplate(tag, attributes, trust_markup)
                boilerplate = no if boilerplate and node.mem_id in around_main else boilerplate
            if tag == "img" and not boilerplate and (alt := attributes.get("alt")):
                layout.pictures.append(" ".join(alt.split()))
            inline = tag in INLINE
            # A picture in the middle of a sentence, as in a rebus, does not end it; one between captions does.
            if pieces and not inline and (tag != "img" or _opens_phrase(node.next)):
                end_block()
            if child is not None and boilerplate is not yes:
                if tag == "a" and "href" not in attributes:
                    tag = "span"
                stack.append((node, tag, -1 if inline else len(blocks), boilerplate, block_tag))
                anchors += tag == "a"
                block_tag = block_tag if inline else tag
                node = child
                continue
        node = node.next if len(blocks) < MOST_BLOCKS else None
    end_block()
    return layout


def _ancestors(node: LexborNode | None) -> set[int]:
    found = set()
    while node is not None:
        found.add(node.mem_id)
        node = node.parent
    return found


def _opens_phrase(node: LexborNode | None) -> bool:
    return node is None or node.tag != "-text" or (node.text_content or "").lstrip()[:1].isupper()


def _boilerplate(tag: str, attributes: dict[str, str | None], trust_markup: bool) -> Boilerplate:
    if tag in _BOILERPLATE_TAGS:
        # A header or a menu whose end tag was forgotten holds the rest of the page.
        return Boilerplate.YES if trust_markup or tag in ("aside", "footer") else Boilerplate.PERHAPS
    if trust_markup and (
        "hidden" in attributes or ((style := attributes.get("style")) and _HIDDEN_STYLE.search(style))
    ):
        return Boilerplate.YES
    named = _named((attributes.get("class") or "")[:300])
    if (name := attributes.get("id")) and tag not in ("section", "h1", "h2", "h3", "h4"):  # theirs repeat a heading
        named = max(named, _named(name[:100]))
    return named


@lru_cache(4096)
def _named(names: str) -> Boilerplate:
    """Judge an element by its classes or its id."""
    found = Boilerplate.NO
    for name in names.split():
        words = {word.lower() for word in NAME_WORD.findall(name)}
        if name in _HIDDEN_CLASSES:
            return Boilerplate.YES
        if words & _BOILERPLATE_WORDS:
            if words - _BOILERPLATE_WORDS <= _PLACE_WORDS and not words <= _ALSO_TOPICS:
                return Boilerplate.YES
            found = Boilerplate.PERHAPS
    return found
