"""The nearest spelling, among a crawl's words, of a word that it lacks."""

import re
from collections.abc import Iterator

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA
from wordfreq import zipf_frequency

from crawlproj.runtime.cache import RecentCache
from crawlproj.search.reader import Mask, Reader
from crawlproj.store.analysis.stop_words import stop_words
from crawlproj.store.search.documents import Index
from crawlproj.store.search.postings import spelled_words

MOST_TRIED = 40  # candidates that are looked up
REAL_WORD = 3  # the Zipf frequency from which a word is taken to be meant as it was typed: once in a million
_SOUNDS = [
    (r"e?s\b|e\b", ""),
    (r"ph", "f"),
    (r"\bkn", "n"),
    (r"(?<=[wr])h|gh|\bw(?=r)", ""),
    (r"c(?=[eiy])|z", "s"),
    (r"d?g(?=[eiy])", "j"),
    (r"c(?!h)|q", "k"),
    (r"[aeiouy]", "a"),
    (r"(\w)\1+", r"\1"),
]
type Vocabulary = tuple[list[str], list[str], list[str]]  # words, the same without a last s, and their sounds
_VOCABULARIES = RecentCache[tuple[str, Index], Vocabulary](1)


def nearest_spelling(reader: Reader, word: str, among: Mask) -> str | None:
    """Return the nearest word that one of these documents has. Of words as near, it is the one that most have."""
    if len(word) < 3 or not word.isalpha() or zipf_frequency(word, "en") >= REAL_WORD:
        return None
    costs = dict(_candidates(word, _vocabulary(reader)))
    nearest = sorted(
        costs.keys() - stop_words(reader.database, (), list(costs)), key=lambda other: (costs[other], other)
    )
    reader.fetch(nearest := nearest[:MOST_TRIED])
    holders = {other: np.count_nonzero((reader.counts(other, exact=True) > 0) & among) for other in nearest}
    return min(filter(holders.get, nearest), key=lambda other: (costs[other], -holders[other]), default=None)


def sound_of(text: str) -> str:
    """Write words much as they sound in English, and in the singular: `elefant` and `elephants` come out alike."""
    for pattern, replacement in _SOUNDS:
        text = re.sub(pattern, replacement, text)
    return text


def _candidates(word: str, vocabulary: Vocabulary) -> Iterator[tuple[str, float]]:
    """Yield the words that are near in letters or in sound, each with the cost of the change."""
    sound, most_edits = sound_of(word), 1 if len(word) < 6 else 2
    (spelled, singulars, sounds), word = vocabulary, word.removesuffix("s")
    near = process.extract(word, singulars, scorer=OSA.distance, score_cutoff=most_edits, limit=None)
    near += process.extract(sound, sounds, scorer=OSA.distance, score_cutoff=most_edits - 1, limit=None)
    for _, _, place in near:
        other, singular, unheard = spelled[place], singulars[place], OSA.distance(sound, sounds[place])
        edits = OSA.distance(word, singular)
        if edits <= most_edits or (not unheard and edits <= len(word) // 2 + 1):
            swapped = sorted(word) == sorted(singular)
            yield other, edits / 2 + (0 if swapped else unheard) + (other[0] != word[0]) / 2 - swapped / 4


def _vocabulary(reader: Reader) -> Vocabulary:
    if not (known := _VOCABULARIES.get(key := (reader.database.url, reader.index))):
        spelled = spelled_words(reader.database, reader.index.crawl_id)
        sounds = sound_of(" ".join(spelled)).split(" ")[: len(spelled)]
        known = _VOCABULARIES[key] = spelled, [word.removesuffix("s") for word in spelled], sounds
    return known
