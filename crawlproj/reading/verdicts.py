"""What may be said of a page, and what that makes it worth to a crawl for children."""

import math
from enum import StrEnum

HIGHEST_GRADE = 18  # 0 is kindergarten, and from 13 up is college
LEAST_KEPT = 0.6


class Verdict(StrEnum):
    OFFENSIVE = "offensive"
    KEPT = "kept"
    TOO_HARD = "too_hard"
    UNRATED = "unrated"


def readability(grade: float, max_grade: float) -> float:
    """Fall from 1 at kindergarten to 0.6 at `max_grade`. Harder pages have half of that at most."""
    if grade <= max_grade:
        return 1 - (1 - LEAST_KEPT) * grade / max(max_grade, 1)
    return LEAST_KEPT / 2 * math.exp((max_grade - grade) / 2)
