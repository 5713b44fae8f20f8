"""What the learning methods share: labels that allow for the web at hand, and names for what was learnt."""

from bisect import insort
from collections.abc import Callable, Iterable

import numpy as np

from crawlproj.focus.method import Word
from crawlproj.focus.vectors import Floats, Slots

MOST_WORDS = 50  # of each sign


class Contrast:
    """Stretches relevance to a label from 0 to 1.

    On some webs every page has much in common with the examples, such as a department's name or a language that the
    embeddings know poorly. On others no page is much like them. So the lowest quarter of the
    relevances seen counts as 0, and the highest tenth as 1.
    """

    HIGHEST_FLOOR, LEAST_SPAN, MEMORY = 0.5, 0.4, 500

    def __init__(self) -> None:
        self._seen: list[float] = []

    def label(self, relevance: float) -> float:
        if relevance <= 0:
            return 0.0
        if len(self._seen) < self.MEMORY:
            insort(self._seen, relevance)
        floor = min(self._seen[len(self._seen) // 4], self.HIGHEST_FLOOR)
        span = max(self._seen[len(self._seen) * 9 // 10] - floor, self.LEAST_SPAN)
        return min(max((relevance - floor) / span, 0.0), 1.0)


class Glossary:
    """Remembers which word a slot stands for."""

    def __init__(self) -> None:
        self._names: dict[int, tuple[str, str]] = {}

    def add(self, slots: Iterable[int], names: Iterable[tuple[str, str]]) -> None:
        self._names.update(zip(slots, names, strict=True))

    def strongest(self, weigh: Callable[[Slots], Floats]) -> list[Word]:
        """Return the words that speak most for a link and most against it, best first."""
        slots = np.fromiter(self._names, int)
        weights = weigh(slots)
        order = np.argsort(-weights)
        chosen = [n for n in order[:MOST_WORDS] if weights[n] > 0] + [n for n in order[-MOST_WORDS:] if weights[n] < 0]
        return [Word(*self._names[slots[n]], round(float(weights[n]), 3)) for n in chosen]


def logistic(odds: Floats) -> Floats:
    chance: Floats = 1 / (1 + np.exp(-np.clip(odds, -30, 30)))
    return chance
