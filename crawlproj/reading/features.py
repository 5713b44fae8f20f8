"""The features of a passage from which its grade is predicted. None grows with the passage's length."""

import math
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from crawlproj.reading.passage import Passage

REPETITION_WINDOW = 100  # a word counts as new unless it is among so many before it
LONGEST_SENTENCE = 80  # words; beyond that, punctuation is missing
_MARKS = {"comma": ",", "semicolon": ";", "bracket": "(", "dash": "—", "question": "?"}


def features(passage: Passage) -> dict[str, float]:
    """Return each feature by its name. Most are shares of the words; `new_` ones leave out a word's repetitions."""
    sentences = dict.fromkeys(passage.sentences)  # saying a thing twice makes it no easier
    words = list(chain.from_iterable(sentences))
    size = len(words)
    numbers = dict(zip(passage.counts, count()))
    sequence = np.fromiter(map(numbers.__getitem__, words), np.int32, size)

    def shares(chosen: NDArray[np.int32]) -> dict[str, float]:
        totals = passage.word_features.totals(np.bincount(chosen, minlength=len(numbers)))
        return {name: total / size for name, total in totals.items() if name not in ("foreign", "syllables")}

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
    """Say of each word whether it is absent from the REPETITION_WINDOW words before it."""
    order = np.argsort(sequence, kind="stable")
    new = np.ones(len(sequence), bool)
    new[order[1:]] = (np.diff(sequence[order]) != 0) | (np.diff(order) > REPETITION_WINDOW)
    return new
