"""Ranks links by the chance that they lead to pages which children can read.

The log odds are a sum of three parts:
- a prior, from how readable or kid-related the link's page is, and how kid-related its anchor, URL and context are;
- success rates so far, by linking page and by host. A page whose links were readable is a directory: its other links
  go first, and so do the pages in its folder, however hard they are to read;
- the prediction of the `evidence` method, which counts for more as it learns.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from crawlproj.focus.clues import Lead
from crawlproj.focus.evidence import Evidence
from crawlproj.focus.learning import logistic
from crawlproj.focus.method import Method, Word
from crawlproj.focus.topic import Topic
from crawlproj.focus.words import url_parts
from crawlproj.reading.audience import kid_relatedness
from crawlproj.runtime.cache import RecentCache

AUDIENCE = "stories, games, rhymes and fun activities for kids and young children"
# In log odds.
INTERCEPT, PARENT_WEIGHT, ANCHOR_WEIGHT, CONTEXT_WEIGHT = -2.5, 3.5, 1.5, 0.5
SUCCESS_WEIGHT = 4.0  # the gap between a group with no good link and one with no bad link
LEARNER_WEIGHT, LEARNER_HALFWAY = 1.5, 60  # the learner's weight, and the lessons after which it has half of that
PRIOR_COUNT = 1.5  # a success rate counts for half when it has so many outcomes
USUAL_OUTCOME = 0.35  # which moves the odds neither way


class _SuccessRates:
    """The mean outcome of each group of links, as log odds for the group's next link. Older outcomes count less."""

    def __init__(self) -> None:
        self._tallies: RecentCache[str, tuple[float, float]] = RecentCache(100_000)

    def add(self, group: str, outcome: float) -> None:
        surplus, number = self._tallies.get(group) or (0.0, 0.0)
        self._tallies[group] = (0.9 * surplus + outcome - USUAL_OUTCOME, 0.9 * number + 1)

    def odds(self, group: str) -> float:
        tally = self._tallies.get(group)
        return SUCCESS_WEIGHT * tally[0] / (tally[1] + PRIOR_COUNT) if tally else 0.0


@dataclass(slots=True)
class _Memo:
    learner_lead: Lead  # with the same clues, for the learner's own memo
    host: str
    section: str
    prior_odds: float = -math.inf
    sources: list[str] = field(default_factory=list)  # for each clue, the group of links that it belongs to


class _QuickEvidence(Evidence):
    reads_names = False  # the sentence model's time goes to the pages' passages


class ReadableLinks(Method):
    def __init__(self, topic: Topic) -> None:
        super().__init__(topic)
        self._learner = _QuickEvidence(topic)
        self._sources, self._hosts, self._directories = _SuccessRates(), _SuccessRates(), _SuccessRates()
        self._lessons = 0

    def rank(self, leads: Sequence[Lead]) -> Sequence[float]:
        memos = list(map(_memo, leads))
        odds = np.array([self._odds(memo) for memo in memos])
        if self._lessons:
            chances = np.clip(self._learner.rank([memo.learner_lead for memo in memos]), 1e-4, 1 - 1e-4)
            odds += LEARNER_WEIGHT * self._lessons / (self._lessons + LEARNER_HALFWAY) * np.log(chances / (1 - chances))
        return list(logistic(odds).tolist())

    def learn(self, lead: Lead, relevance: float) -> None:
        memo = _memo(lead)
        self._lessons += 1
        self._learner.learn(memo.learner_lead, relevance)
        self._hosts.add(memo.host, relevance)
        for source in memo.sources:
            self._sources.add(source, relevance)
        for host, section in {_host_and_section(clue.source) for clue in lead.clues}:
            if host != memo.host:
                self._directories.add(section, relevance)

    def words(self) -> list[Word]:
        return self._learner.words()

    def _odds(self, memo: _Memo) -> float:
        # A directory's own pages are seldom readable, which must not count against them.
        directory = self._directories.odds(memo.section)
        where = self._hosts.odds(memo.host) if directory <= 0 else max(self._hosts.odds(memo.host), 2 * directory)
        return memo.prior_odds + max(map(self._sources.odds, memo.sources)) + where


def _memo(lead: Lead) -> _Memo:
    memo: _Memo = lead.memo or _Memo(Lead(lead.url), *_host_and_section(lead.url))
    lead.memo, memo.learner_lead.clues = memo, lead.clues
    for clue in lead.clues[len(memo.sources) :]:
        named = kid_relatedness(f"{clue.anchor} {lead.url.partition('//')[2][:200]}")
        around = kid_relatedness(f"{clue.heading} {clue.before} {clue.after}")
        memo.prior_odds = max(
            memo.prior_odds,
            INTERCEPT + PARENT_WEIGHT * clue.relevance + ANCHOR_WEIGHT * named + CONTEXT_WEIGHT * around,
        )
        memo.sources.append(f"{clue.source} {clue.source.split('/', 3)[2] == memo.host}")  # inward and outward apart
    return memo


def _host_and_section(url: str) -> tuple[str, str]:
    """Return a URL's host, and that with its first folder."""
    host, folders, _ = url_parts(url)
    return host, "/".join([host, *folders[:1]])
