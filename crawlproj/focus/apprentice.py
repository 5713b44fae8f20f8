"""Online relevance feedback, after Chakrabarti, Punera and Subramanyam (2002).

The topic judge is the critic. The apprentice learns from its verdicts which words, at which offsets from a link,
promise a relevant page. Offsets count words here; the paper counts the leaves of the document's tree.
"""

from collections.abc import Sequence

import numpy as np

from crawlproj.focus.bayes import NaiveBayes, described, promises, relevance_band
from crawlproj.focus.clues import Clue, Lead
from crawlproj.focus.learning import Contrast, Glossary
from crawlproj.focus.method import Parent, Word
from crawlproj.focus.topic import Topic
from crawlproj.focus.vectors import SLOTS, Slots, term

FURTHEST = 5
FIRST_LESSONS = 20  # until it has had so many, the crawl is best-first


class Apprentice(Parent):
    def __init__(self, topic: Topic) -> None:
        super().__init__(topic)
        self._bayes, self._contrast, self._glossary = NaiveBayes(), Contrast(), Glossary()
        self._lessons = 0

    def rank(self, leads: Sequence[Lead]) -> Sequence[float]:
        if self._lessons < FIRST_LESSONS:
            return super().rank(leads)
        links = [link for lead in leads for link in described(lead, _features)]
        return promises(leads, self._bayes.odds(links, np.zeros(len(links), int)))

    def learn(self, lead: Lead, relevance: float) -> None:
        self._lessons += 1
        label = self._contrast.label(relevance)
        for clue, features in zip(lead.clues, described(lead, _features), strict=True):
            self._bayes.learn(features, label)
            names = [(word.lower(), f"offset {offset:+}" if offset else "anchor") for offset, word in _placed(clue)]
            self._glossary.add(features[1:].tolist(), names)

    def words(self) -> list[Word]:
        return self._glossary.strongest(self._bayes.weights)


def _placed(clue: Clue) -> list[tuple[int, str]]:
    before, after = clue.before.split()[-FURTHEST:], clue.after.split()[:FURTHEST]
    return [*enumerate(before, -len(before)), *((0, word) for word in clue.anchor.split()), *enumerate(after, 1)]


def _features(clue: Clue) -> Slots:
    placed = [(term(word) + 7919 * offset) % SLOTS for offset, word in _placed(clue)]
    return np.array([term(relevance_band(clue)), *placed])
