"""Texts as numbers, quickly: sums of token vectors for their meaning, and hashed terms for their wording.

The token vectors are the first layer of the sentence model. They ignore the order of words, and cost a thousandth
of running the whole model, which sentences.py does.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any
from zlib import crc32

import numpy as np
import onnx
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from tokenizers import CompiledTokenizer, Tokenizer

from crawlproj.errors import UserError, one_line
from crawlproj.focus.model_files import MODEL, NETWORK, TOKENIZER, model_folder
from crawlproj.focus.words import UNSPACED_RUN, stem

type Floats = NDArray[np.floating[Any]]
type Slots = NDArray[np.integer[Any]]

SLOTS = 2**19  # terms are hashed into so many, which bounds every model's size
DIMENSIONS = 384
CACHED_WORDS = 200_000  # words
_BATCH_TEXTS = 96
_UNKNOWN, _FIRST_WORD = 100, 1996  # the tokens of what cannot be spelt, and of "the"
_CHECKSUM = 1066826237  # of the token vectors: the weights that we ship were fitted to this model, and suit no other
_FUNCTION_CHARACTERS = re.compile(
    "[\u3041-\u3096的了是在和也有不这這我他们們一个個]"
)  # hiragana, and the commonest Chinese particles


@cache
def _model() -> tuple[CompiledTokenizer, Floats]:
    threadpool_limits(1, "blas")  # on matrices this small, more threads only burn the other cores
    folder = model_folder()
    try:
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        tensors = {tensor.name: tensor for tensor in onnx.load(folder / NETWORK).graph.initializer}
        steps, zero, scale = (
            onnx.numpy_helper.to_array(tensors[f"embeddings.word_embeddings.weight_{part}"])
            for part in ("quantized", "zero_point", "scale")
        )
        if (checksum := crc32(steps.tobytes())) != _CHECKSUM:
            raise ValueError(f"its checksum is {checksum}")
    except Exception as error:
        raise UserError(
            f"The files in {folder} are not those of the sentence model {MODEL} ({one_line(error)}): fetch them again."
        ) from error
    tokenizer.padding = tokenizer.truncation = None
    vectors = unit((steps.astype(np.float32) - zero) * scale)
    vectors *= _token_rarity(len(vectors))[:, None]
    vectors[_UNKNOWN] = 0
    return tokenizer.compile(), vectors


def _token_rarity(count: int) -> Floats:
    """Return a weight from 0 to 1 for each token. Single characters come first, then words from the commonest down."""
    ranks = np.arange(count, dtype=np.float32) - _FIRST_WORD
    rarity: Floats = np.where(ranks < 0, 0.3, np.clip(np.log(np.maximum(ranks, 1) / 12) / 6, 0.05, 1))
    return rarity.astype(np.float32)


def token_vectors() -> Floats:
    return _model()[1]


@cache
def token_squares() -> Floats:
    """Return the squared length of each token's vector."""
    squares: Floats = np.einsum("ij,ij->i", token_vectors(), token_vectors())
    return squares


@cache
def _separator_token() -> int:
    return token_ids("|")[0]


def token_ids(text: str) -> list[int]:
    return _model()[0].encode(text, add_special_tokens=False).ids


def unit(vectors: Floats) -> Floats:
    """Scale each vector to length 1, but leave zeros."""
    scaled: Floats = vectors / (np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None] + 1e-9)
    return scaled


def tokenise(texts: Sequence[str]) -> tuple[Slots, Slots]:
    """Return the tokens of all the texts, which are words and single spaces, and for each the text that it is from."""
    tokens = np.array(token_ids(" ".join([f"{text} |" if text else "|" for text in texts])), int)
    separators = tokens == _separator_token()
    return tokens[~separators], np.cumsum(separators)[~separators]


def embed(texts: Sequence[str], tokenised: tuple[Slots, Slots] | None = None) -> Floats:
    """Return a unit vector for each short text, and zeros for an empty one."""
    if len(texts) > _BATCH_TEXTS:
        return np.vstack([embed(texts[start : start + _BATCH_TEXTS]) for start in range(0, len(texts), _BATCH_TEXTS)])
    tokens, owners = tokenised or tokenise(texts)
    return unit((owners == np.arange(len(texts))[:, None]).astype(np.float32) @ token_vectors().take(tokens, 0))


def embed_long(texts: Sequence[str]) -> Floats:
    """As `embed`, for texts of a sentence or more, which may hold any character."""
    return unit(np.array([token_vectors().take(np.array(token_ids(text), int), 0).sum(0) for text in texts]))


def embed_words(words: Sequence[str]) -> Floats:
    """Return a unit vector for a long text. Each distinct word counts once, and the earlier the more."""
    tokens = token_ids(" ".join(dict.fromkeys(words)))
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


@cache
def _function_words() -> frozenset[str]:
    """The words that are a thousandth or more of some language's text, less the longer ones that English has too."""
    import wordfreq

    lists = map(wordfreq.read_cBpack, wordfreq.available_languages("small").values())
    common = {word for bands in lists for band in bands[:300] for word in band}
    return frozenset(word for word in common if len(word) < 4 or not word.isascii() or len(token_ids(word)) > 1)


def word_weights(words: Collection[str]) -> Floats:
    """Return a weight from 0 to 1 for each word, which stands in for its inverse document frequency.

    It needs no corpus: the vocabulary has English words in order of frequency, and other languages have lists.
    """
    if len(_weights) > CACHED_WORDS:
        _weights.clear()
    if new := [word for word in words if word not in _weights]:
        tokens, owners = tokenise(new)
        rarity = np.minimum(np.bincount(owners, token_squares()[tokens], len(new)), 1)
        for word, weight in zip(new, rarity.tolist(), strict=True):
            if UNSPACED_RUN.match(word):
                _weights[word] = 0.1 if _FUNCTION_CHARACTERS.search(word) else 0.8
            elif word.casefold() in _function_words():
                _weights[word] = 0.05
            else:
                _weights[word] = 0.3 * weight if word.isdigit() else weight if word.isascii() else 0.8
    return np.fromiter(map(_weights.__getitem__, words), float, len(words))


def term_vector(words: Sequence[str]) -> tuple[Slots, Floats]:
    """Return a text's terms with their weights, as a sparse unit vector."""
    counts = Counter(words)
    slots, first, back = np.unique(np.fromiter(map(term, counts), int), return_index=True, return_inverse=True)
    frequencies = np.bincount(back, np.fromiter(counts.values(), float), len(slots))
    return slots, unit((1 + np.log(frequencies)) * word_weights(counts)[first])
