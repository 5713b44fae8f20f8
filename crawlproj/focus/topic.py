"""The topic judge: how relevant a text is to a description and some examples.

Its verdict depends on the text and the topic alone, so it is the same in every crawl and on every worker.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crawlproj.focus.clues import Example
from crawlproj.focus.vectors import DIMENSIONS, SLOTS, Floats, Slots, embed, embed_words, term_vector, unit
from crawlproj.focus.words import words
from crawlproj.parsing.html import Document
from crawlproj.parsing.maintext import main_text

# Of a long text, only the head and a few passages from the rest are read. Lengths are in characters.
HEAD_LENGTH, PASSAGES, PASSAGE_LENGTH = 1_800, 3, 250
HALFWAY, STEEPNESS = 0.82, 7  # a page this close to the topic, where an example is 1, has relevance 0.5
CLEAR_MARGIN = 0.04
# The similarities of a typical relevant page, in wording and in meaning, where too few examples are given to tell.
TYPICAL_OF_DESCRIPTION, TYPICAL_OF_EXAMPLE = (0.10, 0.36), (0.20, 0.50)


@dataclass(frozen=True)
class Profile:
    """A text as a sparse vector of terms and an embedding. Neither depends on the topic."""

    slots: Slots
    weights: Floats
    meaning: Floats

    @classmethod
    def of(cls, text: str) -> Profile:
        found = words(_sample(text))
        return cls(*term_vector(found), embed_words(found))

    def similarity(self, terms: Floats, meaning: Floats) -> tuple[float, float]:
        return float(terms[self.slots] @ self.weights), float(meaning @ self.meaning)


def page_profile(document: Document) -> Profile:
    return Profile.of(f"{document.title or ''} {document.study(main_text)}")


class Topic:
    def __init__(self, description: str = "", examples: Sequence[Example] = (), negatives: Sequence[Example] = ()):
        self.description, self.examples = description, list(dict.fromkeys(examples))
        self._described = Profile.of(description)
        good, bad = (
            [Profile.of(f"{example.title} {example.text}") for example in group] for group in (self.examples, negatives)
        )
        self.described_terms, self.described_meaning = _total([self._described])
        terms, meaning = _total(good)
        self._negatives = tuple(map(unit, _total(bad))) if bad else None
        self.terms, self.meaning = self._with_description(terms, meaning)
        self.titles = embed([" ".join(words(example.title)[:12]) for example in self.examples])

        self._typical = np.array(TYPICAL_OF_EXAMPLE if good else TYPICAL_OF_DESCRIPTION)
        if len(good) > 1:
            # Each example is compared with a topic made of the others, as an unseen page will be.
            held_out = [
                one.similarity(*self._with_description(terms - _total([one])[0], meaning - one.meaning))
                for one in good[:20]
            ]
            self._typical = np.maximum(np.mean(held_out, 0), self._typical / 2)

    def relevance(self, title: str | None, text: str) -> float:
        return self.relevance_of(Profile.of(f"{title or ''} {text}"))

    def relevance_of(self, profile: Profile) -> float:
        """Return from 0 to 1 how well a page fits. It must be near the topic both in wording and in meaning."""
        similarity = profile.similarity(self.terms, self.meaning)
        by_terms, by_meaning = similarity / self._typical
        closeness = min(0.1 + 0.9 * max(by_terms, 0.0), 2.0) ** 0.45 * min(max(by_meaning, 0.0), 1.3) ** 0.55
        relevance = float(closeness**STEEPNESS / (closeness**STEEPNESS + HALFWAY**STEEPNESS))
        if self._negatives:
            # It must also be nearer the topic than the negatives.
            margin = sum(similarity) - sum(profile.similarity(*self._negatives))
            relevance /= 1 + math.exp(-margin / CLEAR_MARGIN)
        return relevance

    def _with_description(self, terms: Floats, meaning: Floats) -> tuple[Floats, Floats]:
        return unit(unit(terms) + 0.4 * self.described_terms), unit(unit(meaning) + 0.5 * self.described_meaning)


def _total(profiles: Sequence[Profile]) -> tuple[Floats, Floats]:
    terms, meaning = np.zeros(SLOTS, np.float32), np.zeros(DIMENSIONS, np.float32)
    for profile in profiles:
        terms[profile.slots] += profile.weights
        meaning += profile.meaning
    return terms, meaning


def _sample(text: str) -> str:
    step = (len(text) - HEAD_LENGTH) // PASSAGES
    if step <= PASSAGE_LENGTH:
        return text
    ends = range(HEAD_LENGTH + step, len(text) + 1, step)
    return " ".join([text[:HEAD_LENGTH], *(text[end - PASSAGE_LENGTH : end] for end in ends)])
