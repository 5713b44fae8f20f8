"""The sparse features of a lead: its words by where they stand, its folders, its URL's pattern and its parents."""

from collections.abc import Sequence

import numpy as np

from crawlproj.focus.clues import Clue
from crawlproj.focus.forms import shape, url_patterns
from crawlproj.focus.vectors import Slots, slot, term
from crawlproj.focus.words import url_parts, words

# For each kind of term, the prior standard deviation of its weight, in log odds.
WORD_DEVIATIONS = {
    "URL": 0.1,
    "anchor": 0.12,
    "before the link": 0.45,
    "after the link": 0.25,
    "near the link": 0.04,
    "heading": 0.05,
}
TERM_DEVIATIONS = WORD_DEVIATIONS | {"folder": 0.15, "shape": 0.2, "source": 0.12}
SLOTS_PER_KIND = 2**17

type Terms = tuple[Sequence[str], ...]  # for each kind in TERM_DEVIATIONS


def url_terms(url: str) -> Terms:
    host, folders, name = url_parts(url)
    places = ["/".join([host, *folders[:depth]]) for depth in range(min(len(folders), 4) + 1)]
    return words(name)[:12], (), (), (), (), (), places, url_patterns(url, len(folders)), ()


def clue_terms(clue: Clue) -> Terms:
    anchor, before, after, source = clue.anchor.split(), clue.before.split(), clue.after.split(), clue.source
    parts = [source, f"{source} {clue.heading}"]
    return (), anchor, before[-2:], after[:2], before[:-2] + after[2:], clue.heading.split(), (), [shape(anchor)], parts


def hashed(many: Sequence[Terms]) -> list[bytes]:
    """Return the slots of each one's terms, packed, since bytes are far quicker to join than small arrays."""
    numbers: list[int] = []
    for terms in many:
        for names in terms[: len(WORD_DEVIATIONS)]:
            numbers += map(term, names)
        for names in terms[len(WORD_DEVIATIONS) :]:
            numbers += map(slot, names)
    counts = np.array([len(names) for terms in many for names in terms])
    kinds = np.repeat(np.arange(len(counts)) % len(TERM_DEVIATIONS), counts)
    packed = (np.array(numbers) % SLOTS_PER_KIND + kinds * SLOTS_PER_KIND).astype(np.int32).tobytes()
    ends = (4 * np.cumsum(counts)[len(TERM_DEVIATIONS) - 1 :: len(TERM_DEVIATIONS)]).tolist()
    return [packed[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def unpacked(packs: Sequence[bytes]) -> tuple[Slots, Slots]:
    """Return the slots in all the packs, none of which is empty, and where each pack starts."""
    sizes = np.fromiter(map(len, packs), int, len(packs)) // 4
    return np.frombuffer(b"".join(packs), np.int32), np.cumsum(sizes) - sizes
