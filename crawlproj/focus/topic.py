"""The topic judge: how relevant a page is to a description and some examples.

It starts from the page's likeness to the topic. With two examples or more, background.py takes over as pages arrive.
"""

import math
from collections.abc import Sequence

import numpy as np

from crawlproj.focus.background import Background
from crawlproj.focus.clues import ANCHOR_WORDS, Example
from crawlproj.focus.profiles import Profile, Sparse, total
from crawlproj.focus.sentences import embed_sentences
from crawlproj.focus.vectors import DIMENSIONS, SLOTS, Floats, embed, token_ids, unit
from crawlproj.focus.words import is_latin, words

HALFWAY, STEEPNESS = 0.82, 7  # a page this close to the topic, where an example is 1, has relevance 0.5
CLEAR_MARGIN = 0.04
# The similarities of a typical relevant page, in wording and in meaning, where too few examples are given to tell.
TYPICAL_OF_DESCRIPTION, TYPICAL_OF_EXAMPLE = (0.10, 0.36), (0.20, 0.50)
DESCRIBED_TERMS, DESCRIBED_MEANING = 0.4, 0.5  # the description's weight beside that of all the examples
DESCRIBED_OPENING = (
    5.0  # log odds for each unit by which an opening is more like the description than the examples' are
)
VIEW_WEIGHTS = (1.0, 0.6, 0.7, 1.7, 1.0)  # of `_views`; the first three tend to say the same
MOST_READ = 50  # examples that the sentence model reads
MOST_PIECES = 2.0  # tokens a word; with more, it spells the language out, which is slow and tells little


class Topic:
    def __init__(self, description: str = "", examples: Sequence[Example] = (), negatives: Sequence[Example] = ()):
        self.description, self.examples = description, list(dict.fromkeys(examples))
        good, bad = (
            [Profile.of(e.title, e.text, e.form, e.url) for e in group] for group in (self.examples, negatives)
        )
        self.described_terms, self.described_meaning = _total([Profile.of(None, description)])
        self.legible_description = is_latin(description)
        if good and not self.legible_description:
            self.described_meaning[:] = 0
        terms, meaning = _total(good)
        self._negatives = tuple(map(unit, _total(bad))) if bad else None
        self.terms, self.meaning = self._with_description(terms, meaning)
        titles = [" ".join(words(example.title)[:ANCHOR_WORDS]) for example in self.examples]
        self.titles = embed(titles)

        self._typical = np.array(TYPICAL_OF_EXAMPLE if good else TYPICAL_OF_DESCRIPTION)
        if len(good) > 1:
            # Each example is compared with a topic made of the others, as an unseen page will be.
            held_out = [
                one.similarity(*self._with_description(terms - _total([one])[0], meaning - one.meaning))
                for one in good[:20]
            ]
            self._typical = np.maximum(np.mean(held_out, 0), self._typical / 2)

        # The sentence model can only spell other scripts, and would find all texts in one alike.
        read = good[:MOST_READ]
        self.legible = is_latin(" ".join([description, *(one.opening for one in read)]))
        sample = words(" ".join(one.opening for one in read))
        known = len(token_ids(" ".join(sample))) <= MOST_PIECES * len(sample)
        self.reads_pages = self.legible and known and len(good) > 1
        self.described_sense = embed_sentences([description if self.legible_description else ""])[0]
        self.title_senses = embed_sentences(titles[:MOST_READ])
        openings = embed_sentences([one.opening for one in read])
        self.sense = unit(openings.sum(0))
        self._described_examples = float(openings.sum(0) @ self.described_sense) / max(len(read), 1)
        described = DESCRIBED_TERMS * self.described_terms, DESCRIBED_MEANING * self.described_meaning
        unmarked = np.zeros(SLOTS, np.float32)
        self._background = Background(
            list(map(self._views, read)), [*described, self.described_sense, unmarked, unmarked], VIEW_WEIGHTS
        )

    def relevance(self, title: str | None, text: str) -> float:
        return self.relevance_of(Profile.of(title, text))

    def observe(self, profile: Profile) -> float:
        """Return the relevance of a page that the crawl has fetched, and add it to the background."""
        relevance = self.relevance_of(profile)
        self._background.add(self._views(profile), relevance)
        return relevance

    def relevance_of(self, profile: Profile) -> float:
        """Return from 0 to 1 how well a page fits. It must be near the topic both in wording and in meaning."""
        similarity = profile.similarity(self.terms, self.meaning)
        by_terms, by_meaning = similarity / self._typical
        wording = min(0.1 + 0.9 * max(by_terms, 0.0), 2.0)
        closeness = wording**0.45 * min(max(by_meaning, 0.01), 1.3) ** 0.55 if self.legible else wording**0.7
        odds = STEEPNESS * math.log(closeness / HALFWAY)
        if trust := self._background.trust:
            odds += trust * (self._background.odds(self._views(profile)) - odds)
        if self.reads_pages and self.described_sense.any():
            described = float(embed_sentences([profile.opening])[0] @ self.described_sense)
            odds += DESCRIBED_OPENING * (described - self._described_examples)
        relevance = 1 / (1 + math.exp(-max(odds, -30)))
        if self._negatives:
            # It must also be nearer the topic than the negatives.
            margin = sum(similarity) - sum(profile.similarity(*self._negatives))
            relevance /= 1 + math.exp(-margin / CLEAR_MARGIN)
        return relevance

    def _views(self, profile: Profile) -> list[Sparse]:
        sense = embed_sentences([profile.opening])[0] if self.reads_pages else np.zeros(0)
        return [profile.terms, Sparse.dense(profile.meaning), Sparse.dense(sense), profile.form, profile.address]

    def _with_description(self, terms: Floats, meaning: Floats) -> tuple[Floats, Floats]:
        return (
            unit(unit(terms) + DESCRIBED_TERMS * self.described_terms),
            unit(unit(meaning) + DESCRIBED_MEANING * self.described_meaning),
        )


def _total(profiles: Sequence[Profile]) -> tuple[Floats, Floats]:
    meanings = (Sparse.dense(profile.meaning) for profile in profiles)
    return total((profile.terms for profile in profiles), SLOTS), total(meanings, DIMENSIONS)
