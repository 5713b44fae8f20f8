"""Keeps the priorities of waiting URLs in step with a method that learns, at the same cost for any frontier.

It holds only the best leads. After each round of a few pages it scores a bounded number again: the best, and the others
in turn. It publishes to the frontier the new scores that could alter the next choices, and those that changed most.
"""

from collections.abc import Sequence

import numpy as np

from crawlproj.errors import UserError
from crawlproj.focus.clues import Clue, FetchResult, Lead
from crawlproj.focus.method import Method
from crawlproj.focus.vectors import Floats, Slots
from crawlproj.runtime.cache import RecentCache

CAPACITY = 20_000
MOST_CLUES = 24  # of one URL; after that, only a link from a better page than any so far counts
RESCORED_BEST, RESCORED_IN_TURN = 48, 160  # leads in each round
PUBLISHED_BEST, PUBLISHED_CHANGES = 16, 16  # scores in each round
LONGEST_ROUND = 8  # pages
MOST_ROUNDS = 8  # whose work is done at one time


def most_in_flight(pages: int) -> int:
    """Return how many requests may be in flight after so many pages. Early on, each result changes the next choice."""
    return 1 + pages // 100


class Ranker:
    def __init__(self, method: Method, capacity: int = CAPACITY) -> None:
        self.method = method
        self._learns = type(method).learn is not Method.learn
        self._capacity = capacity
        self._leads: list[Lead] = []
        self._places: dict[str, int] = {}
        self._scores = np.zeros((3, 256))  # rows: the promise, the one last published, and the lesson count then
        self._closed: RecentCache[str, bool] = RecentCache(10 * capacity)
        self._changes: dict[str, float] = {}
        self._turn = self._lessons = self._reranked_at = 0

    def __len__(self) -> int:
        return len(self._leads)

    def clues_held(self, url: str) -> int:
        return len(self._leads[self._places[url]].clues) if url in self._places else 0

    def see(self, result: FetchResult) -> dict[str, list[Clue]]:
        """Learn from a page, and take in its links. Return the clues that were new, by URL."""
        lead = self.close(result.url)
        if result.redirect:
            return self.add({result.redirect: lead.clues}) if lead else {}
        if lead:
            self.learn(lead, result.relevance)
        return self.add({url: [clue] for url, clue in result.clues.items()})

    def learn(self, lead: Lead, relevance: float) -> None:
        self.method.learn(lead, relevance)
        self._lessons += 1

    def add(self, clues: dict[str, list[Clue]]) -> dict[str, list[Clue]]:
        """Take in clues, and score the leads to which they are new. Return those clues, by URL."""
        self._evict()
        touched: dict[str, list[Clue]] = {}
        for url, found in clues.items():
            if found and not self._closed.get(url):
                lead = self._leads[self._places[url]] if url in self._places else self._open(url)
                for clue in found:
                    if _is_new(clue, lead.clues):
                        lead.clues.append(clue)
                        touched.setdefault(url, []).append(clue)
        self._publish(self._score(np.array([self._places[url] for url in touched], int)))
        return touched

    def close(self, url: str, for_good: bool = True) -> Lead | None:
        """Learn that a URL waits no longer. Return its lead, if that was held."""
        self._closed[url] = for_good
        self._changes.pop(url, None)
        return self._remove(url) if url in self._places else None

    def promise(self, url: str) -> float:
        return float(self._scores[0, self._places[url]]) if url in self._places else 0.0

    def best(self, count: int) -> list[Lead]:
        """Return the most promising leads, best first."""
        return [self._leads[place] for place in np.argsort(-self._scores[0, : len(self)])[:count]]

    def changes(self) -> dict[str, float]:
        """Score leads again if there were lessons, and return the promises that the frontier must be told."""
        # One more lesson changes less, the more there have been.
        rounds = (self._lessons - self._reranked_at) // min(most_in_flight(self._lessons), LONGEST_ROUND)
        if self._learns and rounds and self._leads:
            self._reranked_at = self._lessons
            self._rerank(min(rounds, MOST_ROUNDS))
        changes, self._changes = self._changes, {}
        return changes

    def _rerank(self, rounds: int) -> None:
        promises, published, scored_at = self._scores[:, : len(self)]
        in_turn = (self._turn + np.arange(min(RESCORED_IN_TURN * rounds, len(self)))) % len(self)
        self._turn = int(in_turn[-1]) + 1
        due = np.union1d(in_turn, _highest(promises, RESCORED_BEST * rounds))
        for _ in range(4):  # when the best fall, others come up whose scores are old
            self._score(due[scored_at[due] < self._lessons])
            due = _highest(promises, PUBLISHED_BEST * rounds)
        overrated = _highest(published, 2 * RESCORED_BEST * rounds)
        overrated = overrated[published[overrated] >= promises[due].min()]
        wrong = np.unique(
            np.concatenate([due, overrated, _highest(abs(promises - published), PUBLISHED_CHANGES * rounds)])
        )
        self._publish(wrong[promises[wrong] != published[wrong]])

    def _score(self, places: Slots) -> Slots:
        if len(places):
            promises = np.array(self.method.rank([self._leads[place] for place in places.tolist()]))
            numbers = promises.shape == places.shape and promises.dtype.kind in "bif"
            if not (numbers and ((promises >= 0) & (promises <= 1)).all()):
                name = type(self.method).__name__
                raise UserError(f"The method {name} gave no usable ranks: return a number from 0 to 1 for each lead.")
            self._scores[0, places], self._scores[2, places] = promises, self._lessons
        return places

    def _publish(self, places: Slots) -> None:
        promises = self._scores[1, places] = self._scores[0, places]
        self._changes.update(zip([self._leads[place].url for place in places.tolist()], promises.tolist(), strict=True))

    def _open(self, url: str) -> Lead:
        if len(self) == self._scores.shape[1]:
            self._scores = np.hstack([self._scores, self._scores])
        self._places[url] = len(self)
        self._leads.append(Lead(url))
        return self._leads[-1]

    def _remove(self, url: str) -> Lead:
        place, last = self._places.pop(url), self._leads.pop()
        if last.url == url:
            return last
        lead, self._leads[place], self._places[last.url] = self._leads[place], last, place
        self._scores[:, place] = self._scores[:, len(self)]
        return lead

    def _evict(self) -> None:
        if (excess := len(self) - self._capacity) > 0:
            promises, published, _ = self._scores[:, : len(self)]
            worst = _highest(-promises, excess)
            self._publish(worst[promises[worst] != published[worst]])
            for url in [self._leads[place].url for place in worst]:
                self._remove(url)


def _is_new(clue: Clue, known: Sequence[Clue]) -> bool:
    if len(known) >= MOST_CLUES and (len(known) >= 2 * MOST_CLUES or clue.relevance <= max(c.relevance for c in known)):
        return False
    return clue.source not in [other.source for other in known]


def _highest(values: Floats, count: int) -> Slots:
    return np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))
