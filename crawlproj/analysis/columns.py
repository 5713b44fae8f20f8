"""Arrow's columns as the NumPy arrays that hold a value for each URL or node."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj.graph.adjacency import Flags, Ints

type Column = pa.Array | pa.ChunkedArray


def flags(column: Column) -> Flags:
    """Null counts as false."""
    return np.array(column.fill_null(False), np.bool_)


def among(column: Column, *values: str) -> Flags:
    return flags(pc.is_in(column, pa.array(values, pa.string())))


def places(column: Column, values: Column) -> Ints:
    """Return where each item first stands among the values, or -1. A null stands nowhere."""
    if len(values) > 2 * len(column) > 0:  # Arrow would hash a copy of them all
        wanted = np.flatnonzero(flags(pc.is_in(values, pc.unique(column), skip_nulls=True)))
        return np.append(wanted, -1).astype(np.int32)[_places(column, values.take(wanted))]
    return _places(column, values)


def _places(column: Column, values: Column) -> Ints:
    return np.array(pc.index_in(column, values, skip_nulls=True).fill_null(-1))


def codes(column: Column) -> Ints:
    """Number the distinct values from 0. A null gets -1."""
    ranks = pc.rank(column, tiebreaker="dense").to_numpy()  # a sort, since a hash table would hold a second copy
    return np.where(flags(column.is_valid()), ranks.astype(np.int32) - 1, np.int32(-1))


@dataclass(frozen=True)
class Groups:
    names: pa.Array  # in alphabetical order
    of: Ints  # each member's group

    @classmethod
    def by_name(cls, names: Column) -> Self:
        distinct = pc.unique(names).sort()
        return cls(distinct, places(names, distinct))

    def renamed(self, names: Column) -> Groups:
        """Give each group a new name. Those that get the same one become one."""
        merged = Groups.by_name(names)
        return Groups(merged.names, merged.of[self.of])

    def keeping(self, members: Flags) -> Groups:
        used = np.bincount(self.of[members], minlength=len(self.names)) > 0
        return Groups(self.names.filter(used), (np.cumsum(used, dtype=np.int32) - 1)[self.of[members]])
