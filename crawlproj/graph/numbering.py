"""From 64-bit ids to their places in a list, by a hash table of about 24 bytes an id."""

import numpy as np

from crawlproj.graph.blocks import Ints
from crawlproj.graph.kernels import kernel


class Numbering:
    """The ids are distinct, and are hashes already."""

    def __init__(self, ids: Ints) -> None:
        self._ids, self._slots = np.array(ids), np.full(2 << len(ids).bit_length(), -1, np.int32)
        _probe(self._ids, self._slots, self._ids, np.empty(len(ids), np.int32), True)

    def of(self, ids: Ints) -> Ints:
        """Return each one's place, or -1."""
        places = np.empty(len(ids), np.int32)
        _probe(self._ids, self._slots, ids, places, False)
        return places


@kernel
def _probe(known: Ints, slots: Ints, ids: Ints, places: Ints, add: bool) -> None:
    mask = len(slots) - 1
    for k in range(len(ids)):
        slot = ids[k] & mask
        while slots[slot] >= 0 and known[slots[slot]] != ids[k]:
            slot = (slot + 1) & mask
        if add:
            slots[slot] = k
        places[k] = slots[slot]
