"""The words that set one group of pages apart from the others.

A word counts once for a page, however often its title and anchors repeat it. With p the share of the group's pages
that have the word, and q the share of all other pages, its score is p·log(p/q).
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj.graph.adjacency import Floats, Ints, Matrix, ranks_within
from crawlproj.graph.blocks import Entries, column_counts, gather, merged, row_blocks, stack
from crawlproj.graph.disk import on_disk
from crawlproj.graph.kernels import in_threads

PER_GROUP = 10
WORD_LENGTHS = (2, 40)
TEXTS_AT_ONCE = 200_000
COMMONEST = 5_000  # words that are looked up as stop words


@dataclass(frozen=True)
class Words:
    vocabulary: pa.Array  # in alphabetical order
    pages: Matrix  # a row for each page, and a column for each word


def find_words(
    size: int, texts: Iterable[tuple[Ints, pa.ChunkedArray]], stop_words: Callable[[list[str]], Collection[str]]
) -> Words:
    """Return which words each page has.

    `texts` are pairs of arrays: page numbers, and a text for each. `stop_words` picks the stop words out of a list.
    """
    batches = [
        (pages[first : first + TEXTS_AT_ONCE], strings[first : first + TEXTS_AT_ONCE])
        for pages, strings in texts
        for first in range(0, len(pages), TEXTS_AT_ONCE)
    ]
    parts = [
        (on_disk(rows), on_disk(found.indices.to_numpy()), found.dictionary)
        for rows, found in in_threads(lambda batch: _split(*batch), batches)
    ]
    spellings = pa.chunked_array([part[2] for part in parts], pa.string())
    vocabulary = pc.unique(spellings).sort()
    numbers = pc.index_in(spellings, vocabulary).to_numpy()

    def entries() -> Iterator[Entries]:
        first = 0
        for rows, found, spelt in parts:
            yield Entries(rows, numbers[first + found])
            first += len(spelt)

    pages = gather(entries(), (size, len(vocabulary)), np.bool_)
    commonest = np.argsort(-column_counts(pages), kind="stable")[:COMMONEST]
    stops = pa.array(list(stop_words(vocabulary.take(commonest).to_pylist())), pa.string())
    kept = np.flatnonzero(~pc.is_in(vocabulary, stops).to_numpy(zero_copy_only=False))
    return Words(vocabulary.take(kept), stack((block[:, kept] for _, block in row_blocks(pages)), len(kept), np.bool_))


def _split(pages: Ints, texts: pa.ChunkedArray) -> tuple[Ints, pa.DictionaryArray]:
    """Return each word of the texts, and its page. The slow pattern is run once for each distinct token."""
    tokens = pc.utf8_split_whitespace(pc.utf8_lower(texts.combine_chunks().fill_null("")))
    distinct = tokens.flatten().dictionary_encode()
    pieces = pc.split_pattern_regex(distinct.dictionary, r"[^\pL\pM\pN]+")
    words = pieces.flatten().dictionary_encode()
    lengths = pc.utf8_length(words.dictionary).to_numpy()
    wordlike = pc.match_substring_regex(words.dictionary, r"\pL").to_numpy(zero_copy_only=False)
    wanted = wordlike & (lengths >= WORD_LENGTHS[0]) & (lengths <= WORD_LENGTHS[1])
    of_tokens = pa.ListArray.from_arrays(pieces.offsets, words.indices).take(distinct.indices)
    texts_of_words = pc.list_parent_indices(tokens).to_numpy()[pc.list_parent_indices(of_tokens).to_numpy()]
    numbers = of_tokens.flatten().to_numpy()
    kept, renumbered = wanted[numbers], np.cumsum(wanted, dtype=np.int32) - 1
    found = pa.DictionaryArray.from_arrays(renumbered[numbers[kept]], words.dictionary.filter(wanted))
    return pages[texts_of_words[kept]].astype(np.int32), found


def keywords(words: Words, groups: Ints, wholes: Ints | None = None) -> pa.Table:
    """Return the columns group, place, keyword, pages and score. `groups` has each page's, or -1 for none.

    `wholes` numbers the larger sets of pages within which groups are compared. Without it, all pages are one.
    """
    sizes, found = _word_counts(words, groups)
    whole_of = np.zeros(len(sizes), np.int32)
    if wholes is None or not found.nnz:
        wholes, everywhere = None, column_counts(words.pages)
    else:
        whole_of[groups[groups >= 0]] = wholes[groups >= 0]
        whole_sizes, totals = _word_counts(words, wholes)
    tables = []
    for first, block in row_blocks(found):
        block = block.tocoo()
        group, word, inside = block.row + first, block.col, block.data
        if wholes is None or not block.nnz:
            around, holders = len(groups), inside if wholes is not None else everywhere[word]
        else:
            around, holders = whole_sizes[whole_of[group]], totals[whole_of[group], word]
        elsewhere, others, share = holders - inside, around - sizes[group], inside / sizes[group]
        # With no other page to compare with, the most frequent words are the best that can be said.
        scores = share * np.where(others > 0, np.log(share * (others + 1) / (elsewhere + 0.5)), 1)
        tables.append(_best(words, group, word, inside, scores))
    return pa.concat_tables(tables).sort_by([("group", "ascending"), ("place", "ascending")])


def _best(words: Words, group: Ints, word: Ints, inside: Ints, scores: Floats) -> pa.Table:
    """A word of one page counts only in a group that has no other. Equal scores go in the order of the words."""
    repeated = np.isin(group, group[(inside > 1) & (scores > 0)])
    kept = np.flatnonzero((scores > 0) & ((inside > 1) | ~repeated))
    places = ranks_within(group[kept], -scores[kept])
    kept, places = kept[places < PER_GROUP], places[places < PER_GROUP]
    columns = {"group": group[kept], "place": places + 1, "keyword": words.vocabulary.take(word[kept])}
    return pa.table(columns | {"pages": inside[kept], "score": scores[kept]})


def listed_keywords(found: pa.Table, groups: int) -> pa.Array:
    """Return each group's keywords in one string, or null."""
    starts = np.searchsorted(found["group"].to_numpy(), np.arange(groups + 1)).astype(np.int32)
    joined = pc.binary_join(pa.ListArray.from_arrays(starts, found["keyword"].combine_chunks()), ", ")
    return pc.if_else(pc.equal(joined, ""), None, joined)


def _word_counts(words: Words, groups: Ints) -> tuple[Ints, Matrix]:
    """Return how many pages each group has, and how many of them have each word."""
    sizes = np.bincount(groups[groups >= 0])
    return sizes, merged(words.pages, groups, None, (len(sizes), len(words.vocabulary)), np.int32)
