"""Text experience models: experiences are clustered, and each cluster has a Naive Bayes model of its own.

An experience is a link's parent relevance and the words near it, labelled by the relevance of its target.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crawlproj.focus.bayes import NaiveBayes, described, promises, relevance_band
from crawlproj.focus.clues import Clue, Lead
from crawlproj.focus.learning import Contrast, Glossary
from crawlproj.focus.method import Parent, Word
from crawlproj.focus.topic import Topic
from crawlproj.focus.vectors import Floats, Slots, embed, term

ENOUGH = 50  # experiences; until then the crawl is best-first
LAST_CLUSTERING = 6_400  # they are clustered anew each time their number doubles, up to this one
NEAR = 4  # words on each side


class Situation(NamedTuple):
    features: Slots
    point: Floats  # the parent's relevance, and the meaning of the words


class Experience(Parent):
    clusters = 3

    def __init__(self, topic: Topic) -> None:
        super().__init__(topic)
        self._bayes, self._contrast, self._glossary = NaiveBayes(self.clusters), Contrast(), Glossary()
        self._experiences: deque[tuple[Situation, float]] = deque(maxlen=LAST_CLUSTERING)
        self._centres: Floats | None = None
        self._cluster_at = ENOUGH

    def rank(self, leads: Sequence[Lead]) -> Sequence[float]:
        if self._centres is None:
            return super().rank(leads)
        features, points = zip(*(one for lead in leads for one in described(lead, _situation)), strict=True)
        odds = self._bayes.odds(features, nearest(np.array(points), self._centres))
        return promises(leads, odds)

    def learn(self, lead: Lead, relevance: float) -> None:
        label = self._contrast.label(relevance)
        for clue, situation in zip(lead.clues, described(lead, _situation), strict=True):
            self._experiences.append((situation, label))
            self._glossary.add(situation.features[1:].tolist(), [(w.lower(), "near the link") for w in _near(clue)])
            if self._centres is not None:
                self._bayes.learn(situation.features, label, nearest(situation.point[None], self._centres)[0])
        if len(self._experiences) >= self._cluster_at:
            self._cluster_at *= 2
            self._fit()

    def words(self) -> list[Word]:
        def mean_weights(slots: Slots) -> Floats:
            mean: Floats = np.mean([self._bayes.weights(slots, cluster) for cluster in range(self.clusters)], 0)
            return mean

        return self._glossary.strongest(mean_weights)

    def _fit(self) -> None:
        points = np.array([situation.point for situation, _ in self._experiences])
        self._centres, self._bayes = k_means(points, self.clusters), NaiveBayes(self.clusters)
        for (situation, label), cluster in zip(self._experiences, nearest(points, self._centres), strict=True):
            self._bayes.learn(situation.features, label, cluster)


def nearest(points: Floats, centres: Floats) -> Slots:
    found: Slots = ((centres * centres).sum(1) - 2 * points @ centres.T).argmin(1)
    return found


def k_means(points: Floats, count: int) -> Floats:
    """Return the centres after ten of Lloyd's rounds. They start spread over the first coordinate, not at random."""
    centres = np.array([part.mean(0) for part in np.array_split(points[points[:, 0].argsort(kind="stable")], count)])
    for _ in range(10):
        clusters = nearest(points, centres)
        for cluster in np.unique(clusters):
            centres[cluster] = points[clusters == cluster].mean(0)
    return centres


def _near(clue: Clue) -> list[str]:
    return [*clue.before.split()[-NEAR:], *clue.anchor.split(), *clue.after.split()[:NEAR]]


def _situation(clue: Clue) -> Situation:
    near = _near(clue)
    point = np.empty(33, np.float32)
    point[0], point[1:] = clue.relevance, embed([" ".join(near)])[0, :32]
    return Situation(np.array(list(map(term, [relevance_band(clue), *near]))), point)
