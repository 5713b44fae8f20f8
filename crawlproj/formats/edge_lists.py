"""Edge lists: a source and a target on each line, as URLs or any other labels."""

from array import array
from collections import defaultdict
from itertools import chain, count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crawlproj.errors import UserError
from crawlproj.formats.delimited import PairColumns, Pairs

_NOUN = "(?:node|page|vertex)?(?:url|id|label|name)?"
EDGES = PairColumns(
    "a source and a target",
    (f"(?:url)?(?:source|src|from|citing|origin){_NOUN}", f"(?:url)?(?:target|dst|dest|destination|to|cited){_NOUN}"),
    "head them source and target, or name them with --columns",
)


class EdgeList:
    """The edges of one or more files. Labels are kept as written, less the spaces round them."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._ends = array("i")

    @property
    def labels(self) -> list[str]:
        return list(self._numbers)

    @property
    def ends(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The sources and the targets, as indices into `labels`."""
        ends = np.frombuffer(self._ends, np.int32)
        return ends[::2], ends[1::2]

    def read(self, path: Path, columns: tuple[str, str] | None, separator: str | None) -> tuple[Pairs, int]:
        """Add a file. Return its reader, which knows what was passed over, and its number of edges."""
        pairs, before = Pairs(path, EDGES, columns, separator), len(self._ends)
        self._ends.extend(map(self._numbers.__getitem__, chain.from_iterable(pairs)))
        if len(self._ends) == before:
            raise UserError(f"{path} holds no link: write a source and a target on each line.")
        return pairs, (len(self._ends) - before) // 2
