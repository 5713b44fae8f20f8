"""The passage of a text that has most of a query's words. PostgreSQL's ts_headline is too slow for long pages."""

import re
from collections.abc import Collection
from itertools import islice

from crawlproj.focus.words import UNSPACED, UNSPACED_RUN

LENGTH, BEFORE_MATCH = 220, 50  # characters in all, and before the first match
MOST_HITS = 60

type Passage = list[tuple[str, bool]]  # pieces of text, each with whether it is a match
LETTER = rf"[^\W_{UNSPACED}]"


def candidate_words(text: str, beginnings: Collection[str]) -> list[re.Match[str]]:
    """Return the first words of the text that begin in one of these ways. Chinese and Japanese must match whole."""
    runs = _runs(beginnings)
    spaced = "|".join(re.escape(beginning) for beginning in beginnings if beginning not in runs)
    pattern = "|".join([*runs, *[f"(?<!{LETTER})(?:{spaced}){LETTER}*"] * bool(spaced)])
    return list(islice(re.finditer(pattern, text, re.IGNORECASE), MOST_HITS)) if pattern else []


def _runs(words: Collection[str]) -> list[str]:
    return sorted(filter(UNSPACED_RUN.fullmatch, words), key=len, reverse=True)


def best_passage(text: str, hits: list[re.Match[str]], matching: Collection[str], limit: int | None = None) -> Passage:
    """`limit` is the most characters that the page allows, which here include the marks of omission."""
    length = LENGTH if limit is None else min(LENGTH, limit - len("…  …"))
    if length <= 0:
        return []
    hits, lead = [hit for hit in hits if hit[0] in matching], BEFORE_MATCH * length // LENGTH

    def variety(start: int) -> int:
        return len({hit[0].lower() for hit in hits if start <= hit.start() < start + length - lead})

    first = max((hit.start() for hit in hits), key=variety, default=0)
    start = 0 if first <= lead else text.find(" ", first - lead, first) + 1 or first
    end = start + length
    if end < len(text) and (space := text.rfind(" ", end - lead, end)) > 0:
        end = space
    passage = "… " * (start > 0) + " ".join(text[start:end].split()) + " …" * (end < len(text))
    pieces: Passage = []
    for piece in filter(None, re.split(f"({'|'.join([*_runs(matching), f'{LETTER}+'])})", passage)):
        if piece in matching or not pieces or pieces[-1][1]:
            pieces.append((piece, piece in matching))
        else:
            pieces[-1] = (pieces[-1][0] + piece, False)
    return pieces
