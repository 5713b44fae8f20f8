"""How far our grade and the three formulas agree on the same pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.stats import spearmanr

from crawlproj.reading.formulas import dale_chall_grade, harris_jacobson_grade
from crawlproj.reading.verdicts import cut_off

MEASURES = ("Our grade", "Dale-Chall", "Harris-Jacobson", "Fry")


@dataclass(frozen=True)
class Agreement:
    first: str
    second: str
    correlation: float | None  # Spearman's; None if either gives every page the same score
    gap: float  # the median of the second's grade less the first's
    same_verdict: float  # share of pages


def agreements(pages: Sequence[Sequence[float]], max_grade: float) -> list[Agreement]:
    """Compare each pair of measures, given each page's scores in the order of MEASURES."""
    scores = np.array(pages, float).T
    ours, dale_chall, harris_jacobson, fry = scores
    grades = np.array([ours, [*map(dale_chall_grade, dale_chall)], [*map(harris_jacobson_grade, harris_jacobson)], fry])
    varies, kept = np.ptp(scores, axis=1) > 0, grades <= cut_off(max_grade)
    return [
        Agreement(
            MEASURES[a],
            MEASURES[b],
            float(spearmanr(scores[a], scores[b])[0]) if varies[a] and varies[b] else None,
            float(np.median(grades[b] - grades[a])),
            float(np.mean(kept[a] == kept[b])),
        )
        for a, b in combinations(range(len(MEASURES)), 2)
    ]
