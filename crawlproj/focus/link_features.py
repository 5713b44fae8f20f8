"""The features of a lead that need no training: how its URL, anchors, contexts and parents resemble the topic.

A "name" is a few words: an anchor text, or the last part of a URL.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crawlproj.focus.clues import Clue, Lead
from crawlproj.focus.outcomes import neighbourhoods
from crawlproj.focus.terms import clue_terms, hashed, shape, url_terms
from crawlproj.focus.topic import Topic
from crawlproj.focus.vectors import (
    DIMENSIONS,
    Floats,
    embed,
    term,
    token_squares,
    token_vectors,
    tokenise,
    unit,
    word_weights,
)
from crawlproj.focus.words import words

_NAME_FEATURES = (
    "meaning",
    "description",
    "titles",
    "described words",
    "rarity",
    "obscurity",
    "one word",
    "title shape",
)
_URL_FEATURES = (
    *(f"URL: {name}" for name in _NAME_FEATURES),
    "URL: examples link to it",
    "URL: one example links to it",
)
_MEANS = (
    *(f"anchors: {name}" for name in _NAME_FEATURES),
    *("context: meaning", "context: description", "context: on good parents"),
    *("parents: relevance", "parents: log odds", "parents: title", "parents: fan-out", "parents: early link"),
)
_SUMS = ("parents: good ones", "parents: poor ones", "parents: number")
_MAXIMA = ("context: best", "parents: best title")
LINK_FEATURES = (*_URL_FEATURES, *_MEANS, *_SUMS, *_MAXIMA)
_MEANS_AT, _SUMS_AT, _MAXIMA_AT = (LINK_FEATURES.index(group[0]) for group in (_MEANS, _SUMS, _MAXIMA))
WIDTH = len(LINK_FEATURES) + DIMENSIONS
_DIGIT = re.compile(r"\d")


@dataclass(slots=True)
class LeadFeatures:
    """A lead's memo: running totals over its clues. Arrays are held as bytes, which are quick to join across leads."""

    totals: bytes  # LINK_FEATURES as added up so far, then the sum of its names' embeddings
    url_terms: bytes
    clue_terms: bytes = b""
    neighbourhoods: bytes = b""
    clues: int = 0


class LinkFeatureExtractor:
    def __init__(self, topic: Topic) -> None:
        self._topic = topic
        directions = topic.meaning, topic.described_meaning, unit(topic.titles.sum(0))
        # The whole topic stands in for a description or titles that were not given.
        self._directions = np.array([one if one.any() else topic.meaning for one in directions]).T
        self._token_similarity = (token_vectors() @ self._directions[:, :2]).T.copy()
        self._linked = Counter(name for example in topic.examples for name in example.links.splitlines())
        self._shapes = Counter(shape(words(example.title)) for example in topic.examples if example.title)

    def read(self, leads: Sequence[Lead]) -> tuple[list[LeadFeatures], Floats, Floats]:
        """Return for each lead its updated memo, a row of LINK_FEATURES, and the embedding of its names."""
        if new := [lead for lead in leads if lead.memo is None]:
            self._add_urls(new)
        if stale := [lead for lead in leads if lead.memo.clues < len(lead.clues)]:
            self._add_clues(stale)
        memos = [lead.memo for lead in leads]
        totals = _totals(memos)
        rows = totals[:, : len(LINK_FEATURES)].copy()
        rows[:, _MEANS_AT:_SUMS_AT] /= rows[:, _MAXIMA_AT - 1, None].copy()
        rows[:, _SUMS_AT:_MAXIMA_AT] = np.log1p(rows[:, _SUMS_AT:_MAXIMA_AT])
        return memos, rows, totals[:, len(LINK_FEATURES) :]

    def _add_urls(self, leads: Sequence[Lead]) -> None:
        terms = [url_terms(lead.url) for lead in leads]
        names = [" ".join(kinds[0]) for kinds in terms]
        linked = np.array([self._linked.get(name, 0) for name in names])
        totals = np.zeros((len(leads), WIDTH), np.float32)
        totals[:, : len(_NAME_FEATURES)], totals[:, len(LINK_FEATURES) :] = self._name_features(names)
        totals[:, _MEANS_AT - 2] = np.log1p(5 * linked / max(len(self._topic.examples), 5))
        totals[:, _MEANS_AT - 1] = linked == 1
        for lead, total, packed in zip(leads, totals, hashed(terms), strict=True):
            lead.memo = LeadFeatures(total.tobytes(), packed)

    def _add_clues(self, leads: Sequence[Lead]) -> None:
        """Add the clues that the memos lack: one of each lead at a time, so that they are embedded in batches."""
        while leads:
            memos, clues = [lead.memo for lead in leads], [lead.clues[lead.memo.clues] for lead in leads]
            totals, added = _totals(memos).copy(), self._clue_features(clues)
            maxima = np.maximum(totals[:, _MAXIMA_AT : len(LINK_FEATURES)], added[:, _MAXIMA_AT : len(LINK_FEATURES)])
            totals += added
            totals[:, _MAXIMA_AT : len(LINK_FEATURES)] = maxima
            terms = hashed(list(map(clue_terms, clues)))
            for memo, total, packed, hashes in zip(memos, totals, terms, neighbourhoods(clues), strict=True):
                memo.totals = total.tobytes()
                memo.clue_terms += packed
                memo.neighbourhoods += hashes
                memo.clues += 1
            leads = [lead for lead in leads if lead.memo.clues < len(lead.clues)]

    def _clue_features(self, clues: Sequence[Clue]) -> Floats:
        tokens, owners = tokenise([f"{clue.before} {clue.after}".strip() for clue in clues])
        # The length that the context's vector would have if its words were unrelated, which saves adding them up.
        lengths = np.sqrt(np.bincount(owners, token_squares()[tokens], len(clues)) + 0.3)
        to_topic, described = (
            np.bincount(owners, like[tokens], len(clues)) / lengths for like in self._token_similarity
        )
        titles = list({clue.title: None for clue in clues})
        title_similarity = dict(zip(titles, (embed(titles) @ self._directions[:, 1]).tolist(), strict=True))
        parent, title, place, among = np.array(
            [(c.relevance, title_similarity[c.title], c.place, c.among) for c in clues]
        ).T
        odds = np.log((parent + 0.001) / (1.05 - parent))
        means = to_topic, described, parent * to_topic, parent, odds, title, np.log(among), parent / (1 + place / 5)
        added = np.zeros((len(clues), WIDTH), np.float32)
        first = _MEANS_AT + len(_NAME_FEATURES)
        added[:, _MEANS_AT:first], added[:, len(LINK_FEATURES) :] = self._name_features([clue.anchor for clue in clues])
        added[:, first : len(LINK_FEATURES)] = np.array(
            [*means, parent, 1 - parent, np.ones(len(clues)), to_topic, title]
        ).T
        return added

    def _name_features(self, names: Sequence[str]) -> tuple[Floats, Floats]:
        """Return for each name a row of _NAME_FEATURES, and its embedding."""
        tokens = tokenise(names)
        meanings, split = embed(names, tokens), [name.split() for name in names]
        counts, every = np.array(list(map(len, split))), [word for name in split for word in name]
        owners, weights = np.repeat(np.arange(len(names)), counts), word_weights(every)
        rarity = np.bincount(owners, weights, len(names)) + 0.1
        described = self._topic.described_terms[np.fromiter(map(term, every), int)]
        pieces = np.bincount(tokens[1], minlength=len(names)) / np.maximum(counts, 1)  # a rare word takes several
        titled = self._shapes.total() or 1
        columns = [
            *(meanings @ self._directions).T,
            np.bincount(owners, weights * described, len(names)) / rarity,
            np.minimum(rarity, 3),
            np.where([bool(_DIGIT.search(name)) for name in names], 1, np.minimum(pieces, 4)),
            counts == 1,
            [self._shapes.get(shape(name), 0) / titled for name in split],
        ]
        return np.array(columns).T, meanings


def _totals(memos: Sequence[LeadFeatures]) -> Floats:
    return np.frombuffer(b"".join([memo.totals for memo in memos]), np.float32).reshape(len(memos), WIDTH)
