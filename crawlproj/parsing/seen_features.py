"""Which hashed features have been seen, in fixed memory."""

from collections.abc import Sequence
from functools import cached_property
from zlib import crc32

SLOTS = 2**24  # of a byte each
GENERATION = SLOTS // 16
_OLD, _CURRENT = 1, 2
_AGEING = bytes.maketrans(bytes([_OLD, _CURRENT]), bytes([0, _OLD]))


class SeenFeatures:
    """A Bloom filter with one hash function and two generations. Each scope has its own features.

    It holds at least the GENERATION features last added. A new one passes for seen at most one time in eight.
    """

    def __init__(self) -> None:
        self._added = 0

    @cached_property
    def _table(self) -> bytearray:
        return bytearray(SLOTS)

    def has_all(self, scope: str, features: Sequence[int]) -> bool:
        return all(map(self._table.__getitem__, _slots(scope, features)))

    def add(self, scope: str, features: Sequence[int]) -> bool:
        """Add the features, and say whether any was new."""
        table, slots = self._table, _slots(scope, features)
        marks = bytes(map(table.__getitem__, slots))
        if added := len(marks) - marks.count(_CURRENT):
            for slot in slots:
                table[slot] = _CURRENT
            self._added += added
            if self._added > GENERATION:
                self._table, self._added = table.translate(_AGEING), 0
        return 0 in marks


def _slots(scope: str, features: Sequence[int]) -> list[int]:
    salt, mask = crc32(scope.encode()), SLOTS - 1
    return [feature + salt & mask for feature in features]
