"""The passage of a text that has most of a query's words. PostgreSQL's ts_headline is too slow for long pages."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from crawlproj.focus.words import SEPARATORS, UNSPACED_RUN
from crawlproj.search.queries import Term
from crawlproj.search.words import LETTER, stems, words

LENGTH, BEFORE_MATCH = 220, 50  # characters in all, and before the first match
MOST_HITS = 30  # of each term

type Passage = list[tuple[str, bool]]  # pieces of text, each with whether it is a match


class Hit(NamedTuple):
    start: int
    end: int
    term: Term


class Highlighter:
    def __init__(self, terms: Iterable[Term]) -> None:
        self._patterns = {term: _pattern(term) for term in terms}

    def passage(self, text: str, limit: int | None = None) -> Passage:
        """`limit` is the most characters that the page allows, which here include the marks of omission."""
        length = LENGTH if limit is None else min(LENGTH, limit - len("…  …"))
        if length <= 0:
            return []
        text = " ".join(text.split())
        hits = [hit for term in self._patterns for hit in islice(self._hits(text, term), MOST_HITS)]
        lead = BEFORE_MATCH * length // LENGTH

        def variety(start: int) -> int:
            return sum(len(term.words) for term in {h.term for h in hits if start <= h.start < start + length - lead})

        first = max(sorted(hit.start for hit in hits), key=variety, default=0)
        start = 0 if first <= lead else text.find(" ", first - lead, first) + 1 or first
        end = start + length
        if end < len(text) and (space := text.rfind(" ", end - lead, end)) > 0:
            end = space
        return self._marked("… " * (start > 0) + text[start:end] + " …" * (end < len(text)))

    def _marked(self, text: str) -> Passage:
        hits = [hit for term in self._patterns for hit in self._hits(text, term)]
        pieces, done = [], 0
        for hit in sorted(hits, key=lambda hit: (hit.start, -hit.end)):
            if hit.start >= done:
                pieces += [(text[done : hit.start], False), (text[hit.start : hit.end], True)]
                done = hit.end
        return [piece for piece in [*pieces, (text[done:], False)] if piece[0]]

    def _hits(self, text: str, term: Term) -> Iterator[Hit]:
        for found in self._patterns[term].finditer(text):
            read = words(found[0])
            if tuple(read) == term.words if term.exact else stems(read) == stems(term.words):
                yield Hit(*found.span(), term)


def _pattern(term: Term) -> re.Pattern[str]:
    """Match whatever may be the term. A stem may differ from its word in the last letter: happi, happy."""
    beginnings = term.words if term.exact else [stem[: max(2, len(stem) - 1)] for stem in stems(term.words)]
    parts = []
    for beginning in (unicodedata.normalize("NFC", beginning) for beginning in beginnings):
        # A Latin letter may stand for one with an accent.
        letters = "".join(f"[{c}\xc0-\u024f\u1e00-\u1eff]" if "a" <= c <= "z" else re.escape(c) for c in beginning)
        parts.append(letters if UNSPACED_RUN.match(beginning) else f"(?<!{LETTER}){letters}{LETTER}*")
    return re.compile(f"[{SEPARATORS}]*".join(parts), re.IGNORECASE)
