"""The stored inverted index. Its bytes are read and written by search/segments.py."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from crawlproj.store.database import Database


class Posting(NamedTuple):
    """Where a word stands in one segment."""

    stem: str
    word: str
    documents: bytes
    counts: bytes
    positions: bytes


class StoredPosting(NamedTuple):
    """A posting without its positions, which only a phrase needs."""

    segment: int
    stem: str
    word: str
    documents: memoryview
    counts: memoryview
    position_bytes: int


def add_postings(database: Database, crawl_id: int, segment: int, postings: Iterable[Posting]) -> None:
    from crawlproj.store.bulk import number_field, write_rows

    key = number_field(crawl_id, 4), number_field(segment, 4)
    fields = ((stem.encode(), word.encode(), *rest) for stem, word, *rest in postings)
    write_rows(database, "search.postings", ((*key, *[len(f).to_bytes(4) + f for f in row]) for row in fields))


def add_segment(database: Database, crawl_id: int, first: int, documents: bytes) -> None:
    database.run("insert into search.segments values (%s, %s, %s)", [crawl_id, first, documents])


def read_segments(database: Database, crawl_id: int) -> tuple[bytes, list[int]]:
    """Return the documents of all segments, and the numbers of those that have been replaced."""
    segments = database.column("select documents from search.segments where crawl_id = %s order by first", [crawl_id])
    return b"".join(segments), database.value("select replaced from store.searches where crawl_id = %s", [crawl_id])


def read_postings(database: Database, crawl_id: int, stems: Collection[str]) -> list[StoredPosting]:
    query = """select segment, stem, word, documents, counts, octet_length(positions) from search.postings
        where crawl_id = %s and stem = any(%s::text[]) order by segment"""
    return database.fetch(StoredPosting, query, [crawl_id, list(stems)])


def read_positions(
    database: Database, crawl_id: int, stem: str, word: str, segments: list[int]
) -> list[tuple[int, memoryview]]:
    query = """select segment, positions from search.postings
        where (crawl_id, stem, word) = (%s, %s, %s) and segment = any(%s::integer[]) order by segment"""
    return database.fetch(lambda *row: row, query, [crawl_id, stem, word, segments])


def spelled_words(database: Database, crawl_id: int) -> list[str]:
    """Return the words that may be offered as a spelling."""
    query = """select string_agg(word, ' ') from (
        select distinct word from search.postings where crawl_id = %s and length(word) > 2 and word !~ '[0-9 ]'
    ) words"""
    return str(database.value(query, [crawl_id]) or "").split()
