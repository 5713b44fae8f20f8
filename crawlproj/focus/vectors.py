"""Texts as numbers: static embeddings for their meaning, and hashed terms for their wording.

The embeddings are WordLlama's, read from its wheel. Importing that package would set up logging and an HTTP client.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from importlib.metadata import distribution
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from threadpoolctl import threadpool_limits
from tokenizers import CompiledTokenizer, Tokenizer

from crawlproj.focus.words import UNSPACED_RUN, stem

type Floats = NDArray[np.floating[Any]]
type Slots = NDArray[np.integer[Any]]

SLOTS = 2**19  # terms are hashed into so many, which bounds every model's size
DIMENSIONS = 256
CACHED_WORDS = 200_000  # words
_BATCH_TEXTS = 96
_FUNCTION_CHARACTERS = re.compile(
    "[\u3041-\u3096的了是在和也有不这這我他们們一个個]"
)  # hiragana, and the commonest Chinese particles


@cache
def _model() -> tuple[CompiledTokenizer, Floats]:
    threadpool_limits(1, "blas")  # on matrices this small, more threads only burn the other cores
    locate = distribution("wordllama").locate_file
    tokenizer = Tokenizer.from_file(str(locate("wordllama/tokenizers/l2_supercat_tokenizer_config.json")))
    table = load_file(str(locate(f"wordllama/weights/l2_supercat_{DIMENSIONS}.safetensors")))["embedding.weight"]
    return tokenizer.compile(), table.astype(np.float32)


def token_vectors() -> Floats:
    return _model()[1]


@cache
def token_squares() -> Floats:
    """Return the squared length of each token's vector."""
    squares: Floats = np.einsum("ij,ij->i", token_vectors(), token_vectors())
    return squares


@cache
def _separator_token() -> int:
    return _tokens("|")[0]


def _tokens(text: str) -> list[int]:
    return _model()[0].encode(text, add_special_tokens=False).ids


def unit(vectors: Floats) -> Floats:
    """Scale each vector to length 1, but leave zeros."""
    scaled: Floats = vectors / (np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None] + 1e-9)
    return scaled


def tokenise(texts: Sequence[str]) -> tuple[Slots, Slots]:
    """Return the tokens of all the texts, which are words and single spaces, and for each the text that it is from."""
    tokens = np.array(_tokens(" ".join([f"{text} |" if text else "|" for text in texts])), int)
    separators = tokens == _separator_token()
    return tokens[~separators], np.cumsum(separators)[~separators]


def embed(texts: Sequence[str], tokenised: tuple[Slots, Slots] | None = None) -> Floats:
    """Return a unit vector for each short text, and zeros for an empty one."""
    if len(texts) > _BATCH_TEXTS:
        return np.vstack([embed(texts[start : start + _BATCH_TEXTS]) for start in range(0, len(texts), _BATCH_TEXTS)])
    tokens, owners = tokenised or tokenise(texts)
    return unit((owners == np.arange(len(texts))[:, None]).astype(np.float32) @ token_vectors().take(tokens, 0))


def embed_words(words: Sequence[str]) -> Floats:
    """Return a unit vector for a long text. Each distinct word counts once, and the earlier the more."""
    tokens = _tokens(" ".join(dict.fromkeys(words)))
    weights = 1 / (1 + np.arange(len(tokens), dtype=np.float32) / 200)
    return unit(weights @ token_vectors().take(np.array(tokens, int), 0))


def slot(name: str) -> int:
    return crc32(name.encode()) % SLOTS


class _Terms(dict[str, int]):
    def __missing__(self, word: str) -> int:
        if len(self) > CACHED_WORDS:
            self.clear()
        found = self[word] = slot(stem(word))
        return found


term = _Terms().__getitem__  # the slot that a word shares with its other forms
_weights: dict[str, float] = {}


def word_weights(words: Collection[str]) -> Floats:
    """Return a weight from 0 to 1 for each word, which stands in for its inverse document frequency.

    It needs no corpus: the commonest words of many languages are one early token, and stop words have short vectors.
    """
    if len(_weights) > CACHED_WORDS:
        _weights.clear()
    if new := [word for word in words if word not in _weights]:
        tokens, owners = tokenise([word.lower() for word in new])
        rarity = np.bincount(owners, np.log(np.maximum(tokens, 280) / 256))  # the tokens below 256 are bytes
        length = np.sqrt(np.bincount(owners, token_squares()[tokens]))
        weights = np.minimum(rarity / 5, 1) * np.minimum(length / 20, 1)
        for word, weight, pieces in zip(new, weights.tolist(), np.bincount(owners).tolist(), strict=True):
            if UNSPACED_RUN.match(word):
                _weights[word] = 0.1 if _FUNCTION_CHARACTERS.search(word) else 0.8
            elif not word.isascii() and pieces >= len(word):
                # The tokenizer can only spell this script, so go by the rule that common words are short.
                _weights[word] = min((len(unicodedata.normalize("NFD", word)) - 1) / 5, 1.0) ** 2
            else:
                _weights[word] = 0.3 * weight if word.isdigit() else weight
    return np.fromiter(map(_weights.__getitem__, words), float, len(words))


def term_vector(words: Sequence[str]) -> tuple[Slots, Floats]:
    """Return a text's terms with their weights, as a sparse unit vector."""
    counts = Counter(words)
    slots, first, back = np.unique(np.fromiter(map(term, counts), int), return_index=True, return_inverse=True)
    frequencies = np.bincount(back, np.fromiter(counts.values(), float), len(slots))
    return slots, unit((1 + np.log(frequencies)) * word_weights(counts)[first])
