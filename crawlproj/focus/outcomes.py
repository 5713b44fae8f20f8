"""How pages turned out that are like a lead: linked beside it, linked from the same page, or similarly named."""

from collections.abc import Sequence

import numpy as np

from crawlproj.focus.clues import NEIGHBOURS, Clue, Lead, key
from crawlproj.focus.vectors import DIMENSIONS, Floats, unit

_KINDS = ("good neighbours", "poor neighbours", "good siblings", "poor siblings", "like names", "names fetched")
OUTCOMES = tuple(f"outcomes: {kind}" for kind in _KINDS)
KEYS = 2**19  # URLs are remembered by hash, and a later one takes the place of an earlier
NAMES = 128  # the latest so many are remembered
_NEARNESS = np.array([1 / distance for distance in (*range(NEIGHBOURS, 0, -1), *range(1, NEIGHBOURS + 1))], np.float32)
_POOL = np.kron(_NEARNESS[:, None], np.eye(2, dtype=np.float32))


def company(clues: Sequence[Clue]) -> list[bytes]:
    """Return, packed for `Outcomes.measure`, the keys of each clue's source and neighbours."""
    keys = np.array([[key(clue.source), *(clue.neighbours or [0] * len(_NEARNESS))] for clue in clues])
    return [row.tobytes() for row in (keys % KEYS).astype(np.int32)]


class Outcomes:
    def __init__(self) -> None:
        # Pairs of how good and how poor: a page itself, and in total the pages that it led to.
        self._itself, self._led_to = np.zeros((KEYS, 2), np.float32), np.zeros((KEYS, 2), np.float32)
        self._names, self._by_name = np.zeros((NAMES, DIMENSIONS), np.float32), np.zeros((NAMES, 2), np.float32)
        self._count, self._mean = 0, 0.0

    def add(self, lead: Lead, name: Floats, relevance: float) -> None:
        place = key(lead.url) % KEYS or 1
        self._itself[place], self._led_to[place] = (relevance, 1 - relevance), 0
        self._led_to[[key(clue.source) % KEYS for clue in lead.clues]] += self._itself[place]
        self._names[self._count % NAMES], self._by_name[self._count % NAMES] = unit(name), (relevance, 1)
        self._count += 1
        self._mean += (relevance - self._mean) / min(self._count, NAMES)

    def measure(self, companies: Sequence[bytes], names: Floats) -> Floats:
        """Return a row of OUTCOMES for each lead, given the `company` of all its clues, and its names' meaning."""
        keys = np.frombuffer(b"".join(companies), np.int32).reshape(-1, 1 + len(_NEARNESS))
        clues = np.fromiter(map(len, companies), int, len(companies)) // keys[0].nbytes
        starts = np.cumsum(clues) - clues
        nearby = self._itself.take(keys[:, 1:], 0).reshape(len(keys), -1) @ _POOL
        good, poor = self._led_to.take(keys[:, 0], 0).T
        known = max(min(self._count, NAMES), 1)
        likeness = np.maximum(names @ self._names[:known].T, 0) ** 2
        like_good, like = (likeness @ self._by_name[:known]).T / (np.einsum("ij,ij->i", names, names) + 1e-9)
        columns = [
            *np.add.reduceat(nearby, starts).T / np.sqrt(clues),
            np.add.reduceat(good / (good + poor + 3), starts) / clues,
            np.add.reduceat(poor / (good + poor + 3), starts) / clues,
            (like_good - self._mean * like) / (like + 0.3),
            np.sqrt(like / (known + 3)),
        ]
        return np.array(columns).T
