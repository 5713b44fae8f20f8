"""What a report shows of a focused crawl: its harvest over time, its best pages, and the words that it learnt."""

from typing import NamedTuple

from crawlproj.store.database import Database
from crawlproj.store.search.visibility import servable

RELEVANT = 0.5  # a page of at least this relevance counts as relevant

_CURVE = f"""
    select pages, harvest, mean_relevance from (
        select row_number() over so_far as pages, count(*) over () as total,
            avg((relevance >= {RELEVANT})::integer::float) over so_far as harvest,
            avg(relevance) over so_far as mean_relevance
        from store.pages where crawl_id = %(crawl)s and relevance is not null
        window so_far as (order by first_fetched_at, id)
    ) p where pages %% ceil(total::float / %(points)s)::bigint = 0 or pages = total order by pages"""
_BEST = f"""
    select u.url, p.title, p.relevance from store.pages p join store.urls u on u.id = p.id
    where p.crawl_id = %s and p.relevance >= {RELEVANT} and {servable("p")}
    order by p.relevance desc, u.url limit %s"""
_WORDS = """
    select w ->> 0 as word, w ->> 1 as place, (w ->> 2)::float as weight
    from store.words, jsonb_array_elements(words) w where crawl_id = %s order by 3 desc"""


class HarvestPoint(NamedTuple):
    pages: int  # judged so far
    harvest: float  # the share of them that are relevant
    mean_relevance: float


class RelevantPage(NamedTuple):
    url: str
    title: str | None
    relevance: float


class LearntWord(NamedTuple):
    word: str
    place: str  # in relation to a link, such as "before the link"
    weight: float  # in log odds


def harvest_curve(database: Database, crawl_id: int, points: int = 200) -> list[HarvestPoint]:
    """Return the harvest at about that many evenly spaced moments, the last of which is the present."""
    return database.fetch(HarvestPoint, _CURVE, {"crawl": crawl_id, "points": points})


def best_pages(database: Database, crawl_id: int, most: int = 50) -> list[RelevantPage]:
    """Return the best of the relevant pages that may be listed."""
    return database.fetch(RelevantPage, _BEST, [crawl_id, most])


def learnt_words(database: Database, crawl_id: int) -> list[LearntWord]:
    """Return the words that predict a link's relevance, highest weight first."""
    return database.fetch(LearntWord, _WORDS, [crawl_id])
