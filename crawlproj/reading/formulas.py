"""The classic readability formulas. Each takes plain counts, so that it can be checked against a worked example."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from crawlproj.reading.passage import Passage
from crawlproj.reading.words import is_familiar

# No package has the Harris-Jacobson word list. With the longer Dale-Chall list, scores are this much too low.
SUBSTITUTE_OFFSET = 1.04

_DALE_CHALL_GRADES = ((4, 5, 10, 11), (3, 5, 15, 17))  # 5.x is grades 5 and 6, 6.x is 7 and 8, and so on
_HARRIS_JACOBSON_GRADES = ((1.3, 2, 3, 4, 5, 5.2, 6, 7, 8), (1, 1.8, 2.9, 4, 5.5, 5.9, 7.3, 9.2, 11.3))
# Sentences per 100 words at the evenly spaced ticks of Fry's graph.
_FRY_TICKS = (
    *(2, 2.5, 3, 3.3, 3.5, 3.6, 3.7, 3.8, 4, 4.2, 4.3, 4.5, 4.8, 5, 5.2),
    *(5.6, 5.9, 6.3, 6.7, 7.1, 7.7, 8.3, 9.1, 10, 11.1, 12.5, 14.3, 16.7, 20, 25),
)
# The upper border of grades 1 to 12, each a straight line on that graph between two (syllables, sentences) points.
_FRY_BORDERS = (
    *((109, 10, 132.2, 23), (109, 7.9, 140.2, 23), (109, 6.5, 142, 18), (109.55, 5.8, 144.3, 14.3)),
    *((109.55, 5.15, 146, 12.5), (112, 4.2, 149, 11.2), (120, 3.58, 153, 9.1), (127, 3.2, 157, 8.6)),
    *((137.2, 3.1, 159.5, 8.2), (144.1, 2.5, 164, 7.6), (149, 2.5, 168, 7.2), (155.5, 2.4, 170.2, 7.1)),
)


def dale_chall(unfamiliar: float, sentence_length: float) -> float:
    """Return the raw score of 1948, given the percentage of unfamiliar words and the words per sentence."""
    return 0.1579 * unfamiliar + 0.0496 * sentence_length + (3.6365 if unfamiliar > 5 else 0)


def harris_jacobson(unfamiliar: float, sentence_length: float) -> float:
    """Return the raw score of the wide-range formula. Its percentage counts each unfamiliar word once."""
    return 0.245 * unfamiliar + 0.160 * sentence_length + 0.642


def fry(syllables: float, sentences: float) -> int:
    """Return the grade on Fry's graph for these counts per 100 words; 13 stands for all beyond school."""
    across, up = min(max(syllables, 108), 182), _fry_height(sentences)
    for grade, (x1, y1, x2, y2) in enumerate(_FRY_LINES, 1):
        if across <= x1 + (x2 - x1) * (up - y1) / (y2 - y1):
            return grade
    return 13


def _fry_height(sentences: float) -> float:
    return float(np.interp(sentences, _FRY_TICKS, range(len(_FRY_TICKS))))


_FRY_LINES = [(x1, _fry_height(y1), x2, _fry_height(y2)) for x1, y1, x2, y2 in _FRY_BORDERS]


def dale_chall_grade(score: float) -> float:
    """Return the grade for a raw score. The formula tells no grades apart below the fourth."""
    return float(np.interp(score, *_DALE_CHALL_GRADES))


def harris_jacobson_grade(score: float) -> float:
    return float(np.interp(score, *_HARRIS_JACOBSON_GRADES))


class Scores(NamedTuple):
    dale_chall: float
    harris_jacobson: float
    fry: int


def apply_formulas(passage: Passage, harris_jacobson_words: Container[str] | None = None) -> Scores:
    """`harris_jacobson_words` is that formula's own list, for those who have it."""
    size = len(passage.words)
    length = size / len(passage.sentences)
    if harris_jacobson_words:
        distinct: float = sum(not is_familiar(w, harris_jacobson_words) for w in passage.counts.keys() - passage.names)
    else:
        distinct = passage.word_features.totals(np.ones(len(passage.counts), int))["unfamiliar"]
    return Scores(
        dale_chall(100 * passage.totals["unfamiliar"] / size, length),
        harris_jacobson(100 * distinct / size, length) + (0 if harris_jacobson_words else SUBSTITUTE_OFFSET),
        fry(100 * passage.totals["syllables"] / size, 100 / length),
    )
