"""What the learning methods share: labels that allow for the web at hand, and names for what was learnt."""

from collections.abc import Callable, Iterable

import numpy as np

from crawlproj.focus.method import Word
from crawlproj.focus.vectors import Floats, Slots

MOST_WORDS = 50  # of each sign


class Contrast:
    """Stretches relevance to a label from 0 to 1.

    On some webs every page has much in common with the examples, such as a department's name or a language that the
    embeddings know poorly. The lower third of the relevances seen shows how much, and counts as 0.
    """

    TOP, HIGHEST_FLOOR, MEMORY = 0.85, 0.6, 500

    def __init__(self) -> None:
        self._seen: list[float] = []
        self._floor = 0.0

    def label(self, relevance: float) -> float:
        if relevance > 0 and len(self._seen) < self.MEMORY:
            self._seen.append(relevance)
            self._floor = min(sorted(self._seen)[len(self._seen) // 3], self.HIGHEST_FLOOR)
        return min(max((relevance - self._floor) / (self.TOP - self._floor), 0.0), 1.0)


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
