"""A page's main text: what is left without menus, sidebars, footers, comments and small print.

Markup that names such boilerplate is believed, unless that would leave nothing to read. Where nothing is named, the
main text is in the element that has the most prose for the fewest links. All of it takes linear time.
"""

import re
from itertools import accumulate, compress
from typing import NamedTuple

from crawlproj.parsing.blocks import Block, Boilerplate, Layout, read_layout
from crawlproj.parsing.html import Document

LITTLE = 100  # characters of prose, below which a page is looked at again
MAIN_SHARE = 0.6  # of the page's prose, which an element must hold to stand for the page
_OPENS_SMALL_PRINT = re.compile(
    r"\W{0,3}(?:copyright(?! (?:is|law|protects)\b)|\(c\) ?\d{4}|(?:page )?last (?:updated|modified)|powered by"
    r"|skip to (?:main|content|nav))"
)
_SMALL_PRINT = re.compile(
    r"©|all rights reserved|may not be re(?:produced|distributed|published)|registered trademarks? of"
    r"|(?:we use|site uses) cookies|enable javascript|our (?:\w+ )?newsletter|our (?:privacy policy|terms of)"
)
_HINTS = ("©", "reserved", "may not", "trademark", "cookies", "javascript", "newsletter", "our privacy", "our terms")
_FILE_NAME = re.compile(r"\.(?:jpe?g|png|gif|svg|webp)$", re.I)
_SENTENCE_ENDS = tuple(".!?\"'”’。！？।؟")


class _Choice(NamedTuple):
    running: list[Block]
    prose: int  # characters of it
    everything: list[Block]  # outside boilerplate


def main_text(document: Document) -> str:
    """Return the main text, a paragraph a line. That of a page with little but links includes them."""
    choice = document.study(_select)
    return _join(choice.running if choice.prose >= LITTLE else choice.everything)


def running_text(document: Document) -> str:
    """Return the main text without lists of links, even if they are all that there is."""
    return _join(document.study(_select).running)


def all_prose(document: Document) -> list[str]:
    """Return every paragraph of prose, those in sidebars, footers and readers' comments too, less the small print."""
    blocks = read_layout(document.tree.body, whole=True).blocks if document.tree.body else []
    return [
        block.text for block, small in zip(blocks, _small_print(blocks), strict=True) if _prose(block) and not small
    ]


def picture_text(document: Document) -> str:
    """Return the distinct alt texts of the pictures outside boilerplate, one a line."""
    described = read_layout(document.tree.body).pictures if document.tree.body else []
    return "\n".join(dict.fromkeys(text for text in described if text and not _FILE_NAME.search(text)))


def _join(blocks: list[Block]) -> str:
    return "\n".join([block.text for block in blocks])


def _select(document: Document) -> _Choice:
    body = document.tree.body
    if body is None:
        return _Choice([], 0, [])
    first = _choose(read_layout(body))
    if first.prose >= LITTLE or len(document.text) < 2 * LITTLE:
        return first
    second = _choose(read_layout(body, trust_markup=False))
    return second if second.prose >= 2 * LITTLE else first


def _choose(layout: Layout) -> _Choice:
    blocks = layout.blocks
    prose = [_prose(block) for block in blocks]
    wanted = _outside_boilerplate(layout, prose)
    prose = [weight * keep for weight, keep in zip(prose, wanted, strict=True)]
    links = [block.linked * keep if _is_links(block) else 0 for block, keep in zip(blocks, wanted, strict=True)]
    start, end = _main_range(layout, prose, links)
    running = [
        block
        for n, block in enumerate(blocks)
        if wanted[n] and (start <= n < end or block.tag == "h1") and not links[n]
    ]
    return _Choice(running, sum(prose[start:end]), list(compress(blocks, wanted)))


def _outside_boilerplate(layout: Layout, prose: list[int]) -> list[bool]:
    """Say of each block whether it is kept. An element that may be boilerplate is dropped, unless it has most prose."""
    before = [0, *accumulate(prose)]
    changes = [0] * len(before)
    for start, end, _, boilerplate in layout.regions:
        if boilerplate == Boilerplate.PERHAPS and 2 * (before[end] - before[start]) <= before[-1]:
            changes[start] += 1
            changes[end] -= 1
    small = _small_print(layout.blocks)
    return [not (depth or is_small) for depth, is_small in zip(accumulate(changes), small, strict=False)]


def _main_range(layout: Layout, prose: list[int], links: list[int]) -> tuple[int, int]:
    prose_before, links_before = [0, *accumulate(prose)], [0, *accumulate(links)]
    total = prose_before[-1]
    best, best_score = (0, len(prose)), total - links_before[-1]
    for start, end, tag, _ in layout.regions:
        held = prose_before[end] - prose_before[start]
        if tag == "main" and held and (held >= LITTLE or 2 * held >= total):
            return start, end
        score = held - (links_before[end] - links_before[start])
        if score > best_score and held >= MAIN_SHARE * total > 0:
            best, best_score = (start, end), score
    return best


def _prose(block: Block) -> int:
    """Return how many of a block's characters are prose: none for a label or a list of links."""
    text = block.text
    if _is_links(block) or (len(text) < 25 and not text.endswith(_SENTENCE_ENDS) and text.count(" ") < 2):
        return 0
    return len(text) - block.linked


def _is_links(block: Block) -> bool:
    """A sentence may be rich in links, as an encyclopedia's are, and still be prose."""
    if not block.linked:
        return False
    size = len(block.text)
    return block.linked > (0.85 if block.text.endswith(_SENTENCE_ENDS) else 0.5) * size


def _small_print(blocks: list[Block]) -> list[bool]:
    texts = [block.text.lower() if len(block.text) < 300 else "" for block in blocks]
    small = list(map(bool, map(_OPENS_SMALL_PRINT.match, texts)))
    # Looking for a plain word is many times quicker than for the pattern.
    for hint in filter("\n".join(texts).__contains__, _HINTS):
        for n, text in enumerate(texts):
            if hint in text and _SMALL_PRINT.search(text):
                small[n] = True
    return small
