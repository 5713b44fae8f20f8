"""What a report shows of a focused crawl: its harvest over time, its best pages, and the words that it learnt."""

from typing import Any

from crawlproj.store.database import Database
from crawlproj.store.search.documents import servable

RELEVANT = 0.5  # a page of at least this relevance counts as a find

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
    where p.crawl_id = %s and p.relevance is not null and {servable("p")}
    order by p.relevance desc, u.url limit %s"""
_WORDS = """
    select w ->> 0 as word, w ->> 1 as place, (w ->> 2)::float as weight
    from store.words, jsonb_array_elements(words) w where crawl_id = %s order by 3 desc"""


def harvest_curve(database: Database, crawl_id: int, points: int = 200) -> list[Any]:
    """Return `pages` judged so far, the share of them that are relevant (`harvest`), and their `mean_relevance`."""
    return database.rows(_CURVE, {"crawl": crawl_id, "points": points})


def best_pages(database: Database, crawl_id: int, most: int = 50) -> list[Any]:
    """Return the `url`, `title` and `relevance` of the most relevant pages that may be listed."""
    return database.rows(_BEST, [crawl_id, most])


def learnt_words(database: Database, crawl_id: int) -> list[Any]:
    """Return each `word`, its `place` in relation to a link, and its `weight` in log odds, best first."""
    return database.rows(_WORDS, [crawl_id])
