"""Features of a lead from the relevance of fetched pages: its neighbours, its siblings, and those named alike."""

from collections.abc import Sequence

import numpy as np

from crawlproj.focus.clues import NEIGHBOURS, Clue, Lead, url_hash
from crawlproj.focus.vectors import DIMENSIONS, Floats, unit

_KINDS = (
    "good neighbours",
    "poor neighbours",
    "good siblings",
    "poor siblings",
    "like names",
    "names fetched",
    "learnt sense",
)
OUTCOME_FEATURES = tuple(f"outcomes: {kind}" for kind in _KINDS)
TABLE_SIZE = 2**19  # URLs are remembered by hash, and a later one takes the place of an earlier
RECENT_NAMES = 128  # the latest so many are remembered
RIDGE = 1.0  # of the regression of their relevance on their senses
_INVERSE_DISTANCES = np.array(
    [1 / distance for distance in (*range(NEIGHBOURS, 0, -1), *range(1, NEIGHBOURS + 1))], np.float32
)
_NEIGHBOUR_WEIGHTS = np.kron(_INVERSE_DISTANCES[:, None], np.eye(2, dtype=np.float32))


def neighbourhoods(clues: Sequence[Clue]) -> list[bytes]:
    """Return, as bytes for `Outcomes.features`, the hashes of each clue's source and neighbours."""
    hashes = np.array([[url_hash(clue.source), *(clue.neighbours or [0] * len(_INVERSE_DISTANCES))] for clue in clues])
    return [row.tobytes() for row in (hashes % TABLE_SIZE).astype(np.int32)]


class Outcomes:
    def __init__(self) -> None:
        # Rows of (relevance, 1 - relevance): of a page itself, and summed over the fetched pages that it links to.
        self._pages, self._children = np.zeros((TABLE_SIZE, 2), np.float32), np.zeros((TABLE_SIZE, 2), np.float32)
        self._names = np.zeros((RECENT_NAMES, DIMENSIONS), np.float32)
        self._by_name = np.zeros((RECENT_NAMES, 2), np.float32)
        self._direction: Floats | None = None  # in which names have been more relevant; None if it is out of date
        self._count, self._mean = 0, 0.0

    def add(self, lead: Lead, name: Floats, relevance: float) -> None:
        place = url_hash(lead.url) % TABLE_SIZE or 1
        self._pages[place], self._children[place] = (relevance, 1 - relevance), 0
        self._children[[url_hash(clue.source) % TABLE_SIZE for clue in lead.clues]] += self._pages[place]
        self._names[self._count % RECENT_NAMES], self._by_name[self._count % RECENT_NAMES] = unit(name), (relevance, 1)
        self._count += 1
        self._mean += (relevance - self._mean) / min(self._count, RECENT_NAMES)
        self._direction = None

    def features(self, packed: Sequence[bytes], names: Floats) -> Floats:
        """Return each lead's row of OUTCOME_FEATURES, given its clues' `neighbourhoods` and its names' embedding."""
        hashes = np.frombuffer(b"".join(packed), np.int32).reshape(-1, 1 + len(_INVERSE_DISTANCES))
        clues = np.fromiter(map(len, packed), int, len(packed)) // hashes[0].nbytes
        starts = np.cumsum(clues) - clues
        nearby = self._pages.take(hashes[:, 1:], 0).reshape(len(hashes), -1) @ _NEIGHBOUR_WEIGHTS
        good, poor = self._children.take(hashes[:, 0], 0).T
        known = max(min(self._count, RECENT_NAMES), 1)
        similarity = np.maximum(names @ self._names[:known].T, 0) ** 2
        like_good, like = (similarity @ self._by_name[:known]).T / (np.einsum("ij,ij->i", names, names) + 1e-9)
        if self._direction is None:
            seen, surplus = self._names[:known], self._by_name[:known, 0] - self._mean
            self._direction = np.linalg.solve(seen @ seen.T + RIDGE * np.eye(known, dtype=np.float32), surplus) @ seen
        columns = [
            *np.add.reduceat(nearby, starts).T / np.sqrt(clues),
            np.add.reduceat(good / (good + poor + 3), starts) / clues,
            np.add.reduceat(poor / (good + poor + 3), starts) / clues,
            (like_good - self._mean * like) / (like + 0.3),
            np.sqrt(like / (known + 3)),
            unit(names) @ self._direction,
        ]
        return np.array(columns).T
