"""Text experience models: experiences are clustered, and each cluster has a Naive Bayes model of its own.

An experience is a link's parent relevance and the words near it, labelled by the relevance of its target.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crawlproj.focus.bayes import NaiveBayes, clue_features, promises, relevance_band
from crawlproj.focus.clues import Clue, Lead
from crawlproj.focus.learning import LabelScale, Vocabulary
from crawlproj.focus.method import Parent, Word
from crawlproj.focus.topic import Topic
from crawlproj.focus.vectors import Floats, Slots, embed, term

LEAST_EXPERIENCES = 50  # experiences; until then the crawl is best-first
LAST_CLUSTERING = 6_400  # they are clustered anew each time their number doubles, up to this one
CONTEXT_WORDS = 4  # words on each side


class Observation(NamedTuple):
    features: Slots
    point: Floats  # the parent's relevance, and the meaning of the words


class Experience(Parent):
    clusters = 3

    def __init__(self, topic: Topic) -> None:
        super().__init__(topic)
        self._bayes, self._labels, self._vocabulary = NaiveBayes(self.clusters), LabelScale(), Vocabulary()
        self._experiences: deque[tuple[Observation, float]] = deque(maxlen=LAST_CLUSTERING)
        self._centres: Floats | None = None
        self._cluster_at = LEAST_EXPERIENCES

    def rank(self, leads: Sequence[Lead]) -> Sequence[float]:
        if self._centres is None:
            return super().rank(leads)
        features, points = zip(*(one for lead in leads for one in clue_features(lead, _observe)), strict=True)
        odds = self._bayes.odds(features, nearest(np.array(points), self._centres))
        return promises(leads, odds)

    def learn(self, lead: Lead, relevance: float) -> None:
        label = self._labels.label(relevance)
        for clue, observation in zip(lead.clues, clue_features(lead, _observe), strict=True):
            self._experiences.append((observation, label))
            self._vocabulary.add(
                observation.features[1:].tolist(), [(w.lower(), "near the link") for w in _context(clue)]
            )
            if self._centres is not None:
                self._bayes.learn(observation.features, label, nearest(observation.point[None], self._centres)[0])
        if len(self._experiences) >= self._cluster_at:
            self._cluster_at *= 2
            self._fit()

    def words(self) -> list[Word]:
        def mean_weights(slots: Slots) -> Floats:
            mean: Floats = np.mean([self._bayes.weights(slots, cluster) for cluster in range(self.clusters)], 0)
            return mean

        return self._vocabulary.strongest(mean_weights)

    def _fit(self) -> None:
        points = np.array([observation.point for observation, _ in self._experiences])
        self._centres, self._bayes = k_means(points, self.clusters), NaiveBayes(self.clusters)
        for (observation, label), cluster in zip(self._experiences, nearest(points, self._centres), strict=True):
            self._bayes.learn(observation.features, label, cluster)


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


def _context(clue: Clue) -> list[str]:
    return [*clue.before.split()[-CONTEXT_WORDS:], *clue.anchor.split(), *clue.after.split()[:CONTEXT_WORDS]]


def _observe(clue: Clue) -> Observation:
    context = _context(clue)
    point = np.empty(33, np.float32)
    point[0], point[1:] = clue.relevance, embed([" ".join(context)])[0, :32]
    return Observation(np.array(list(map(term, [relevance_band(clue), *context]))), point)
