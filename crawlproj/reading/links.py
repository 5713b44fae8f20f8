"""Ranks links by the chance that they lead to pages which children can read.

At first that is a matter of how readable or kid-related a link's page is, and how kid-related its anchor and URL.
Then come track records. A page whose links have turned out well is a directory: its other links go first, and so do
the pages beside it, however hard they are to read. The focused crawl's learner adds what it finds in the words.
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
START, INHERITED, ANCHOR, CONTEXT = -2.5, 3.5, 1.5, 0.5
RECORD = 4.0  # between a record with no good link and one with no bad link
LEARNER, LEARNER_HALFWAY = 1.5, 60  # the learner's weight, and the lessons after which it has half of that
DOUBT = 1.5  # a record counts for half when it has so many outcomes
USUAL = 0.35  # the outcome that is no news


class _Records:
    """How the links of some group have turned out, as log odds for its next. Older outcomes fade."""

    def __init__(self) -> None:
        self._tallies: RecentCache[str, tuple[float, float]] = RecentCache(100_000)

    def add(self, group: str, outcome: float) -> None:
        surplus, number = self._tallies.get(group) or (0.0, 0.0)
        self._tallies[group] = (0.9 * surplus + outcome - USUAL, 0.9 * number + 1)

    def odds(self, group: str) -> float:
        tally = self._tallies.get(group)
        return RECORD * tally[0] / (tally[1] + DOUBT) if tally else 0.0


@dataclass(slots=True)
class _Memo:
    twin: Lead  # with the same clues, for the learner's own memo
    host: str
    section: str
    guess: float = -math.inf
    sources: list[str] = field(default_factory=list)  # for each clue, the group of links that it belongs to


class ReadableLinks(Method):
    def __init__(self, topic: Topic) -> None:
        super().__init__(topic)
        self._learner = Evidence(topic)
        self._sources, self._hosts, self._directories = _Records(), _Records(), _Records()
        self._lessons = 0

    def rank(self, leads: Sequence[Lead]) -> Sequence[float]:
        memos = list(map(_memo, leads))
        odds = np.array([self._odds(memo) for memo in memos])
        if self._lessons:
            chances = np.clip(self._learner.rank([memo.twin for memo in memos]), 1e-4, 1 - 1e-4)
            odds += LEARNER * self._lessons / (self._lessons + LEARNER_HALFWAY) * np.log(chances / (1 - chances))
        return list(logistic(odds).tolist())

    def learn(self, lead: Lead, relevance: float) -> None:
        memo = _memo(lead)
        self._lessons += 1
        self._learner.learn(memo.twin, relevance)
        self._hosts.add(memo.host, relevance)
        for source in memo.sources:
            self._sources.add(source, relevance)
        for host, section in {_place(clue.source) for clue in lead.clues}:
            if host != memo.host:
                self._directories.add(section, relevance)

    def words(self) -> list[Word]:
        return self._learner.words()

    def _odds(self, memo: _Memo) -> float:
        # A directory's own pages are seldom readable, which must not count against them.
        directory = self._directories.odds(memo.section)
        where = self._hosts.odds(memo.host) if directory <= 0 else max(self._hosts.odds(memo.host), 2 * directory)
        return memo.guess + max(map(self._sources.odds, memo.sources)) + where


def _memo(lead: Lead) -> _Memo:
    memo: _Memo = lead.memo or _Memo(Lead(lead.url), *_place(lead.url))
    lead.memo, memo.twin.clues = memo, lead.clues
    for clue in lead.clues[len(memo.sources) :]:
        named = kid_relatedness(f"{clue.anchor} {lead.url.partition('//')[2][:200]}")
        around = kid_relatedness(f"{clue.heading} {clue.before} {clue.after}")
        memo.guess = max(memo.guess, START + INHERITED * clue.relevance + ANCHOR * named + CONTEXT * around)
        memo.sources.append(f"{clue.source} {clue.source.split('/', 3)[2] == memo.host}")  # inward and outward apart
    return memo


def _place(url: str) -> tuple[str, str]:
    """Return a URL's host, and that with its first folder."""
    host, folders, _ = url_parts(url)
    return host, "/".join([host, *folders[:1]])
