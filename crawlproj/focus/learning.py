"""What the learning methods share: training labels scaled to the crawl, and the words behind hashed features."""

from bisect import insort
from collections.abc import Callable, Iterable

import numpy as np

from crawlproj.focus.method import Word
from crawlproj.focus.vectors import Floats, Slots

MOST_WORDS = 50  # of each sign


class LabelScale:
    """Turns a relevance into a training label: the lowest quarter of those seen becomes 0, and the highest tenth 1.

    A fixed scale would not do. On some webs every page has much in common with the examples, such as a department's
    name or a language that the embeddings know poorly. On others no page is much like them.
    """

    HIGHEST_FLOOR, LEAST_SPAN, SAMPLE_SIZE = 0.5, 0.4, 500

    def __init__(self) -> None:
        self._seen: list[float] = []

    def label(self, relevance: float) -> float:
        if relevance <= 0:
            return 0.0
        if len(self._seen) < self.SAMPLE_SIZE:
            insort(self._seen, relevance)
        floor = min(self._seen[len(self._seen) // 4], self.HIGHEST_FLOOR)
        span = max(self._seen[len(self._seen) * 9 // 10] - floor, self.LEAST_SPAN)
        return min(max((relevance - floor) / span, 0.0), 1.0)


class Vocabulary:
    """Maps each hashed feature back to its word, for the report."""

    def __init__(self) -> None:
        self._names: dict[int, tuple[str, str]] = {}

    def add(self, slots: Iterable[int], names: Iterable[tuple[str, str]]) -> None:
        self._names.update(zip(slots, names, strict=True))

    def strongest(self, weigh: Callable[[Slots], Floats]) -> list[Word]:
        """Return the words with the highest and the lowest weights, highest first."""
        slots = np.fromiter(self._names, int)
        weights = weigh(slots)
        order = np.argsort(-weights)
        chosen = [n for n in order[:MOST_WORDS] if weights[n] > 0] + [n for n in order[-MOST_WORDS:] if weights[n] < 0]
        return [Word(*self._names[slots[n]], round(float(weights[n]), 3)) for n in chosen]


def logistic(odds: Floats) -> Floats:
    chance: Floats = 1 / (1 + np.exp(-np.clip(odds, -30, 30)))
    return chance
