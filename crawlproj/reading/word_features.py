"""The features of a passage's distinct words, as one table that the formulas and the grade share."""

from array import array
from collections.abc import Collection, Container
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from crawlproj.reading.sources import LEAST_ZIPF, dale_chall_words, foreign_words
from crawlproj.reading.words import CACHED_WORDS, is_familiar, is_numeral, syllables, zipf

_CLASSES = {
    "of": "of",
    "the": "the",
    "to": "to",
    "that": "that",
    "and": "and",
    "relative": "which whom whose whereby wherein",
    "preposition": "in by with upon from at into as within among",
    "first_person": "i me my",
    "second_person": "you your",
    "plural_person": "they them their",
    "past": "was were had",
    "compound_verb": "been being having",
    "can": "can will",
    "modal": "may must shall should might",
    "contrast": "though although however yet but thus therefore whereas whilst hence",
    "demonstrative": "this these such",
    "archaic": "thou thee thy thine ye hath doth o'er tis shalt nor upon",
}
_ABSTRACT = ("tion", "tions", "sion", "sions", "ment", "ments", "nce", "nces", "ity", "ness")
_LEARNED = ("ous", "ive", "al", "ic", "ent", "ant", "ble")
_DIFFICULTIES = (  # a name has none of these
    *("foreign", "unfamiliar", "unfamiliar_rarity", "rarity_below_4", "rarity_below_5", "rarity_below_6"),
    *("polysyllable", "long_word", "abstract_noun", "learned_adjective"),
)
WORD_FEATURES = (*_DIFFICULTIES, "rare_name", "syllables", "numeral", "plural", "apostrophe", *_CLASSES)
_CLASS_OF = {word: WORD_FEATURES.index(kind) for kind, words in _CLASSES.items() for word in words.split()}


class WordFeatures:
    def __init__(self, words: Collection[str], names: Container[str]) -> None:
        self._table = np.frombuffer(bytearray().join(map(_row, words)), np.float32).reshape(
            len(words), len(WORD_FEATURES)
        )
        named = np.fromiter(map(names.__contains__, words), bool, len(words))
        self._table[named, : len(_DIFFICULTIES)] = 0
        self._table[:, WORD_FEATURES.index("rare_name")] *= named

    def totals(self, counts: NDArray[np.integer]) -> dict[str, float]:
        """Return the sum of each feature, given how often each word is to count."""
        return dict(zip(WORD_FEATURES, (counts.astype(np.float32) @ self._table).tolist(), strict=True))


@lru_cache(CACHED_WORDS)
def _row(word: str) -> bytes:
    frequency, length, hard = zipf(word), syllables(word), not is_familiar(word, dale_chall_words())
    rarities = [max(0.0, level - max(frequency, LEAST_ZIPF)) for level in (4, 5, 6)]
    row = array("f", [frequency < 2 or word in foreign_words(), hard, hard * rarities[1], *rarities])
    row.extend([length > 2, len(word) > 6, hard and word.endswith(_ABSTRACT), hard and word.endswith(_LEARNED)])
    row.extend([rarities[0], length, is_numeral(word), word[-1] == "s" and frequency < 6, "'" in word])
    row.frombytes(bytes(row.itemsize * len(_CLASSES)))
    if word in _CLASS_OF:
        row[_CLASS_OF[word]] = 1
    return row.tobytes()
