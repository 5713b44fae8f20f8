"""Online relevance feedback, after Chakrabarti, Punera and Subramanyam (2002).

A Naive Bayes model (the paper's "apprentice") learns which words, at which offsets from a link, predict a relevant
page. The topic judge (its "critic") gives the labels. Offsets count words here; the paper counts the tree's leaves.
"""

from collections.abc import Sequence

import numpy as np

from crawlproj.focus.bayes import NaiveBayes, clue_features, promises, relevance_band
from crawlproj.focus.clues import Clue, Lead
from crawlproj.focus.learning import LabelScale, Vocabulary
from crawlproj.focus.method import Parent, Word
from crawlproj.focus.topic import Topic
from crawlproj.focus.vectors import SLOTS, Slots, term

MAX_OFFSET = 5
LEAST_LESSONS = 20  # with fewer, links are ranked by their page's relevance


class Apprentice(Parent):
    def __init__(self, topic: Topic) -> None:
        super().__init__(topic)
        self._bayes, self._labels, self._vocabulary = NaiveBayes(), LabelScale(), Vocabulary()
        self._lessons = 0

    def rank(self, leads: Sequence[Lead]) -> Sequence[float]:
        if self._lessons < LEAST_LESSONS:
            return super().rank(leads)
        links = [link for lead in leads for link in clue_features(lead, _features)]
        return promises(leads, self._bayes.odds(links, np.zeros(len(links), int)))

    def learn(self, lead: Lead, relevance: float) -> None:
        self._lessons += 1
        label = self._labels.label(relevance)
        for clue, features in zip(lead.clues, clue_features(lead, _features), strict=True):
            self._bayes.learn(features, label)
            names = [
                (word.lower(), f"offset {offset:+}" if offset else "anchor") for offset, word in _words_by_offset(clue)
            ]
            self._vocabulary.add(features[1:].tolist(), names)

    def words(self) -> list[Word]:
        return self._vocabulary.strongest(self._bayes.weights)


def _words_by_offset(clue: Clue) -> list[tuple[int, str]]:
    before, after = clue.before.split()[-MAX_OFFSET:], clue.after.split()[:MAX_OFFSET]
    return [*enumerate(before, -len(before)), *((0, word) for word in clue.anchor.split()), *enumerate(after, 1)]


def _features(clue: Clue) -> Slots:
    slots = [(term(word) + 7919 * offset) % SLOTS for offset, word in _words_by_offset(clue)]
    return np.array([term(relevance_band(clue)), *slots])
