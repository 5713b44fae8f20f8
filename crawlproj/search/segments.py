"""Invert a batch of documents into a segment of the index. Memory is about 20 times the batch's text."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crawlproj.search.filters import tags_of
from crawlproj.search.layout import COUNT, DOCUMENT, NUMBER, POSITION
from crawlproj.search.words import LONGEST_WORD, path_text, stems, words
from crawlproj.store.search.documents import Document
from crawlproj.store.search.postings import Posting

# For the title, the path, the text and the anchors: what a word counts for, and how many words are usual.
FIELD_WEIGHTS, USUAL_LENGTHS = np.array([8, 2, 1, 3]), np.array([6, 4, 400, 20])
ANCHORS = 3
LENGTH_EFFECT = 0.75  # BM25's b
MOST_COUNT = 1000
_ASCII_WORDS = bytes(ord(c.lower()) if c.isalnum() else 32 for c in map(chr, range(128))) + bytes(range(128, 256))


class Segment(NamedTuple):
    documents: NDArray[Any]  # without their weights
    postings: list[Posting]


def invert(documents: list[Document], first: int) -> Segment:
    texts = [text for d in documents for text in (d.title, path_text(d.url), d.text, *d.anchors)]
    vocabulary, codes, lengths = encode(texts)

    # Each text has a document and a field, and takes up one position more than it has words.
    sizes = np.array([ANCHORS + len(document.anchors) for document in documents])
    openings = np.cumsum(sizes) - sizes
    owners = np.repeat(np.arange(len(documents)), sizes)
    fields = np.minimum(np.arange(len(texts)) - openings[owners], ANCHORS)
    slots = owners * len(FIELD_WEIGHTS) + fields
    relative_lengths = np.bincount(slots, lengths)[slots] / USUAL_LENGTHS[fields]
    weights = FIELD_WEIGHTS[fields] / (1 - LENGTH_EFFECT + LENGTH_EFFECT * relative_lengths)

    records = np.zeros(len(documents), DOCUMENT)
    records["start"] = (first << 32) + (np.cumsum(lengths + 1) - lengths - 1)[openings]
    for name in ("id", "grade", "relevance"):
        records[name] = np.array([getattr(document, name) for document in documents], DOCUMENT[name])
    postings = _word_postings(vocabulary, codes, lengths, owners.astype(NUMBER), weights.astype(np.float32))
    return Segment(records, sorted([*postings, *_tag_postings(documents)], key=attrgetter("stem")))


def encode(texts: list[str]) -> tuple[list[str], NDArray[np.int32], NDArray[np.int64]]:
    """Return the distinct `words` of the texts, all their words as numbers in that list, and how many each text has.

    Arrow splits at ASCII's spaces and punctuation, so Python needs to look only at each distinct piece.
    """
    plain = pa.array([text.encode().translate(_ASCII_WORDS) for text in texts], pa.large_binary())
    split = pc.ascii_split_whitespace(plain.view(pa.large_string()))
    pieces = split.flatten().dictionary_encode()
    numbers: dict[str, int] = {}
    piece_codes, offsets = [], [0]
    for piece in pieces.dictionary.to_numpy(zero_copy_only=False):
        for word in (piece[:LONGEST_WORD],) if piece.isascii() and piece else words(piece):
            piece_codes.append(numbers.setdefault(word, len(numbers)))
        offsets.append(len(piece_codes))
    codes = pa.ListArray.from_arrays(offsets, pa.array(piece_codes, pa.int32())).take(pieces.indices)
    ends = codes.offsets.to_numpy()[split.offsets.to_numpy()]
    return list(numbers), codes.flatten().to_numpy(), np.diff(ends).astype(np.int64)


def _word_postings(
    vocabulary: list[str], codes: NDArray[Any], lengths: NDArray[Any], owners: NDArray[Any], weights: NDArray[Any]
) -> Iterator[Posting]:
    """`lengths`, `owners` and `weights` have a value for each text."""
    if not vocabulary:
        return
    # Sorting pairs as one number is several times as fast as a stable argsort.
    pairs = np.empty((len(codes), 2), POSITION)
    pairs[:, 0] = np.arange(len(codes), dtype=POSITION) + np.repeat(np.arange(len(lengths), dtype=POSITION), lengths)
    pairs[:, 1] = codes
    pairs.view("<u8").sort(axis=0)
    positions, codes = pairs[:, 0].copy(), pairs[:, 1]

    texts = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths + 1).take(positions)
    documents, new_word = owners.take(texts), np.r_[True, codes[1:] != codes[:-1]]
    runs = np.flatnonzero(new_word | np.r_[True, documents[1:] != documents[:-1]])  # of one word in one document
    counts = np.minimum(np.add.reduceat(weights.take(texts), runs), MOST_COUNT).astype(COUNT)
    first_runs = np.flatnonzero(new_word[runs])
    yield from map(
        Posting,
        stems(vocabulary),
        vocabulary,
        _cut(documents[runs], first_runs),
        _cut(counts, first_runs),
        _cut(positions, runs[first_runs]),
        strict=True,
    )


def _cut(values: NDArray[Any], starts: NDArray[Any]) -> list[bytes]:
    data = values.tobytes()
    return [data[start:end] for start, end in pairwise([*(starts * values.itemsize).tolist(), len(data)])]


def _tag_postings(documents: list[Document]) -> Iterator[Posting]:
    tagged = defaultdict(list)
    for number, document in enumerate(documents):
        for tag in tags_of(document):
            tagged[tag].append(number)
    return (Posting(tag, tag, np.array(numbers, NUMBER).tobytes(), b"", b"") for tag, numbers in tagged.items())
