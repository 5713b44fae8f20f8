"""The plain measures of a passage on which its grade rests. None grows with the passage's length."""

import math
from array import array
from functools import lru_cache
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from crawlproj.reading.passage import Passage
from crawlproj.reading.sources import LEAST_ZIPF
from crawlproj.reading.words import CACHED_WORDS, is_dale_chall_word, is_numeral, syllables, zipf

MEMORY = 100  # words for which a reader remembers one that was new
LONGEST_SENTENCE = 80  # words; beyond that, punctuation is missing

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
_MARKS = {"comma": ",", "semicolon": ";", "bracket": "(", "dash": "—", "question": "?"}
_ABSTRACT = ("tion", "tions", "sion", "sions", "ment", "ments", "nce", "nces", "ity", "ness")
_LEARNED = ("ous", "ive", "al", "ic", "ent", "ant", "ble")
_COLUMNS = (
    *("unfamiliar", "unfamiliar_rarity", "rarity_below_4", "rarity_below_5", "rarity_below_6", "polysyllable"),
    *("long_word", "abstract_noun", "learned_adjective", "rare_name", "numeral", "plural", "apostrophe", *_CLASSES),
)
_COLUMN_OF = {word: _COLUMNS.index(kind) for kind, words in _CLASSES.items() for word in words.split()}


@lru_cache(CACHED_WORDS)
def _row(word: str, name: bool) -> bytes:
    """Return a word's value in each column."""
    frequency = max(zipf(word), LEAST_ZIPF)
    rarities = [max(0.0, level - frequency) for level in (4, 5, 6)]
    if name:
        difficulty = [0.0] * 9 + [rarities[0]]
    else:
        hard = not is_dale_chall_word(word)
        difficulty = [hard, hard * rarities[1], *rarities, syllables(word) > 2, len(word) > 6]
        difficulty += [hard and word.endswith(_ABSTRACT), hard and word.endswith(_LEARNED), 0]
    row = array("f", [*difficulty, is_numeral(word), word[-1] == "s" and frequency < 6, "'" in word, *[0] * len(_CLASSES)])
    if word in _COLUMN_OF:
        row[_COLUMN_OF[word]] = 1
    return row.tobytes()


def features(passage: Passage) -> dict[str, float]:
    """Return each measure by its name. Most are shares of the words; `new_` ones leave out a word's repetitions."""
    sentences = dict.fromkeys(passage.sentences)  # saying a thing twice makes it no easier
    words = list(chain.from_iterable(sentences))
    size = len(words)
    numbers = dict(zip(passage.counts, count()))
    sequence = np.fromiter(map(numbers.__getitem__, words), np.int32, size)
    rows = b"".join(map(_row, numbers, map(passage.names.__contains__, numbers)))
    table = np.frombuffer(rows, np.float32).reshape(len(numbers), -1)

    def shares(chosen: NDArray[np.int32]) -> dict[str, float]:
        return dict(zip(_COLUMNS, (np.bincount(chosen, minlength=len(numbers)) @ table / size).tolist(), strict=True))

    found, new = shares(sequence), shares(sequence[_is_new(sequence)])
    for name in ("unfamiliar", "unfamiliar_rarity", "rarity_below_5", "rarity_below_6", "rare_name"):
        found[f"new_{name}"] = new[name]
    # The first few hard words make more difference than further ones.
    for name in ("new_unfamiliar", "new_unfamiliar_rarity", "rarity_below_4", "polysyllable"):
        found[f"root_{name}"] = math.sqrt(found[name])
    text = passage.text.replace("--", "—")
    found |= {name: text.count(mark) / len(passage.words) for name, mark in _MARKS.items()}
    lengths = np.minimum(list(map(len, sentences)), LONGEST_SENTENCE)
    found["sentence_length"] = float(lengths.mean())
    found["log_sentence_length"] = math.log(lengths.mean())
    found["log_sentence_length_by_word"] = math.log(lengths @ lengths / lengths.sum())
    return found


def _is_new(sequence: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Say of each word whether it is absent from the MEMORY words before it."""
    order = np.argsort(sequence, kind="stable")
    new = np.ones(len(sequence), bool)
    new[order[1:]] = (np.diff(sequence[order]) != 0) | (np.diff(order) > MEMORY)
    return new
