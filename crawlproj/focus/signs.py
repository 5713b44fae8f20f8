"""What the `evidence` method sees in a lead: measures against the topic, and terms whose worth it must learn."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crawlproj.focus.clues import Clue, Lead
from crawlproj.focus.topic import Topic
from crawlproj.focus.vectors import SLOTS, Floats, Slots, embed, flatten, slot, term, unit, weight
from crawlproj.focus.words import url_parts, words

# How far one term of each kind may be expected to move the log odds.
SPREADS = {
    "URL": 0.4,
    "anchor": 0.4,
    "before the link": 0.5,
    "after the link": 0.4,
    "near the link": 0.15,
    "heading": 0.2,
    "folder": 0.5,
    "shape": 0.6,
    "source": 0.5,
}
WORD_KINDS = 6  # the first so many kinds are words
_LIKENESSES = ("meaning", "description", "titles", "wording", "described words", "mentioned", "rarity", "title shape")
MEASURES = (
    *(f"URL: {name}" for name in _LIKENESSES),
    *(f"anchors: {name}" for name in _LIKENESSES),
    *("context: meaning", "context: description", "context: wording", "heading: meaning"),
    *("parents: mean", "parents: lateness", "parents: fan-out", "parents: good and early", "parents: good context"),
    *("parents: best", "parents: sum", "parents: share", "parents: number", "constant"),
)
LEARNT_DIMENSIONS = 128  # the first of an embedding's, which hold the most
_CLASSES = (re.compile(r"[^\W\d_]+"), "a"), (re.compile(r"\d+"), "0")


@dataclass(slots=True)
class Signs:
    """A lead's memo. It takes in each clue once."""

    clues: int
    sums: Floats  # the URL's own part, then the totals over the clues
    slots: Slots
    values: Floats
    of_url: int  # how many of the terms are the URL's
    row: Floats  # the measures, then the meaning of the URL and anchors


class SignReader:
    def __init__(self, topic: Topic) -> None:
        self._topic = topic
        self._directions = np.array([topic.meaning, topic.described_meaning, unit(topic.titles.sum(0))]).T
        self._mentions = np.zeros(SLOTS, np.float32)
        for example in topic.examples:
            self._mentions[list(set(map(term, set(words(example.text[:50_000])))))] = 1
        self._shapes = [_case_shape(words(example.title)) for example in topic.examples]

    def read(self, leads: Sequence[Lead]) -> list[Signs]:
        """Return the signs of each lead, brought up to date."""
        if stale := [lead for lead in leads if lead.memo is None or lead.memo.clues < len(lead.clues)]:
            if new := [lead for lead in stale if lead.memo is None]:
                self._begin(new)
            self._add_clues(stale)
        return [lead.memo for lead in leads]

    def _begin(self, leads: Sequence[Lead]) -> None:
        kinds = [url_terms(lead.url) for lead in leads]
        measures, meanings = self._likenesses([terms[0] for terms in kinds])
        sums = np.zeros((len(leads), len(MEASURES) + LEARNT_DIMENSIONS), np.float32)
        sums[:, : len(_LIKENESSES)], sums[:, len(MEASURES) :] = measures, meanings[:, :LEARNT_DIMENSIONS]
        for lead, row, terms in zip(leads, sums, kinds, strict=True):
            slots, values = hashed(terms)
            lead.memo = Signs(0, row, np.array(slots, np.int32), np.array(values, np.float32), len(slots), row)

    def _add_clues(self, leads: Sequence[Lead]) -> None:
        fresh = [lead.clues[lead.memo.clues :] for lead in leads]
        starts = np.cumsum([0, *map(len, fresh[:-1])])
        added = self._measure([clue for clues in fresh for clue in clues])
        sums = np.array([lead.memo.sums for lead in leads])
        sums += added if len(added) == len(leads) else np.add.reduceat(added, starts)
        counts = np.array([len(lead.clues) for lead in leads], np.float32)

        rows, best = sums.copy(), MEASURES.index("parents: best")
        rows[:, len(_LIKENESSES) : best] /= counts[:, None]
        rows[:, best] = [max([clue.relevance for clue in lead.clues]) for lead in leads]
        rows[:, best + 1 : best + 3] = np.log1p(sums[:, best + 1 : best + 3])
        rows[:, best + 3], rows[:, best + 4] = np.log(counts), 1
        rows[:, len(MEASURES) :] = unit(rows[:, len(MEASURES) :])
        for lead, clues, total, row in zip(leads, fresh, sums, rows, strict=True):
            signs: Signs = lead.memo
            slots, values = hashed(*map(clue_terms, clues))
            old = len(signs.slots)
            signs.slots = np.concatenate([signs.slots, slots], dtype=np.int32)
            signs.values = np.concatenate([signs.values, values], dtype=np.float32)
            # Many links weigh more than one, but not in proportion: they tend to say the same.
            if len(lead.clues) > 1:
                signs.values[signs.of_url : old] *= (signs.clues / len(lead.clues)) ** POOLING
                signs.values[old:] /= len(lead.clues) ** POOLING
            signs.clues, signs.sums, signs.row = len(lead.clues), total.copy(), row.copy()

    def _measure(self, clues: Sequence[Clue]) -> Floats:
        """Return what each clue adds to its lead's sums."""
        anchors, meanings = self._likenesses([clue.anchor.split() for clue in clues])
        contexts = [f"{clue.before} {clue.after}".strip() for clue in clues]
        around = embed(contexts) @ self._directions
        slots, owners = flatten([list(map(term, context.split())) for context in contexts])
        worded = np.sqrt(np.bincount(owners, np.maximum(self._topic.terms[slots], 0), len(clues)))
        headings = list({clue.heading: None for clue in clues})
        above = dict(zip(headings, embed(headings) @ self._topic.meaning, strict=True))
        parent, place, among = np.array([(clue.relevance, clue.place, clue.among) for clue in clues]).T
        columns = [
            *(around[:, 0], around[:, 1], worded, [above[clue.heading] for clue in clues]),
            *(parent, place / among, np.log(among) / math.log(100), parent / (1 + place / 5), parent * around[:, 0]),
            *(0 * parent, parent, parent * 20 / (among + 10)),
        ]
        added = np.zeros((len(clues), len(MEASURES) + LEARNT_DIMENSIONS), np.float32)
        first = 2 * len(_LIKENESSES)
        added[:, len(_LIKENESSES) : first] = anchors
        added[:, first : first + len(columns)] = np.array(columns).T
        added[:, len(MEASURES) :] = meanings[:, :LEARNT_DIMENSIONS]
        return added

    def _likenesses(self, names: Sequence[list[str]]) -> tuple[Floats, Floats]:
        """Return how each name, a few words long, is like the topic; and its meaning."""
        meanings = embed([" ".join(name) for name in names])
        slots, owners = flatten([list(map(term, name)) for name in names])
        weights = np.array([weight(word) for name in names for word in name])
        total = np.bincount(owners, weights, len(names)) + 0.1
        tables = np.sqrt(np.maximum(self._topic.terms[slots], 0)), self._topic.described_terms[slots]
        shared = [np.bincount(owners, weights * t, len(names)) / total for t in (*tables, self._mentions[slots])]
        shapes = [self._shapes.count(_case_shape(name)) / max(len(self._shapes), 1) for name in names]
        columns = np.array([*shared, np.minimum(total, 3) / 3, shapes]).T
        return np.hstack([meanings @ self._directions, columns]), meanings


POOLING = 0.5
Terms = dict[int, list[str]]  # by the number of their kind in SPREADS


def url_terms(url: str) -> Terms:
    host, folders, name = url_parts(url)
    places = ["/".join([host, *folders[:depth]]) for depth in range(min(len(folders), 4) + 1)]
    shape = "/" + url.split("/", 3)[3][:200]
    for pattern, mark in _CLASSES:
        shape = pattern.sub(mark, shape)
    return {0: words(name)[:12], 6: places, 7: [shape, f"{len(folders)} {url.endswith('/')}"]}


def clue_terms(clue: Clue) -> Terms:
    anchor, before, after = clue.anchor.split(), clue.before.split(), clue.after.split()
    return {
        1: anchor,
        2: before[-2:],
        3: after[:2],
        4: before[:-2] + after[2:],
        5: clue.heading.split(),
        7: [_case_shape(anchor)],
        8: [clue.source, f"{clue.source} {clue.heading}", f"{clue.source} {clue.place // 8}"],
    }


def hashed(*groups: Terms) -> tuple[list[int], list[float]]:
    """Return the slot and the spread of each term."""
    slots: list[int] = []
    values: list[float] = []
    spreads = list(SPREADS.values())
    for terms in groups:
        for kind, names in terms.items():
            salt = kind * 7919
            slots += [number ^ salt for number in map(term if kind < WORD_KINDS else slot, names)]
            values += [spreads[kind]] * len(names)
    return slots, values


def _case_shape(name: list[str]) -> str:
    """Return, for example, "AA" for a person's name and "A0" for a course's code."""
    return "".join(["0" if word[-1].isdigit() else "A" if word[0].isupper() else "a" for word in name[:4]])
