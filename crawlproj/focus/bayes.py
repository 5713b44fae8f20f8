"""Naive Bayes over hashed features, which learns by counting, and what the two methods built on it share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from crawlproj.focus.clues import Clue, Lead
from crawlproj.focus.learning import logistic
from crawlproj.focus.vectors import SLOTS, Floats, Slots

PRIOR_COUNT = 12.0  # smoothing: each feature starts with this count, among good and bad links alike
POOLING = 0.5  # a lesson counts so much for the other models, since each alone would learn from too few


class NaiveBayes:
    """Several models side by side, each with a count of good and of bad links for every feature."""

    def __init__(self, models: int = 1) -> None:
        self._counts = np.zeros((models, SLOTS, 2), np.float32)
        self._totals = np.ones((models, 2))

    def learn(self, features: Slots, label: float, model: int = 0) -> None:
        """A label between 0 and 1 counts in part for each class."""
        counts = np.outer(np.where(np.arange(len(self._totals)) == model, 1, POOLING), (label, 1 - label))
        self._counts[:, features] += counts[:, None]
        self._totals += counts

    def weights(self, features: Slots, models: Slots | int = 0) -> Floats:
        """Return log P(feature | good) - log P(feature | bad)."""
        totals = self._totals
        counts = self._counts.reshape(-1, 2).take(models * SLOTS + features, 0)
        shares = counts * (totals.sum(1, keepdims=True) / totals).take(models, 0) + PRIOR_COUNT
        ratios: Floats = np.log(shares[:, 0] / shares[:, 1])
        return ratios

    def odds(self, links: Sequence[Slots], models: Slots) -> Floats:
        """Return the log odds that each link is good, by the model chosen for it."""
        owners = np.repeat(np.arange(len(links)), list(map(len, links)))
        evidence = np.bincount(owners, self.weights(np.concatenate(links), models[owners]), len(links))
        odds: Floats = np.log(self._totals[:, 0] / self._totals[:, 1])[models] + evidence
        return odds


def clue_features(lead: Lead, extract: Callable[[Clue], Any]) -> list[Any]:
    """Return `extract(clue)` for each of the lead's clues. The results are kept in the lead's memo."""
    memo: list[Any] = lead.memo or []
    if len(memo) < len(lead.clues):
        lead.memo = memo = [*memo, *map(extract, lead.clues[len(memo) :])]
    return memo


def promises(leads: Sequence[Lead], odds: Floats) -> list[float]:
    """Given the log odds from the words of each clue, return each lead's promise.

    The parent's relevance sets the prior. A lead gets the mean of its links, since the highest of many noisy
    estimates would favour whatever is linked most.
    """
    parents = np.array([clue.relevance for lead in leads for clue in lead.clues])
    counts = np.array([len(lead.clues) for lead in leads])
    totals = np.add.reduceat(odds + np.log(parents + 0.01), np.cumsum(counts) - counts)
    return list(logistic(totals / counts))


def relevance_band(clue: Clue) -> str:
    """Return the parent's relevance as a word that no page holds."""
    return f"<{'abcd'[min(int(clue.relevance * 4), 3)]}>"
