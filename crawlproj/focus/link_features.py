"""What the `evidence` method sees in a lead before anything is learnt: how its names and links fit the topic."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crawlproj.focus.clues import Clue, Lead
from crawlproj.focus.outcomes import company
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
    weights_of,
)
from crawlproj.focus.words import words

_OF_A_NAME = ("meaning", "description", "titles", "described words", "rarity", "obscurity", "one word", "title shape")
_OF_A_URL = (*(f"URL: {name}" for name in _OF_A_NAME), "URL: examples link to it", "URL: one example links to it")
_MEANS = (
    *(f"anchors: {name}" for name in _OF_A_NAME),
    *("context: meaning", "context: description", "context: on good parents"),
    *("parents: relevance", "parents: log odds", "parents: title", "parents: fan-out", "parents: early link"),
)
_SUMS = ("parents: good ones", "parents: poor ones", "parents: number")
_PEAKS = ("context: best", "parents: best title")
SIGNS = (*_OF_A_URL, *_MEANS, *_SUMS, *_PEAKS)
_MEANS_AT, _SUMS_AT, _PEAKS_AT = (SIGNS.index(group[0]) for group in (_MEANS, _SUMS, _PEAKS))
WIDTH = len(SIGNS) + DIMENSIONS
_DIGIT = re.compile(r"\d")


@dataclass(slots=True)
class Signs:
    """A lead's memo, which takes in each clue once. Its arrays are packed, to be joined quickly with other leads'."""

    totals: bytes  # SIGNS as added up so far, then the meaning of the URL's name and the anchors
    url_terms: bytes
    clue_terms: bytes = b""
    company: bytes = b""
    clues: int = 0


class SignReader:
    def __init__(self, topic: Topic) -> None:
        self._topic = topic
        directions = topic.meaning, topic.described_meaning, unit(topic.titles.sum(0))
        # The whole topic stands in for a description or titles that were not given.
        self._directions = np.array([one if one.any() else topic.meaning for one in directions]).T
        self._token_likeness = (token_vectors() @ self._directions[:, :2]).T.copy()
        self._linked = Counter(name for example in topic.examples for name in example.links.splitlines())
        self._shapes = Counter(shape(words(example.title)) for example in topic.examples if example.title)

    def read(self, leads: Sequence[Lead]) -> tuple[list[Signs], Floats, Floats]:
        """Return the leads' memos brought up to date, a row of SIGNS for each, and the meaning of each one's names."""
        if new := [lead for lead in leads if lead.memo is None]:
            self._begin(new)
        if stale := [lead for lead in leads if lead.memo.clues < len(lead.clues)]:
            self._add_clues(stale)
        memos = [lead.memo for lead in leads]
        totals = _totals(memos)
        rows = totals[:, : len(SIGNS)].copy()
        rows[:, _MEANS_AT:_SUMS_AT] /= rows[:, _PEAKS_AT - 1, None].copy()
        rows[:, _SUMS_AT:_PEAKS_AT] = np.log1p(rows[:, _SUMS_AT:_PEAKS_AT])
        return memos, rows, totals[:, len(SIGNS) :]

    def _begin(self, leads: Sequence[Lead]) -> None:
        terms = [url_terms(lead.url) for lead in leads]
        names = [" ".join(kinds[0]) for kinds in terms]
        linked = np.array([self._linked.get(name, 0) for name in names])
        totals = np.zeros((len(leads), WIDTH), np.float32)
        totals[:, : len(_OF_A_NAME)], totals[:, len(SIGNS) :] = self._judge_names(names)
        totals[:, _MEANS_AT - 2] = np.log1p(5 * linked / max(len(self._topic.examples), 5))
        totals[:, _MEANS_AT - 1] = linked == 1
        for lead, total, packed in zip(leads, totals, hashed(terms), strict=True):
            lead.memo = Signs(total.tobytes(), packed)

    def _add_clues(self, leads: Sequence[Lead]) -> None:
        """Take in one more clue of each lead, until none is left."""
        while leads:
            memos, clues = [lead.memo for lead in leads], [lead.clues[lead.memo.clues] for lead in leads]
            totals, added = _totals(memos).copy(), self._judge_clues(clues)
            peaks = np.maximum(totals[:, _PEAKS_AT : len(SIGNS)], added[:, _PEAKS_AT : len(SIGNS)])
            totals += added
            totals[:, _PEAKS_AT : len(SIGNS)] = peaks
            terms = hashed(list(map(clue_terms, clues)))
            for memo, total, packed, keys in zip(memos, totals, terms, company(clues), strict=True):
                memo.totals = total.tobytes()
                memo.clue_terms += packed
                memo.company += keys
                memo.clues += 1
            leads = [lead for lead in leads if lead.memo.clues < len(lead.clues)]

    def _judge_clues(self, clues: Sequence[Clue]) -> Floats:
        tokens, owners = tokenise([f"{clue.before} {clue.after}".strip() for clue in clues])
        # The length that the context's vector would have if its words were unrelated, which saves adding them up.
        lengths = np.sqrt(np.bincount(owners, token_squares()[tokens], len(clues)) + 100)
        meant, described = (np.bincount(owners, like[tokens], len(clues)) / lengths for like in self._token_likeness)
        titles = list({clue.title: None for clue in clues})
        fits = dict(zip(titles, (embed(titles) @ self._directions[:, 1]).tolist(), strict=True))
        parent, title, place, among = np.array([(c.relevance, fits[c.title], c.place, c.among) for c in clues]).T
        odds = np.log((parent + 0.001) / (1.05 - parent))
        means = meant, described, parent * meant, parent, odds, title, np.log(among), parent / (1 + place / 5)
        added = np.zeros((len(clues), WIDTH), np.float32)
        first = _MEANS_AT + len(_OF_A_NAME)
        added[:, _MEANS_AT:first], added[:, len(SIGNS) :] = self._judge_names([clue.anchor for clue in clues])
        added[:, first : len(SIGNS)] = np.array([*means, parent, 1 - parent, np.ones(len(clues)), meant, title]).T
        return added

    def _judge_names(self, names: Sequence[str]) -> tuple[Floats, Floats]:
        """Return how each name, a few words long, is like the topic; and its meaning."""
        tokens = tokenise(names)
        meanings, split = embed(names, tokens), [name.split() for name in names]
        counts, every = np.array(list(map(len, split))), [word for name in split for word in name]
        owners, weights = np.repeat(np.arange(len(names)), counts), weights_of(every)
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


def _totals(memos: Sequence[Signs]) -> Floats:
    return np.frombuffer(b"".join([memo.totals for memo in memos]), np.float32).reshape(len(memos), WIDTH)
