"""The features of a lead that need no training: how its URL, anchors, contexts and parents resemble the topic.

A "name" is a few words: an anchor text, or the last part of a URL. Its "meaning" is the sum of its token vectors, and
its "sense" the sentence model's vector. Where that model is not used, the meaning stands in for the sense.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from crawlproj.focus.clues import Clue, Lead, url_hash
from crawlproj.focus.fatigue import places_of
from crawlproj.focus.forms import shape, url_form
from crawlproj.focus.outcomes import neighbourhoods
from crawlproj.focus.profiles import Sparse, total
from crawlproj.focus.sentences import embed_sentences
from crawlproj.focus.terms import clue_terms, hashed, url_terms
from crawlproj.focus.topic import Topic
from crawlproj.focus.vectors import (
    DIMENSIONS,
    SLOTS,
    Floats,
    embed,
    term,
    token_squares,
    token_vectors,
    tokenise,
    unit,
    word_weights,
)
from crawlproj.focus.words import url_parts, words

_NAME_FEATURES = (
    "meaning",
    "description",
    "titles",
    "sense",
    "described sense",
    "sense of titles",
    "nearest title",
    "described words",
    "wording",
    "rarity",
    "obscurity",
    "one word",
    "title shape",
)
_URL_FEATURES = (
    *(f"URL: {name}" for name in _NAME_FEATURES),
    "URL: examples link to it",
    "URL: one example links to it",
    "URL: like the examples'",
)
_MEANS = (
    *(f"anchors: {name}" for name in _NAME_FEATURES),
    *("context: meaning", "context: description", "context: on good parents"),
    *("parents: relevance", "parents: log odds", "parents: title", "parents: fan-out", "parents: early link"),
    *("parents: named alike", "parents: good and named alike", "parents: title shape"),
    *("parents: in its folder", "parents: good and in its folder"),
)
_SUMS = ("parents: good ones", "parents: poor ones", "parents: number")
_MAXIMA = ("context: best", "parents: best title", "parents: best")
LINK_FEATURES = (*_URL_FEATURES, *_MEANS, *_SUMS, *_MAXIMA)
CONTRAST_FEATURES = ("names: usual", "names: like titles, not usual")
_MEANS_AT, _SUMS_AT, _MAXIMA_AT = (LINK_FEATURES.index(group[0]) for group in (_MEANS, _SUMS, _MAXIMA))
WIDTH = len(LINK_FEATURES) + DIMENSIONS
MOST_READ = 200  # links of a page whose names the sentence model reads
READ_WORDS = 6  # of a name
_DIGIT = re.compile(r"\d")


@dataclass(slots=True)
class LeadFeatures:
    """A lead's memo: running totals over its clues. Arrays are held as bytes, which are quick to join across leads."""

    totals: bytes  # LINK_FEATURES as added up so far, then the sum of its names' embeddings
    url_terms: bytes
    places: bytes
    url_hash: int
    clue_terms: bytes = b""
    neighbourhoods: bytes = b""
    clues: int = 0


def sentences_of(leads: Iterable[Lead]) -> list[str]:
    """Return what the sentence model will be asked about these leads."""
    found = []
    for lead in leads:
        if read := [clue for clue in lead.clues if clue.place < MOST_READ]:
            found += [_url_name(lead.url), *(text for clue in read for text in (clue.anchor, clue.title))]
    return _words_in(dict.fromkeys(found))


def _words_in(names: Iterable[str]) -> list[str]:
    """Leave out numbers, ids and capitals, which mean nothing to the model and would make a name a new one."""
    return [" ".join([w for w in name.lower().split() if not _DIGIT.search(w)][:READ_WORDS]) for name in names]


def _url_name(url: str) -> str:
    return " ".join(words(url_parts(url)[2])[:12])


def _is_inside(url: str, source: str) -> bool:
    """Say whether a URL lies in a folder whose front page is the source, as a handout lies in its course's."""
    folder = source.removesuffix("index.html")
    return folder.endswith("/") and folder.count("/") > 3 and url.startswith(folder)


class LinkFeatureExtractor:
    def __init__(self, topic: Topic, reads_names: bool) -> None:
        self._topic, self._most_read = topic, MOST_READ if reads_names and topic.legible else 0
        directions = topic.meaning, topic.described_meaning, unit(topic.titles.sum(0))
        # The whole topic stands in for a description or titles that were not given.
        self._directions = np.array([one if one.any() else topic.meaning for one in directions]).T
        senses = topic.sense, topic.described_sense, unit(topic.title_senses.sum(0))
        self._senses = np.array([one if one.any() else unit(np.sum(senses, 0)) for one in senses]).T
        addresses = [Sparse.of_names(url_form(example.url)) for example in topic.examples if example.url]
        self._address = unit(total(addresses, SLOTS)) if addresses else None
        self._all_names, self._name_count = np.zeros(DIMENSIONS, np.float32), 0
        self._contrasts = np.zeros((DIMENSIONS, len(CONTRAST_FEATURES)), np.float32)
        self.renew_contrasts()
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

    def contrast_features(self, names: Floats) -> Floats:
        """Return for each lead's embedding a row of CONTRAST_FEATURES, which set it against the crawl's usual name."""
        return unit(names) @ self._contrasts

    def renew_contrasts(self) -> None:
        """Take the usual name afresh from all the leads so far."""
        usual = self._all_names / (self._name_count + 20)
        titles = self._topic.title_senses if self._most_read else self._topic.titles
        self._contrasts[:] = np.array([unit(usual), unit(titles.mean(0) - usual) if titles.any() else 0 * usual]).T

    def _add_urls(self, leads: Sequence[Lead]) -> None:
        terms = [url_terms(lead.url) for lead in leads]
        names = [_url_name(lead.url) for lead in leads]
        read = [bool(lead.clues) and lead.clues[0].place < self._most_read for lead in leads]
        linked = np.array([self._linked.get(name, 0) for name in names])
        totals = np.zeros((len(leads), WIDTH), np.float32)
        totals[:, : len(_NAME_FEATURES)], totals[:, len(LINK_FEATURES) :] = self._name_features(names, read)
        self._all_names += totals[:, len(LINK_FEATURES) :].sum(0)
        self._name_count += len(leads)
        totals[:, _MEANS_AT - 3] = np.log1p(5 * linked / max(len(self._topic.examples), 5))
        totals[:, _MEANS_AT - 2] = linked == 1
        if self._address is not None:
            totals[:, _MEANS_AT - 1] = [Sparse.of_names(url_form(lead.url)).times(self._address) for lead in leads]
        for lead, row, packed in zip(leads, totals, hashed(terms), strict=True):
            lead.memo = LeadFeatures(row.tobytes(), packed, places_of(lead.url), url_hash(lead.url))

    def _add_clues(self, leads: Sequence[Lead]) -> None:
        """Add the clues that the memos lack: one of each lead at a time, so that they are embedded in batches."""
        while leads:
            memos, clues = [lead.memo for lead in leads], [lead.clues[lead.memo.clues] for lead in leads]
            totals, added = _totals(memos).copy(), self._clue_features(leads, clues)
            maxima = np.maximum(totals[:, _MAXIMA_AT : len(LINK_FEATURES)], added[:, _MAXIMA_AT : len(LINK_FEATURES)])
            totals += added
            totals[:, _MAXIMA_AT : len(LINK_FEATURES)] = maxima
            terms = hashed(list(map(clue_terms, clues)))
            for memo, row, packed, hashes in zip(memos, totals, terms, neighbourhoods(clues), strict=True):
                memo.totals = row.tobytes()
                memo.clue_terms += packed
                memo.neighbourhoods += hashes
                memo.clues += 1
            leads = [lead for lead in leads if lead.memo.clues < len(lead.clues)]

    def _clue_features(self, leads: Sequence[Lead], clues: Sequence[Clue]) -> Floats:
        tokens, owners = tokenise([f"{clue.before} {clue.after}".strip() for clue in clues])
        # The length that the context's vector would have if its words were unrelated, which saves adding them up.
        lengths = np.sqrt(np.bincount(owners, token_squares()[tokens], len(clues)) + 0.3)
        to_topic, described = (
            np.bincount(owners, like[tokens], len(clues)) / lengths for like in self._token_similarity
        )
        if not self._topic.legible_description:
            around = ({*f"{clue.before} {clue.anchor} {clue.after}".split()} for clue in clues)
            described = np.array([self._topic.described_terms[list(map(term, found))].sum() for found in around])
        read = [clue.place < self._most_read for clue in clues]
        titles = {key: n for n, key in enumerate({(c.title, one): 0 for c, one in zip(clues, read, strict=True)})}
        own_title = [titles[clue.title, one] for clue, one in zip(clues, read, strict=True)]
        of_titles, title_senses = self._name_features([key[0] for key in titles], [key[1] for key in titles])
        of_anchors, senses = self._name_features([clue.anchor for clue in clues], read)
        title = of_titles[own_title, _NAME_FEATURES.index("described sense")]
        alike = np.einsum("ij,ij->i", senses, title_senses[own_title])
        parent, place, among = np.array([(clue.relevance, clue.place, clue.among) for clue in clues]).T
        odds = np.log((parent + 0.001) / (1.05 - parent))
        means = to_topic, described, parent * to_topic, parent, odds, title, np.log(among), parent / (1 + place / 5)
        shaped = of_titles[own_title, _NAME_FEATURES.index("title shape")]
        inside = np.array([_is_inside(lead.url, clue.source) for lead, clue in zip(leads, clues, strict=True)])
        kinship = alike, parent * alike, shaped, inside, parent * inside
        columns = [*means, *kinship, parent, 1 - parent, np.ones(len(clues)), to_topic, title, parent]
        return np.hstack([np.zeros((len(clues), _MEANS_AT)), of_anchors, np.array(columns).T, senses], dtype=np.float32)

    def _name_features(self, names: Sequence[str], read: Sequence[bool]) -> tuple[Floats, Floats]:
        """Return for each name a row of _NAME_FEATURES, and its sense. The model reads those that are marked."""
        tokens = tokenise(names)
        senses, split = embed(names, tokens), [name.split() for name in names]
        by_meaning = senses @ self._directions
        by_sense = by_meaning[:, [0, 1, 2, 2]]
        if chosen := np.flatnonzero(read).tolist():
            senses[chosen] = found = embed_sentences(_words_in(names[n] for n in chosen))
            nearest = (found @ self._topic.title_senses.T).max(1, initial=0)
            by_sense[chosen] = np.column_stack([found @ self._senses, nearest])
        counts, every = np.array(list(map(len, split))), [word for name in split for word in name]
        owners, weights = np.repeat(np.arange(len(names)), counts), word_weights(every)
        rarity = np.bincount(owners, weights, len(names)) + 0.1
        slots = np.fromiter(map(term, every), int)
        pieces = np.bincount(tokens[1], minlength=len(names)) / np.maximum(counts, 1)  # a rare word takes several
        titled = self._shapes.total() or 1
        columns = [
            *by_meaning.T,
            *by_sense.T,
            np.bincount(owners, weights * self._topic.described_terms[slots], len(names)) / rarity,
            np.bincount(owners, weights * self._topic.terms[slots], len(names)) / rarity,
            np.minimum(rarity, 3),
            np.where([bool(_DIGIT.search(name)) for name in names], 1, np.minimum(pieces, 4)),
            counts == 1,
            [self._shapes.get(shape(name), 0) / titled for name in split],
        ]
        return np.array(columns).T, senses


def _totals(memos: Sequence[LeadFeatures]) -> Floats:
    return np.frombuffer(b"".join([memo.totals for memo in memos]), np.float32).reshape(len(memos), WIDTH)
