"""How pages turned out that are like a lead: linked beside it, or similarly named."""

from collections.abc import Sequence

import numpy as np

from crawlproj.focus.clues import NEIGHBOURS, key
from crawlproj.focus.vectors import DIMENSIONS, Floats, unit

OUTCOMES = ("outcomes: neighbours", "outcomes: neighbours fetched", "outcomes: like names", "outcomes: names fetched")
KEYS = 2**21  # URLs are remembered by hash, and a later one takes the place of an earlier
NAMES = 128  # the latest so many are remembered
_NEARNESS = np.array([1 / distance for distance in (*range(NEIGHBOURS, 0, -1), *range(1, NEIGHBOURS + 1))], np.float32)


_POOL = np.kron(_NEARNESS[:, None], np.eye(2, dtype=np.float32))


class Outcomes:
    def __init__(self) -> None:
        self._by_url = np.zeros((KEYS, 2), np.float32)  # the label, and 1, if fetched
        self._names, self._by_name = np.zeros((NAMES, DIMENSIONS), np.float32), np.zeros((NAMES, 2), np.float32)
        self._count, self._mean = 0, 0.0

    def add(self, url: str, name: Floats, label: float) -> None:
        self._by_url[key(url) % KEYS or 1] = self._by_name[self._count % NAMES] = label, 1
        self._names[self._count % NAMES] = unit(name)
        self._count += 1
        self._mean += (label - self._mean) / min(self._count, NAMES)

    def measure(self, neighbours: Sequence[bytes], names: Floats) -> Floats:
        """Return a row of OUTCOMES for each lead, given the packed keys of its links' neighbours, and its meaning."""
        clues = np.fromiter(map(len, neighbours), int, len(neighbours)) // (4 * len(_NEARNESS))
        found = self._by_url.take(np.frombuffer(b"".join(neighbours), np.int32), 0)
        nearby = found.reshape(-1, 2 * len(_NEARNESS)) @ _POOL
        labels, fetched = np.add.reduceat(nearby, np.cumsum(clues) - clues).T
        known = max(min(self._count, NAMES), 1)
        likeness = np.maximum(names @ self._names[:known].T, 0) ** 2
        like_labels, like = (likeness @ self._by_name[:known]).T / (np.einsum("ij,ij->i", names, names) + 1e-9)
        columns = [
            (labels - self._mean * fetched) / np.sqrt(clues),
            fetched / clues,
            (like_labels - self._mean * like) / (like + 0.3),
            np.sqrt(like / (known + 3)),
        ]
        return np.array(columns).T
