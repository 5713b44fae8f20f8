"""Which documents of the index have a word, a phrase or a tag. Each answer is an array with a value for each number."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawlproj.errors import UserError
from crawlproj.runtime.cache import RecentCache
from crawlproj.search.filters import Filters
from crawlproj.search.layout import COUNT, DOCUMENT, NUMBER, POSITION
from crawlproj.search.queries import Phrase, Term
from crawlproj.search.words import stems
from crawlproj.store.database import Database
from crawlproj.store.search.documents import Index, stored_index
from crawlproj.store.search.postings import StoredPosting, read_positions, read_postings, read_segments

type Mask = NDArray[np.bool_]
type Catalogue = tuple[dict[str, NDArray[Any]], Mask]
_CATALOGUES = RecentCache[tuple[str, Index], Catalogue](2)


@contextmanager
def reading(database: Database, index: Index) -> Iterator[Reader]:
    """Read the index as it stands now, whatever another process does to it meanwhile."""
    with database.snapshot():
        if (current := stored_index(database, index.crawl_id)) is None:
            raise UserError("The crawl changed while it was searched: search again.")
        yield Reader(database, current)


class Reader:
    """Reads each posting once."""

    def __init__(self, database: Database, index: Index) -> None:
        self.database, self.index = database, index
        self.documents, self.live = _catalogue(database, index)
        self._postings: dict[str, list[StoredPosting]] = {}

    def fetch(self, some_words: Iterable[str]) -> None:
        """Read in one query what will be asked for."""
        self._fetch(stems(some_words))

    def counts(self, word: str, exact: bool = False) -> NDArray[np.float32]:
        """Return the weighted count of the word in each document, with any ending unless `exact`."""
        counts = np.zeros(len(self.live), np.float32)
        for posting in self._postings_of(word, exact):
            counts[posting.segment :][np.frombuffer(posting.documents, NUMBER)] += np.frombuffer(posting.counts, COUNT)
        return counts

    def having(self, term: Term, among: Mask) -> Mask:
        for word in term.words:
            among = among & self._holding(self._postings_of(word, term.exact))
        return self._with_phrase(term.words, among) if len(term.words) > 1 else among

    def tagged(self, tag: str) -> Mask:
        self._fetch([tag])
        return self.live & self._holding(self._postings[tag])

    def passing(self, filters: Filters) -> Mask:
        mask = self.live
        for tag in filters.tags:
            mask = mask & self.tagged(tag)
        if filters.max_grade is not None:
            mask = mask & (self.documents["grade"] <= np.float32(filters.max_grade))
        if filters.min_relevance is not None:
            mask = mask & (self.documents["relevance"] >= np.float32(filters.min_relevance))
        return mask

    def occurrences(self, phrase: Phrase) -> int:
        """Return how many positions a search for the phrase may have to read."""
        return sum(p.position_bytes for word in phrase for p in self._postings_of(word, True)) // POSITION.itemsize

    def _with_phrase(self, phrase: Phrase, among: Mask) -> Mask:
        """Start from the rarest word, and read the others only in segments where the phrase may still be."""
        starts, found = self.documents["start"], np.zeros(len(among), np.bool_)
        places = starts[among]
        for step, offset in enumerate(sorted(range(len(phrase)), key=lambda at: self.occurrences(phrase[at : at + 1]))):
            if not len(places):
                return found
            segments = places >> 32
            positions = self._positions(phrase[offset], segments[np.diff(segments, prepend=-1) > 0].tolist()) - offset
            if step:
                nearest = np.searchsorted(positions, places).clip(max=len(positions) - 1)
                places = places[positions[nearest] == places] if len(positions) else positions
            else:
                places = positions[positions & 0xFFFF_FFFF < 2**31]  # not before its segment's start
        found[np.searchsorted(starts, places, side="right") - 1] = True
        return found & among

    def _positions(self, word: str, segments: list[int]) -> NDArray[np.int64]:
        rows = read_positions(self.database, self.index.crawl_id, stems([word])[0], word, segments)
        parts = [np.frombuffer(data, POSITION) + np.int64(segment << 32) for segment, data in rows]
        return np.concatenate([np.zeros(0, np.int64), *parts])

    def _holding(self, postings: list[StoredPosting]) -> Mask:
        mask = np.zeros(len(self.live), np.bool_)
        for posting in postings:
            mask[posting.segment :][np.frombuffer(posting.documents, NUMBER)] = True
        return mask

    def _postings_of(self, word: str, exact: bool) -> list[StoredPosting]:
        self._fetch(stem := stems([word]))
        return [posting for posting in self._postings[stem[0]] if posting.word == word or not exact]

    def _fetch(self, wanted: list[str]) -> None:
        if missing := set(wanted) - self._postings.keys():
            read = defaultdict(list)
            for posting in read_postings(self.database, self.index.crawl_id, missing):
                read[posting.stem].append(posting)
            self._postings |= {stem: read[stem] for stem in missing}


def _catalogue(database: Database, index: Index) -> Catalogue:
    """Return the columns of the documents' records, and which numbers have not been replaced."""
    if not (known := _CATALOGUES.get((database.url, index))):
        data, replaced = read_segments(database, index.crawl_id)
        records = np.frombuffer(data, DOCUMENT)
        live = np.ones(len(records), np.bool_)
        live[replaced] = False
        known = _CATALOGUES[database.url, index] = {name: records[name].copy() for name in DOCUMENT.names or ()}, live
    return known
