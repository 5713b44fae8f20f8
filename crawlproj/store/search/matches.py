"""Full-text queries on the index of `documents`."""

import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from crawlproj.store.database import Database
from crawlproj.store.search.documents import (
    BLOCK,
    GRADE_STEPS,
    MOST_TEXT,
    RELEVANCE_STEPS,
    Index,
    servable,
    snippet_limit,
)

RANKED = 500  # so many matches of the highest PageRank are scored, and as many again whose title matches
EXAMINED = 4_000  # at most so many pages that have a phrase's words are checked for the phrase
HIGHEST_GRADE = 30
PAGERANK_POWER = 0.15  # a hundred times the PageRank doubles the score

# A bitmap scan gives a block's rows in the order in which they were written: that of PageRank.
_PLAN = "set local enable_seqscan = off; set local max_parallel_workers_per_gather = 0;"
_POOL = """
    select d.place, d.id, d.weight, d.source, d.alt, d.no_click, d.title, d.words
    from generate_series(0, %(last_block)s) b cross join lateral (
        select * from search.crawl_{crawl} where block @> array[b] and {conditions} offset 0
    ) d limit %(examined)s"""
_SCORED = f"""
    select place, id, source, alt, no_click, {{score}} * weight ^ {PAGERANK_POWER} as score
    from (select * from ({{pool}}) d where {{exact}} limit %(ranked)s) d"""
# Words count for more in a title than in anchors, a URL and the text; and for most in a title that says little else.
# The last part rewards words that stand close together.
_SCORE = """(ts_rank('{0.1, 0.2, 0.5, 1}', words, %(any)s::tsquery) + ts_rank(title, %(any)s::tsquery, 2) * %(terms)s
    + case when %(terms)s > 1 then 0.5 * ts_rank(words, %(query)s::tsquery) else 0 end)"""
# A page may have changed since the index was built, so its directives are read again.
_DETAILS = f"""
    select u.id, u.url, p.title, p.mime, p.size, p.grade, p.verdict, p.relevance, p.file is not null as collected,
        s.url as source,
        concat(p.robots, sp.robots) ~ 'noimageclick' as no_click, concat(p.robots, sp.robots) ~ 'noarchive' as no_copy,
        left(t.text, {MOST_TEXT}) as text, {snippet_limit("p")} as snippet_limit
    from unnest(%s::bigint[], %s::bigint[]) k (id, source)
    join store.urls u using (id) left join store.pages p using (id) left join store.texts t using (id)
    left join store.urls s on s.id = k.source left join store.pages sp on sp.id = k.source
    where {servable("p")} and {servable("sp")}"""
_LEXEME = re.compile(r"'((?:[^']|'')+)'")
_FOLLOWED_BY = re.compile(r" <(?:-|\d+)> ")


@dataclass(frozen=True)
class Filters:
    host: str | None = None  # takes in its subdomains
    type: str | None = None  # "image" or "image/png"
    max_grade: float | None = None
    verdict: str | None = None
    min_relevance: float | None = None
    files: bool = False  # only collected images, audio and video


@dataclass(frozen=True)
class Terms:
    query: str  # a tsquery
    wanted: str  # the same without its excluded words; empty if that leaves nothing

    @property
    def lexemes(self) -> list[str]:
        return list(dict.fromkeys(_LEXEME.findall(self.wanted)))


class Match(NamedTuple):
    """A document of the index that matches a query."""

    place: int  # in the order of PageRank
    id: int
    source: int | None  # the id of the page that shows a file
    alt: str | None
    no_click: bool
    score: float


class MatchDetails(NamedTuple):
    """What is shown of a match."""

    id: int
    url: str
    title: str | None
    mime: str | None
    size: int | None
    grade: float | None
    verdict: str | None
    relevance: float | None
    collected: bool  # its file is stored
    source: str | None  # the page that shows a file
    no_click: bool  # it or its source says NOIMAGECLICK
    no_copy: bool  # it or its source says NOARCHIVE
    text: str | None
    snippet_limit: int | None  # characters


def parse_terms(database: Database, words: str) -> Terms:
    """Read a query as web search engines do. Stop words count only if there is nothing else."""
    words = re.sub(r"(?<=\w)[-./@&~+]+(?=\w)", "_", words)  # os.path is a phrase
    parsed = database.fetch(
        Terms,
        """select query::text, querytree(query) from unnest('{english, search.words}'::regconfig[]) language,
            websearch_to_tsquery(language, translate(search.folded(%s), './<>@&~+', '        ')) query""",
        [words],
    )
    return next((terms for terms in parsed if terms.wanted not in ("", "T")), Terms("", ""))


def matching_words(database: Database, terms: Terms, words: list[str]) -> set[str]:
    """Return those of the words that have the stem of a term."""
    query = "select word from unnest(%s::text[]) word where tsvector_to_array(search.vector(word)) && %s::text[]"
    return set(database.column(query, [words, terms.lexemes]))


def find_matches(database: Database, index: Index, terms: Terms, filters: Filters) -> tuple[list[Match], bool]:
    """Return the matches, best first, and whether they are all. With no terms, every document matches."""
    conditions, parameters = _filtering(filters)
    # The index holds no positions, so it finds a phrase's words, and a bounded number of those pages are read.
    phrase = bool(_FOLLOWED_BY.search(terms.query))
    parameters |= {
        "query": terms.query,
        "loose": _FOLLOWED_BY.sub(" & ", terms.wanted) if phrase else terms.query,
        "any": " | ".join(f"'{lexeme}'" for lexeme in terms.lexemes),
        "terms": len(terms.lexemes),
        "last_block": index.documents // BLOCK,
        "ranked": RANKED,
        "examined": EXAMINED if phrase else RANKED,
    }

    def pool(column: str) -> str:
        matched = [*conditions, f"{column} @@ %(loose)s::tsquery"] if terms.query else conditions
        return _POOL.format(crawl=index.crawl_id, conditions=" and ".join(matched or ["true"]))

    def scored(column: str) -> list[Match]:
        # A page whose title matches may still have an excluded word elsewhere.
        recheck = phrase or (column == "title" and "!" in terms.query)
        score, exact = _SCORE if terms.query else "1", "words @@ %(query)s::tsquery" if recheck else "true"
        return database.fetch(Match, _PLAN + _SCORED.format(pool=pool(column), score=score, exact=exact), parameters)

    rows = scored("words")
    whole = len(rows) < RANKED
    if whole and phrase:
        whole = database.value(f"{_PLAN} select count(*) from ({pool('words')}) d", parameters) < EXAMINED
    if not whole and terms.query:
        rows = list({row.id: row for row in [*rows, *scored("title")]}.values())
    return sorted(rows, key=lambda row: (-row.score, row.place)), whole


def _filtering(filters: Filters) -> tuple[list[str], dict[str, Any]]:
    named = {"host": filters.host, "type": filters.type, "verdict": filters.verdict}
    tags = [f"{name} {value}" for name, value in named.items() if value] + ["file"] * filters.files
    conditions: list[str] = ["tags @> %(tags)s::text[]"] if tags else []
    parameters: dict[str, Any] = {"tags": tags, "grade": filters.max_grade, "relevance": filters.min_relevance}
    if filters.max_grade is not None:
        conditions.append("tags && %(grades)s::text[] and grade <= %(grade)s::real")
        parameters["grades"] = [f"grade {step}" for step in range(math.ceil(filters.max_grade * GRADE_STEPS) + 1)]
    if filters.min_relevance is not None:
        conditions.append("tags && %(relevances)s::text[] and relevance >= %(relevance)s::real")
        steps = range(math.ceil(filters.min_relevance * RELEVANCE_STEPS) - 1, RELEVANCE_STEPS + 1)
        parameters["relevances"] = [f"relevance {step}" for step in steps]
    return conditions, parameters


def match_details(database: Database, matches: list[Match]) -> dict[int, MatchDetails]:
    """Return what is shown of each match, by id, without those that may no longer be shown."""
    rows = database.fetch(
        MatchDetails, _DETAILS, [[match.id for match in matches], [match.source for match in matches]]
    )
    return {row.id: row for row in rows}
