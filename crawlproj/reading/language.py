"""Whether a passage is English, which it must be to have an English grade."""

from crawlproj.focus.words import is_latin
from crawlproj.parsing.html import Document
from crawlproj.reading.passage import Passage

MOST_FOREIGN = 0.25  # share of words; English has a few loans and rare terms, and other languages have over half
TELLING_WORDS = 20  # in sentences


def is_foreign(document: Document, text: str, passage: Passage) -> bool:
    """Say whether a page is known to be in another language. Templates get `lang` wrong, so the text counts first."""
    if len(passage.words) >= TELLING_WORDS:
        return not is_english(text, passage)
    root = document.tree.css_first("html")
    declared = ((root and root.attributes.get("lang")) or "").strip().lower()
    if declared and not declared.startswith("en"):
        return True
    return 4 * len(passage.words) >= TELLING_WORDS and not is_english(text, passage)


def is_english(text: str, passage: Passage) -> bool:
    """Judge by the script of the whole text, since some scripts have no spaces, and by the words of its passage."""
    if not is_latin(text[:: max(1, len(text) // 1000)]):
        return False
    size = len(passage.words) - sum(passage.counts[name] for name in passage.names)
    return passage.totals["foreign"] < MOST_FOREIGN * size
