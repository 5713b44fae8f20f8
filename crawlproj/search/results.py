"""From words and filters to a page of results."""

import re
from dataclasses import dataclass, replace

import numpy as np

from crawlproj.errors import UserError
from crawlproj.search.filters import Filters
from crawlproj.search.queries import Query, Term, parse_query, respelled, urls_meant
from crawlproj.search.ranking import best_matches
from crawlproj.search.reader import Mask, Reader, reading
from crawlproj.search.reasons import filter_reason, url_reason, words_reason
from crawlproj.search.snippets import Highlighter, Passage
from crawlproj.store.analysis.stop_words import stop_words
from crawlproj.store.database import Database
from crawlproj.store.encoding import row_id, storable
from crawlproj.store.search.documents import Index
from crawlproj.store.search.matches import MatchDetails, match_details, url_end

LONGEST_QUERY = 300  # characters
# To a child, quotes and hyphens are only punctuation. The words open questions, as children spell them.
_NOT_A_SUBJECT = re.compile(r"""["“”./,-]|\b(?:w[aou]ts?|wy|wen|wich|wh?ere?|hoo|duz|dus|doo)\b(?= )""", re.IGNORECASE)


@dataclass(frozen=True)
class Result:
    id: int
    url: str  # where it leads: for a NOIMAGECLICK image, to the page that shows it
    title: str | None  # a file's is its alt text or caption
    snippet: Passage
    score: float
    mime: str | None
    size: int | None
    source: str | None  # the page that shows a file
    grade: float | None
    verdict: str | None
    relevance: float | None
    details: MatchDetails


@dataclass(frozen=True)
class Results:
    results: list[Result]
    total: int
    reason: str | None = None  # why there are none
    spelling: str | None = None  # the query as it may have been meant


def search(
    database: Database, index: Index, text: str, filters: Filters | None = None, limit: int = 10, offset: int = 0
) -> Results:
    """Return the best matches. With no words, they are the documents of highest PageRank that pass the filters."""
    if len(text) > LONGEST_QUERY:
        raise UserError(f"The query is too long: use at most {LONGEST_QUERY} characters.")
    text, filters = storable(text.strip()) or "", (filters or Filters()).checked()
    if text and not parse_query(text).wanted:
        raise UserError("The query has no word to look for: give one that is not excluded with a minus.")
    with reading(database, index) as reader:
        if reason := filter_reason(reader, filters):
            return Results([], 0, reason)
        passing = reader.passing(filters)
        if urls := urls_meant(text):
            end = url_end(database, [row_id(index.crawl_id, url) for url in urls])
            if end and end.number is not None and passing[end.number]:
                return Search(reader, "").page(np.arange(len(passing)) == end.number, limit, offset)
            if "://" in text:
                return Results([], 0, url_reason(end))
        asked = Search(reader, text)
        if (matching := asked.matching(passing)).any():
            return asked.page(matching, limit, offset)
        unfiltered = np.count_nonzero(asked.matching(reader.live))
        reason = words_reason(reader, filters, int(unfiltered), asked.unknown_words(reader.live))
        meant = asked.respelled(passing)
        return Results([], 0, reason, meant.text if meant and meant.matching(passing).any() else None)


def search_for_children(
    database: Database, index: Index, text: str, filters: Filters, limit: int, offset: int = 0
) -> Results:
    """Search as `search` does, but with easier pages first, spelling mended, and only as many words as can be found.

    The words that are commonest in English are given up first: "what do frogs eat?" ends as "frogs".
    """
    from wordfreq import zipf_frequency

    text = " ".join(_NOT_A_SUBJECT.sub(" ", storable(text[:LONGEST_QUERY]) or "").split())
    with reading(database, index) as reader:
        passing, asked = reader.passing(filters.checked()), Search(reader, text)
        meant = asked.respelled(passing)
        asked = meant or asked
        asked.needed.sort(key=lambda choice: zipf_frequency(" ".join(choice[0].words), "en"))
        while not (matching := asked.matching(passing)).any() and len(asked.needed) > 1:
            asked.needed.pop()
        return replace(asked.page(matching, limit, offset, easier=True), spelling=meant.text if meant else None)


class Search:
    """One query, put to the index."""

    def __init__(self, reader: Reader, text: str) -> None:
        self._reader, self.text = reader, text
        self._query: Query = parse_query(text)
        all_words = [word for term in (*self._query.terms, *self._query.excluded) for word in term.words]
        self.needed = self._query.needed(stop_words(reader.database, (), all_words))
        reader.fetch(all_words)

    def matching(self, among: Mask) -> Mask:
        for choice in sorted(self.needed, key=lambda choice: len(choice[0].words)):  # phrases last, among the fewest
            among = np.logical_or.reduce([self._reader.having(term, among) for term in choice])
        for term in self._query.excluded:
            among = among & ~self._reader.having(term, among)
        return among

    def unknown_words(self, among: Mask) -> list[str]:
        needed = dict.fromkeys(word for choice in self.needed for word in choice[0].words)
        return [word for word in needed if not self._reader.having(Term((word,), exact=False), among).any()]

    def respelled(self, among: Mask) -> Search | None:
        """Return the search with the nearest spellings of the words that none of these documents has, if any."""
        if not (unknown := self.unknown_words(among)):
            return None
        from crawlproj.search.spelling import nearest_spelling  # its word frequencies are slow to load

        spellings = {word: near for word in unknown if (near := nearest_spelling(self._reader, word, among))}
        return Search(self._reader, respelled(self.text, spellings)) if spellings else None

    def page(self, matching: Mask, limit: int, offset: int, easier: bool = False) -> Results:
        reader, phrase = self._reader, self._query.phrase
        shown = best_matches(reader, self._query, matching, offset + limit, easier)[offset:]
        details = match_details(reader.database, reader.index.crawl_id, [match for match, _ in shown])
        terms = [term for choice in self.needed for term in choice] + [Term(phrase, exact=True)] * (len(phrase) > 1)
        highlighter = Highlighter(terms)
        results = [_result(details[match], score, highlighter) for match, score in shown if match in details]
        return Results(results, int(np.count_nonzero(matching)) - len(shown) + len(results))


def _result(row: MatchDetails, score: float, highlighter: Highlighter) -> Result:
    url = row.source if row.source and row.no_click else row.url
    snippet = highlighter.passage(row.text, row.snippet_limit) if row.text else []
    return Result(
        row.id, url, row.title, snippet, score, row.mime, row.size, row.source, row.grade, row.verdict, row.relevance,
        row,
    )  # fmt: skip
