"""The order of a query's matches: BM25F times a power of PageRank, with the page that the query names put first."""

import math
import re
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from crawlproj.search.queries import Phrase, Query, Term
from crawlproj.search.reader import Mask, Reader
from crawlproj.search.words import stems, words
from crawlproj.store.search.matches import Names, match_names

SATURATION = 4  # BM25's k1: the weighted count that gives half of a word's score
PAGERANK_POWER = 0.15  # a hundred times the PageRank doubles the score
IN_A_ROW = 1.5  # the factor for a page that has the query's words as a phrase
MOST_POSITIONS = 300_000  # that are read to find that out
EASIER = 0.85  # the factor for each school grade, in a search for children
REREAD = 200  # the best matches, whose titles and URLs are compared with the query
# A title's heading is its first part, without a section number before it or a bracket after it: `git-am(1)`.
_HEADING = re.compile(
    r"(?:(?:\w+\s)?(?:\w\.)?\d[\d.]*\.\s+)?(.*?)(?:\s*\([^()]*\))?(?:\s[-–—|·»:]+\s|:\s|$)", re.DOTALL
)


def best_matches(reader: Reader, query: Query, matching: Mask, most: int, easier: bool) -> list[tuple[int, float]]:
    """Return the ids and scores of the best matches, best first."""
    numbers, phrase = np.flatnonzero(matching), query.phrase
    scores = reader.documents["weight"][numbers] ** PAGERANK_POWER
    if query.wanted:
        scores *= _relevance(reader, query, numbers)
    if len(phrase) > 1 and reader.occurrences(phrase) <= MOST_POSITIONS:
        scores[reader.having(Term(phrase, exact=True), matching)[numbers]] *= IN_A_ROW
    if easier:
        scores *= EASIER ** np.nan_to_num(reader.documents["grade"][numbers])
    best = _highest(scores, max(most, REREAD))
    ranked = list(zip(reader.documents["id"][numbers[best]].tolist(), scores[best].tolist(), strict=True))
    if phrase:
        ranked[:REREAD] = _by_names(reader, phrase, ranked[:REREAD])
    return ranked[:most]


def _relevance(reader: Reader, query: Query, numbers: NDArray[Any]) -> NDArray[Any]:
    total, documents = np.zeros(len(numbers), np.float32), np.count_nonzero(reader.live)
    for word in dict.fromkeys(word for term in query.terms for word in term.words):
        counts = reader.counts(word)
        holders, counts = np.count_nonzero((counts > 0) & reader.live), counts[numbers]
        total += math.log(1 + (documents + 1) / (holders + 0.5)) * counts / (SATURATION + counts)
    return total


def _highest(scores: NDArray[Any], most: int) -> NDArray[Any]:
    """Return the places of the highest scores. Of equal ones the earlier comes first, so pages of results agree."""
    least = np.partition(scores, -most)[-most] if most < len(scores) else -1
    places = np.flatnonzero(scores >= least)
    return places[np.argsort(-scores[places], kind="stable")[:most]]


def _by_names(reader: Reader, phrase: Phrase, ranked: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """Raise each score by the share of its title that the query makes up, and above all others if it names the page."""
    names, asked = match_names(reader.database, [match for match, _ in ranked]), stems(phrase)
    lead = 2 * max((score for _, score in ranked), default=0)

    def raised(page: Names, score: float) -> float:
        title = stems(words(page.title))
        heading = found[1] if (found := _HEADING.match(page.title)) else ""
        file_name = unquote(page.url.partition("?")[0].rpartition("/")[2])
        named = asked in (title, stems(words(heading))) or ("." in file_name and phrase == tuple(words(file_name)))
        return score * (1 + sum(map(asked.__contains__, title)) / max(1, len(title))) + lead * named

    rescored = [(match, raised(names[match], score) if match in names else score) for match, score in ranked]
    return sorted(rescored, key=lambda pair: -pair[1])
