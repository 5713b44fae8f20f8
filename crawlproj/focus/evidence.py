"""The default method: all the evidence on a URL, pooled over its links, and weighed by what the crawl has shown.

It is a Bayesian logistic regression, updated after each page as an extended Kalman filter. The measures of a lead
start with the weights in prior.py, and have a full covariance, so that a few dozen pages can overturn those weights
on another kind of web. Terms and the meaning of names start at 0, and have a variance each.
"""

from collections.abc import Sequence

import numpy as np

from crawlproj.focus.clues import Lead
from crawlproj.focus.learning import Contrast, Glossary, logistic
from crawlproj.focus.method import Method
from crawlproj.focus.prior import PRIOR
from crawlproj.focus.signs import (
    LEARNT_DIMENSIONS,
    MEASURES,
    SignReader,
)
from crawlproj.focus.topic import Topic
from crawlproj.focus.vectors import SLOTS

DOUBT = 0.3
SCALE_DOUBT = 0.3
MEANING_SPREAD = 1.0
DRIFT = 0.001
CURIOSITY = 0.0
SHARP = 1.0


class Evidence(Method):
    def __init__(self, topic: Topic) -> None:
        super().__init__(topic)
        self.reader, self._contrast, self._glossary = SignReader(topic), Contrast(), Glossary()
        weights, means, spreads = np.array([PRIOR[name] for name in MEASURES]).T
        self._means = means
        n = len(MEASURES)
        c = np.diag((DOUBT / spreads) ** 2)
        c[-1, -1] = 1
        for group in ("URL anchors", "context heading", "parents"):
            w = weights * [name.split(":")[0] in group for name in MEASURES]
            c += SCALE_DOUBT**2 * np.outer(w, w)
        self._first = np.zeros((n + LEARNT_DIMENSIONS,) * 2)
        self._first[:n, :n] = c
        self._first[n:, n:] = np.eye(LEARNT_DIMENSIONS) * MEANING_SPREAD**2
        self._covariance = self._first.copy()
        self._weights = np.concatenate([weights, np.zeros(LEARNT_DIMENSIONS)])
        self._means = np.concatenate([means, np.zeros(LEARNT_DIMENSIONS)])
        self._term_weights, self._term_variances = np.zeros(SLOTS, np.float32), np.ones(SLOTS, np.float32)

    def rank(self, leads: Sequence[Lead]) -> Sequence[float]:
        signs = self.reader.read(leads)
        slots, values = np.concatenate([one.slots for one in signs]), np.concatenate([one.values for one in signs])
        starts = np.cumsum([0, *[len(one.slots) for one in signs[:-1]]])
        rows = np.concatenate([one.row for one in signs]).reshape(len(signs), -1)
        odds = rows @ self._weights.astype(np.float32) - self._means @ self._weights
        odds += np.add.reduceat(self._term_weights.take(slots) * values, starts)
        if CURIOSITY:
            odds += CURIOSITY * np.sqrt(np.add.reduceat(self._term_variances.take(slots) * values * values, starts))
        return logistic(odds).tolist()

    def learn(self, lead: Lead, relevance: float) -> None:
        signs = self.reader.read([lead])[0]
        slots, back = np.unique(signs.slots, return_inverse=True)
        row, values = signs.row - self._means, np.bincount(back, signs.values)
        pull, term_pull = self._covariance @ row, self._term_variances[slots] * values
        variance = row @ pull + term_pull @ values
        chance = logistic(self._weights @ row + self._term_weights[slots] @ values)
        curvature = max(chance * (1 - chance), 0.1)
        step = SHARP / (1 + SHARP * curvature * variance)
        error = self._contrast.label(relevance) - chance
        self._weights += step * error * pull
        self._term_weights[slots] += step * error * term_pull
        self._covariance -= np.outer(step * curvature * pull, pull)
        self._covariance += DRIFT * (self._first - self._covariance)
        self._term_variances[slots] -= step * curvature * term_pull**2
