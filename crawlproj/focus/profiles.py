"""What the topic judge reads of a page: its wording, its meaning, its form and its address."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crawlproj.focus.forms import form_of, url_form
from crawlproj.focus.vectors import Floats, Slots, embed_words, slot, term_vector, unit
from crawlproj.focus.words import words
from crawlproj.parsing.html import Document
from crawlproj.parsing.maintext import main_text

# Of a long text, only the head and a few passages from the rest are read. Lengths are in characters.
HEAD_LENGTH, PASSAGES, PASSAGE_LENGTH = 1_800, 3, 250
OPENING_WORDS = 32  # which the sentence model reads
OPENING_WITHIN, LEAST_PROSE_WORDS = 4_000, 15


class Sparse(NamedTuple):
    slots: Slots
    weights: Floats

    @classmethod
    def dense(cls, vector: Floats) -> Sparse:
        return cls(np.arange(len(vector)), vector)

    @classmethod
    def of_names(cls, names: Iterable[str]) -> Sparse:
        slots = np.array(sorted(set(map(slot, names))), int)
        return cls(slots, unit(np.ones(len(slots), np.float32)))

    def times(self, vector: Floats) -> float:
        return float(vector[self.slots] @ self.weights)


@dataclass(frozen=True)
class Profile:
    """None of it depends on the topic."""

    terms: Sparse
    meaning: Floats  # of its tokens
    opening: str
    form: Sparse
    address: Sparse

    @classmethod
    def of(cls, title: str | None, text: str, form: str = "", url: str = "") -> Profile:
        found = words(_sample(f"{title or ''} {text}"))
        opening = " ".join(f"{f'{title}.' if title else ''} {_first_prose(text)[:600]}".split()[:OPENING_WORDS])
        marks = Sparse.of_names(form.split()), Sparse.of_names(url_form(url) if url else ())
        return cls(Sparse(*term_vector(found)), embed_words(found), opening, *marks)

    def similarity(self, terms: Floats, meaning: Floats) -> tuple[float, float]:
        return self.terms.times(terms), float(meaning @ self.meaning)


def page_profile(document: Document) -> Profile:
    return Profile.of(document.title, document.study(main_text), form_of(document), document.url)


def total(vectors: Iterable[Sparse], size: int, weights: Iterable[float] | None = None) -> Floats:
    summed, factors = np.zeros(size, np.float32), iter(() if weights is None else weights)
    for vector in vectors:
        summed[vector.slots] += next(factors, 1.0) * vector.weights
    return summed


def _first_prose(text: str) -> str:
    """Return the first paragraph that reads as sentences, or else the text. Tables and captions often come first."""
    for line in text[:OPENING_WITHIN].splitlines():
        first = line.split()[:OPENING_WORDS]
        lower = sum(word[0].islower() for word in first)
        if len(first) >= LEAST_PROSE_WORDS and lower > 0.4 * len(first) and len(set(first)) > 0.7 * len(first):
            return line
    return text


def _sample(text: str) -> str:
    step = (len(text) - HEAD_LENGTH) // PASSAGES
    if step <= PASSAGE_LENGTH:
        return text
    ends = range(HEAD_LENGTH + step, len(text) + 1, step)
    return " ".join([text[:HEAD_LENGTH], *(text[end - PASSAGE_LENGTH : end] for end in ends)])
