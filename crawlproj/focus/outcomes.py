"""Features of a lead from the rest of the crawl: its neighbours and siblings, those named alike, and the path to it."""

from collections.abc import Sequence

import numpy as np

from crawlproj.focus.clues import NEIGHBOURS, Clue, Lead, url_hash
from crawlproj.focus.forms import shape
from crawlproj.focus.vectors import DIMENSIONS, Floats, Slots, unit

LIKENESSES = ("described sense", "sense of titles", "nearest title", "title shape")  # of a neighbour's anchors
_GROUPS = ("siblings", "siblings of its shape", "of its anchor", "of its shape")
_KINDS = (
    *("good neighbours", "poor neighbours", *(f"neighbours' {name}" for name in LIKENESSES), "best neighbour"),
    *(f"{quality} {group}" for group in _GROUPS for quality in ("good", "poor")),
    *("like names", "names fetched", "learnt sense"),
    *("depth", "poor pages on the way", "grandparent"),
    *("harvest", "harvest from good parents", "lessons"),
)
OUTCOME_FEATURES = tuple(f"outcomes: {kind}" for kind in _KINDS)
TABLE_SIZE = 2**19  # URLs are remembered by hash, and a later one takes the place of an earlier
RECENT_NAMES = 128  # the latest so many are remembered
RIDGE = 1.0  # of the regression of their relevance on their senses
LONGEST_PATH = 8  # clicks
MEMORY = 0.9  # of a running mean, with each page
_INVERSE_DISTANCES = np.array(
    [1 / distance for distance in (*range(NEIGHBOURS, 0, -1), *range(1, NEIGHBOURS + 1))], np.float32
)


def neighbourhoods(clues: Sequence[Clue]) -> list[bytes]:
    """Return, as bytes for `Outcomes.features`, the hashes of each clue's groups and neighbours."""
    hashes = np.array([[*_groups(clue), *(clue.neighbours or [0] * len(_INVERSE_DISTANCES))] for clue in clues])
    return [row.tobytes() for row in (hashes % TABLE_SIZE).astype(np.int32)]


def _groups(clue: Clue) -> list[int]:
    form = shape(clue.anchor.split())
    return list(map(url_hash, (clue.source, f"{clue.source} {form}", f"anchor {clue.anchor.lower()}", f"shape {form}")))


class Outcomes:
    def __init__(self) -> None:
        # Rows of (relevance, 1 - relevance): of a page itself, and summed over the fetched links of a group.
        self._pages, self._groups = np.zeros((2, TABLE_SIZE, 2), np.float32)
        # Of a page: its clicks from a seed, those since a relevant page, and 1 less its best parent's relevance.
        self._paths = np.tile(np.array([0, 0, 1], np.float32), (TABLE_SIZE, 1))
        self._likeness = np.zeros((TABLE_SIZE, len(LIKENESSES) + 1), np.float32)  # the last is 1 if they are known
        self._names = np.zeros((RECENT_NAMES, DIMENSIONS), np.float32)
        self._by_name = np.zeros((RECENT_NAMES, 2), np.float32)
        self._direction: Floats | None = None  # in which names have been more relevant; None if it is out of date
        self._count, self._mean = 0, 0.0
        self._harvest, self._from_good = 0.0, 0.5  # running means

    def add(self, lead: Lead, name: Floats, relevance: float) -> None:
        place, parent = url_hash(lead.url) % TABLE_SIZE or 1, max(clue.relevance for clue in lead.clues)
        groups = np.array(list(map(_groups, lead.clues))) % TABLE_SIZE
        depth, poor, _ = np.minimum(self._paths[groups[:, 0]].min(0) + 1, LONGEST_PATH)
        self._paths[place] = depth, poor * (1 - relevance), 1 - parent
        self._pages[place], self._groups[place] = (relevance, 1 - relevance), 0
        self._groups[groups.ravel()] += self._pages[place]
        self._names[self._count % RECENT_NAMES], self._by_name[self._count % RECENT_NAMES] = unit(name), (relevance, 1)
        self._count += 1
        self._mean += (relevance - self._mean) / min(self._count, RECENT_NAMES)
        self._harvest += (1 - MEMORY) * (relevance - self._harvest)
        self._from_good += (1 - MEMORY) * parent * (relevance - self._from_good)
        self._direction = None

    def note_likeness(self, hashes: Sequence[int], rows: Floats) -> None:
        """Take note of some leads' LIKENESSES, for their neighbours: a list tends to hold things of one kind."""
        self._likeness[np.maximum(np.array(hashes) % TABLE_SIZE, 1)] = np.column_stack([rows, np.ones(len(rows))])

    def features(self, packed: Sequence[bytes], names: Floats, own: Floats) -> Floats:
        """Return each lead's OUTCOME_FEATURES, given its `neighbourhoods`, names' embedding and own LIKENESSES."""
        hashes = np.frombuffer(b"".join(packed), np.int32).reshape(-1, len(_GROUPS) + len(_INVERSE_DISTANCES))
        clues = np.fromiter(map(len, packed), int, len(packed)) // hashes[0].nbytes
        starts = np.cumsum(clues) - clues
        tallies = self._groups.take(hashes[:, : len(_GROUPS)], 0)
        shares = (tallies / (tallies[..., :1] + tallies[..., 1:] + 3)).reshape(len(hashes), -1)
        depth, poor, grandparent = np.minimum.reduceat(self._paths.take(hashes[:, 0], 0), starts).T
        whole = self._harvest, self._from_good, np.log1p(min(self._count, RECENT_NAMES))
        columns = [
            *self._of_neighbours(hashes[:, len(_GROUPS) :], starts, clues, own),
            *np.add.reduceat(shares, starts).T / clues,
            *self._of_names(names),
            *(np.log1p(depth), np.log1p(poor), 1 - grandparent),
            *np.outer(whole, np.ones(len(packed))),
        ]
        return np.array(columns).T

    def _of_neighbours(self, hashes: Slots, starts: Slots, clues: Slots, own: Floats) -> list[Floats]:
        """A lead stands in for neighbours that are unknown, as most are when lessons are replayed after a restart."""
        outcomes = np.add.reduceat(_INVERSE_DISTANCES @ self._pages.take(hashes, 0), starts).T / np.sqrt(clues)
        likeness = self._likeness.take(hashes, 0)
        *sums, known = np.add.reduceat(_INVERSE_DISTANCES @ likeness, starts).T
        nearest = LIKENESSES.index("nearest title")
        best = np.where(known, np.maximum.reduceat(likeness[..., nearest].max(1), starts), own[:, nearest])
        return [*outcomes, *(np.array(sums) + 0.1 * own.T) / (known + 0.1), best]

    def _of_names(self, names: Floats) -> list[Floats]:
        known = max(min(self._count, RECENT_NAMES), 1)
        similarity = np.maximum(names @ self._names[:known].T, 0) ** 2
        like_good, like = (similarity @ self._by_name[:known]).T / (np.einsum("ij,ij->i", names, names) + 1e-9)
        if self._direction is None:
            seen, surplus = self._names[:known], self._by_name[:known, 0] - self._mean
            self._direction = np.linalg.solve(seen @ seen.T + RIDGE * np.eye(known, dtype=np.float32), surplus) @ seen
        surplus = (like_good - self._mean * like) / (like + 0.3)
        return [surplus, np.sqrt(like / (known + 3)), unit(names) @ self._direction]
