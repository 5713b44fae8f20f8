"""The record of what a focused crawl learns: its examples, the clues to each URL, and how URLs turned out."""

from typing import Any, NamedTuple

from crawlproj.store.crawling.changes import as_json
from crawlproj.store.database import LOCK_SPACE, Database
from crawlproj.store.script import Script

Row = dict[str, Any]
LESSONS_LOCK = LOCK_SPACE + 22

_LESSONS = """
    insert into store.lessons (id, learner, crawl_id, relevance)
    select id, learner, %(crawl)s, relevance
    from json_to_recordset(%(lessons)s) n (id bigint, learner bigint, relevance float) on conflict do nothing"""
# A URL that is too deep may yet be reached by a shorter way.
_MAY_BE_FETCHED = "u.outcome in ('pending', 'depth')"
_CLUES = f"""
    insert into store.clues (id, source, crawl_id, clue)
    select n.id, n.source, %(crawl)s, n.clue
    from json_to_recordset(%(clues)s) n (id bigint, source bigint, clue json) join store.urls u on u.id = n.id
    where {_MAY_BE_FETCHED} or u.id = any(%(taught)s::bigint[]) on conflict do nothing"""
_WORDS = """
    insert into store.words values (%s, %s) on conflict (crawl_id) do update set words = excluded.words"""

_ITS_CLUES = """(
    select json_agg(clue), count(*) from store.clues c where c.crawl_id = %(crawl)s and c.id = u.id
) c (clues, count)"""
_NEW_LESSONS = f"""
    select l.number, u.url, l.relevance, c.clues
    from (
        select * from store.lessons where crawl_id = %(crawl)s and number > %(after)s
        order by number desc limit %(most)s
    ) l join store.urls u on u.id = l.id
    left join lateral (select * from {_ITS_CLUES} where l.learner is distinct from %(learner)s) c on true
    order by l.number"""
_NEW_CLUES = f"""
    select u.url, case when u.outcome = 'pending' then c.clues end as clues, not {_MAY_BE_FETCHED} as done
    from unnest(%(ids)s::bigint[], %(held)s::integer[]) n (id, held)
    join store.urls u on u.id = n.id, lateral {_ITS_CLUES}
    where c.count > n.held or u.outcome <> 'pending'"""
_CLUED_AFTER = """
    select c.id, u.url, u.outcome = 'pending' as pending from (
        select distinct id from store.clues where crawl_id = %s and id > %s order by id limit %s
    ) c join store.urls u on u.id = c.id order by c.id"""


class Lesson(NamedTuple):
    """How a URL turned out."""

    number: int
    url: str
    relevance: float
    clues: list[list[Any]] | None


class UrlClues(NamedTuple):
    url: str
    clues: list[list[Any]] | None  # None if the URL is not pending
    done: bool  # it will never be fetched


class CluedUrl(NamedTuple):
    id: int
    url: str
    pending: bool


class StoredTopic(NamedTuple):
    sources: dict[str, str | None]
    examples: list[list[str]]
    negatives: list[list[str]]


def record_clues(script: Script, crawl_id: int, clues: list[Row], lessons: list[Row]) -> None:
    if clues:
        script.run(_CLUES, {"crawl": crawl_id, "clues": as_json(clues), "taught": [row["id"] for row in lessons]})


def record_lessons(script: Script, crawl_id: int, lessons: list[Row], words: list[Any]) -> None:
    """Workers take turns from here to the end of the commit, so that lessons appear in the order of their numbers."""
    if lessons or words:
        script.run("select pg_advisory_xact_lock(%s, %s)", [LESSONS_LOCK, crawl_id])
        script.run(_LESSONS, {"crawl": crawl_id, "lessons": as_json(lessons)})
    if words:
        script.run(_WORDS, [crawl_id, as_json(words)])


def lessons_after(database: Database, crawl_id: int, after: int, most: int, learner: int) -> list[Lesson]:
    """Return the latest lessons, oldest first. One that this learner has had, or that had no clue, has no `clues`."""
    return database.fetch(Lesson, _NEW_LESSONS, {"crawl": crawl_id, "after": after, "most": most, "learner": learner})


def new_clues(database: Database, crawl_id: int, held: dict[int, int]) -> list[UrlClues]:
    """Given how many clues to each URL are held, return the URLs with more, and with no `clues` those not pending."""
    return database.fetch(UrlClues, _NEW_CLUES, {"crawl": crawl_id, "ids": list(held), "held": list(held.values())})


def clued_urls_after(database: Database, crawl_id: int, after: int, most: int) -> list[CluedUrl]:
    """Return the URLs with clues whose ids come next, pending or not."""
    return database.fetch(CluedUrl, _CLUED_AFTER, [crawl_id, after, most])


def best_pending(database: Database, crawl_id: int, most: int) -> list[str]:
    query = "select url from store.urls where crawl_id = %s and outcome = 'pending' order by priority desc limit %s"
    return [row.url for row in database.rows(query, [crawl_id, most])]


def stored_topic(database: Database, crawl_id: int) -> StoredTopic | None:
    query = "select sources, examples, negatives from store.topics where crawl_id = %s"
    return next(iter(database.fetch(StoredTopic, query, [crawl_id])), None)


def store_topic(database: Database, crawl_id: int, topic: StoredTopic) -> StoredTopic:
    """Store the topic unless another worker was first, and return what is stored."""
    database.run(
        "insert into store.topics values (%s, %s, %s, %s) on conflict do nothing", [crawl_id, *map(as_json, topic)]
    )
    return stored_topic(database, crawl_id) or topic


def given_up(database: Database, _: int, ids: list[int], but_for: str) -> list[int]:
    """Return those of the URLs that are skipped, for any reason but that one, or whose site is set aside."""
    query = """
        select u.id from store.urls u left join store.sites s on s.id = u.site_id
        where u.id = any(%s::bigint[]) and (u.outcome not in ('pending', 'fetched', %s) or s.set_aside is not null)"""
    return [row.id for row in database.rows(query, [ids, but_for])]
