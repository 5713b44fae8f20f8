"""Texts as numbers: static embeddings for their meaning, and hashed terms for their wording.

The embeddings are WordLlama's, read from its wheel. Importing that package would set up logging and an HTTP client.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.metadata import distribution
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Tokenizer

from crawlproj.focus.words import stem

Floats = NDArray[np.floating[Any]]
Slots = NDArray[np.integer[Any]]

SLOTS = 2**19  # terms are hashed into so many, which bounds every model's size
DIMENSIONS = 256


@cache
def _model() -> tuple[CompiledTokenizer, Floats]:
    locate = distribution("wordllama").locate_file
    tokenizer = Tokenizer.from_file(str(locate("wordllama/tokenizers/l2_supercat_tokenizer_config.json")))
    table = load_file(str(locate(f"wordllama/weights/l2_supercat_{DIMENSIONS}.safetensors")))["embedding.weight"]
    return tokenizer.compile(), table.astype(np.float32)


def _tokens(text: str) -> list[int]:
    return _model()[0].encode(text, add_special_tokens=False).ids


def unit(vectors: Floats) -> Floats:
    """Scale each vector to length 1, but leave zeros."""
    scaled: Floats = vectors / (np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None] + 1e-9)
    return scaled


def embed(texts: Sequence[str]) -> Floats:
    """Return a unit vector for each short text, and zeros for an empty one."""
    table, vectors = _model()[1], np.zeros((len(texts), DIMENSIONS), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        if text:
            np.add.reduce(table.take(_tokens(text), 0), out=vector)
    return unit(vectors)


def embed_words(words: Sequence[str]) -> Floats:
    """Return a unit vector for a long text. Each distinct word counts once, and the earlier the more."""
    tokens = _tokens(" ".join(dict.fromkeys(words)))
    weights = 1 / (1 + np.arange(len(tokens), dtype=np.float32) / 200)
    return unit(weights @ _model()[1].take(np.array(tokens, int), 0))


def slot(name: str) -> int:
    return crc32(name.encode()) % SLOTS


@lru_cache(200_000)
def term(word: str) -> int:
    """Return the slot that a word shares with its other forms."""
    return slot(stem(word))


@lru_cache(200_000)
def weight(word: str) -> float:
    """Return how much a word says, from 0 to 1, without a corpus to count it in.

    The commonest words of many languages are one early token each, and training left empty words short vectors.
    """
    tokens = _tokens(word.lower())
    rarity = sum(math.log(max(token, 280) / 256) for token in tokens) / 5
    vector = _model()[1][tokens[0]] if len(tokens) == 1 else np.add.reduce(_model()[1].take(tokens, 0))
    return min(rarity, 1.0) * min(math.sqrt(vector @ vector) / 20, 1.0) * (0.3 if word.isdigit() else 1.0)


def wording(words: Sequence[str]) -> tuple[Slots, Floats]:
    """Return a text's terms with their weights, as a sparse unit vector."""
    counts = Counter(words)
    slots, first, back = np.unique(np.fromiter(map(term, counts), int), return_index=True, return_inverse=True)
    frequencies = np.bincount(back, np.fromiter(counts.values(), float), len(slots))
    return slots, unit((1 + np.log(frequencies)) * np.fromiter(map(weight, counts), float)[first])


def flatten(lists: Sequence[Sequence[int]]) -> tuple[Slots, Slots]:
    """Return all the numbers in one array, and for each the list that it came from."""
    return np.fromiter(chain.from_iterable(lists), int), np.repeat(np.arange(len(lists)), list(map(len, lists)))
