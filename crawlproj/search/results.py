"""From words and filters to a page of results."""

import re
from dataclasses import dataclass, replace

from crawlproj.errors import UserError
from crawlproj.focus.words import UNSPACED_RUN
from crawlproj.parsing.urls import host_of, normalise
from crawlproj.search.snippets import LETTER, Passage, best_passage, candidate_words
from crawlproj.store.database import Database
from crawlproj.store.encoding import storable
from crawlproj.store.search.documents import Index
from crawlproj.store.search.matches import (
    HIGHEST_GRADE,
    Filters,
    Match,
    MatchDetails,
    find_matches,
    match_details,
    matching_words,
    parse_terms,
)

LONGEST_QUERY = 300  # characters
VERDICTS = ("kept", "too_hard", "unrated")


@dataclass(frozen=True)
class Result:
    id: int
    url: str  # where it leads: for a NOIMAGECLICK image, to the page that shows it
    title: str | None  # a file's is its alt text
    snippet: Passage
    score: float
    mime: str | None
    size: int | None
    source: str | None  # the page that shows a file
    copy: bool  # the collected file may be shown
    grade: float | None
    verdict: str | None
    relevance: float | None


@dataclass(frozen=True)
class Results:
    results: list[Result]
    total: int  # of those that were ranked
    whole: bool  # false if pages of lower PageRank may match too


def search(
    database: Database, index: Index, words: str, filters: Filters | None = None, limit: int = 10, offset: int = 0
) -> Results:
    """Return the best matches. With no words, they are the documents of highest PageRank that pass the filters."""
    if len(words) > LONGEST_QUERY:
        raise UserError(f"The query is too long: use at most {LONGEST_QUERY} characters.")
    words = storable(words.strip()) or ""
    terms = parse_terms(database, words)
    if words and not terms.query:
        raise UserError("The query has no word to look for: give one that is not excluded with a minus.")
    matches, whole = find_matches(database, index, terms, _checked(filters or Filters()))
    shown = matches[offset : offset + limit]
    details = match_details(database, shown)

    # A stem may differ from its word in the last letter (happi, happy), and in its accents.
    stems = [word for word in (*terms.lexemes, *re.findall(f"{LETTER}{{3,}}", words)) if not UNSPACED_RUN.match(word)]
    beginnings = {word[: max(2, len(word) - 1)] for word in stems} | {*UNSPACED_RUN.findall(words)}
    hits = {row.id: candidate_words(row.text, beginnings) for row in details.values() if row.text}
    matching = matching_words(database, terms, list({hit[0] for found in hits.values() for hit in found}))
    results = [
        _result(match, row, best_passage(row.text, hits[row.id], matching, row.snippet_limit) if row.text else [])
        for match in shown
        if (row := details.get(match.id))
    ]
    return Results(results, len(matches) - len(shown) + len(results), whole)


def _result(match: Match, row: MatchDetails, snippet: Passage) -> Result:
    no_click = (match.no_click or row.no_click) and (row.mime or "").startswith("image/")
    url = row.source if row.source and no_click else row.url
    title, copy = row.title or match.alt, row.collected and not row.no_copy
    return Result(
        row.id, url, title, snippet, match.score, row.mime, row.size, row.source, copy, row.grade, row.verdict,
        row.relevance,
    )  # fmt: skip


def _checked(filters: Filters) -> Filters:
    if filters.max_grade is not None and not 0 <= filters.max_grade <= HIGHEST_GRADE:
        raise UserError(f"The highest grade cannot be {filters.max_grade:g}: give a number from 0 to {HIGHEST_GRADE}.")
    if filters.min_relevance is not None and not 0 <= filters.min_relevance <= 1:
        raise UserError(f"The least relevance cannot be {filters.min_relevance:g}: give a number from 0 to 1.")
    if filters.verdict and filters.verdict not in VERDICTS:
        raise UserError(f"No result has the verdict {filters.verdict[:40]!r}: choose one of {', '.join(VERDICTS)}.")
    host = storable((filters.host or "").strip())
    if host:
        if not (url := normalise(host if "://" in host else f"http://{host}")):
            raise UserError(f"{host[:80]!r} is not a host: give a name such as www.example.edu.")
        host = host_of(url)
    return replace(filters, host=host, type=storable((filters.type or "").strip().lower().removesuffix("/*")))
