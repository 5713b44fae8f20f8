"""What may be said of a page, and what that makes it worth to a crawl for children."""

import math
from enum import StrEnum

HIGHEST_GRADE = 18  # 0 is kindergarten, and from 13 up is college
LEAST_KEPT = 0.6
OLDEST_CHILD = 8  # the grade beyond which pages of work and study for adults may be kept
ADULT_LABEL, SET_BY_PERSON = "it labels itself adult", "set by a person"


class Verdict(StrEnum):
    OFFENSIVE = "offensive"
    UNSUITABLE = "unsuitable"
    KEPT = "kept"
    TOO_HARD = "too_hard"
    UNRATED = "unrated"


def cut_off(max_grade: float) -> float:
    """Return the highest estimate that is kept. It allows for the estimate's error, which is less for easy texts."""
    return round(max_grade + min(0.5 + 0.2 * max_grade, 1.5), 1)


def readability(grade: float, max_grade: float) -> float:
    """Fall from 1 at kindergarten to 0.6 at the cut-off. Harder pages have half of that at most."""
    if grade <= (highest := cut_off(max_grade)):
        return 1 - (1 - LEAST_KEPT) * grade / highest
    return LEAST_KEPT / 2 * math.exp((highest - grade) / 2)
