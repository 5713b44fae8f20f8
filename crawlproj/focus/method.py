"""The interface of a method of ranking links, and the simplest method."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from crawlproj.focus.clues import Lead

if TYPE_CHECKING:
    from crawlproj.focus.topic import Topic


class Word(NamedTuple):
    word: str
    where: str  # such as "anchor" or "before the link"
    weight: float  # in log odds: above 0 it promises a relevant page


class Method:
    """Override `rank`, and `learn` if the method learns.

    It need store nothing: after a restart, and on each worker of a fleet, `learn` is told the crawl's lessons again.
    """

    reads_names: ClassVar[bool] = False  # it has the sentence model read links' names, which a crawl does ahead of it

    def __init__(self, topic: Topic) -> None:
        self.topic = topic

    def rank(self, leads: Sequence[Lead]) -> Sequence[float]:
        """Return each lead's promise, from 0 to 1. Asked when a lead gains a clue, and again as the method learns."""
        raise NotImplementedError

    def learn(self, lead: Lead, relevance: float) -> None:
        """Take note of how a lead turned out. An error, or a file that is no page, has relevance 0."""

    def words(self) -> list[Word]:
        """Return the words that have been found to matter, for the report."""
        return []


class Parent(Method):
    """Classic best-first: a link inherits its page's relevance."""

    def rank(self, leads: Sequence[Lead]) -> Sequence[float]:
        return [max(clue.relevance for clue in lead.clues) for lead in leads]


class BreadthFirst(Method):
    """No link promises more than another, so the fewest clicks from a seed decide."""

    def rank(self, leads: Sequence[Lead]) -> Sequence[float]:
        return [0.0] * len(leads)
