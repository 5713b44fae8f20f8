"""Whether a passage is English, which it must be to have an English grade."""

import re

from crawlproj.reading.passage import Passage

MOST_FOREIGN = 0.25  # share of words; English has a few loans and rare terms, and other languages have over half
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u024f]")


def is_english(text: str, passage: Passage) -> bool:
    """Judge by the script of the whole text, since some scripts have no spaces, and by the words of its passage."""
    if not text.isascii():
        letters = text[:: max(1, len(text) // 1000)]
        if len(_OTHER_SCRIPT.findall(letters)) > 0.15 * sum(map(str.isalpha, letters)):
            return False
    size = len(passage.words) - sum(passage.counts[name] for name in passage.names)
    return passage.totals["foreign"] < MOST_FOREIGN * size
