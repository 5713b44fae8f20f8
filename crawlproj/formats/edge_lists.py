"""Edge lists: a source and a target on each line, as URLs or any other labels, and perhaps a weight."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crawlproj.errors import UserError
from crawlproj.formats.delimited import PairColumns, Pairs
from crawlproj.graph.disk import Spool

_NOUN = "(?:node|page|vertex)?(?:url|id|label|name)?"
EDGES = PairColumns(
    "a source and a target",
    (f"(?:url)?(?:source|src|from|citing|origin){_NOUN}", f"(?:url)?(?:target|dst|dest|destination|to|cited){_NOUN}"),
    "head them source and target, or name them with --columns",
)
WEIGHT_HEADINGS = ("weight", "weights", "edgeweight", "count", "strength", "value")  # the likelier first
EDGES_AT_ONCE = 500_000
LIGHTEST, HEAVIEST = 1e-30, 1e30  # HITS multiplies four weights together
_UNHEADED_WEIGHT = re.compile(r"\+?(?:\d{1,8}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")  # more digits make a timestamp
_ATTRIBUTE = re.compile(r"""['"]weight['"]:\s*([^,}\s]+)""")  # in a dictionary of NetworkX's


class EdgeList:
    """The edges of one or more files. Labels are kept as written, less the spaces round them."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._ends = Spool(np.int32)
        self._weights = Spool(np.float64)  # up to the last edge that has one
        self._new_weights = array("d")

    @property
    def labels(self) -> list[str]:
        return list(self._numbers)

    @property
    def ends(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The sources and the targets, as indices into `labels`."""
        ends = self._ends.array()
        return ends[::2], ends[1::2]

    @property
    def weights(self) -> NDArray[np.float64] | None:
        """None if no file has any. Otherwise an edge without one weighs 1."""
        if not self._weights:
            return None
        self._pad_weights()
        return self._weights.array()

    def _pad_weights(self) -> None:
        while missing := len(self._ends) // 2 - len(self._weights):
            self._weights.append(np.ones(min(missing, EDGES_AT_ONCE)))

    def read(self, path: Path, columns: tuple[str, ...] | None, separator: str | None) -> tuple[Pairs, int, int | None]:
        """Add a file. Return its reader, which knows what was passed over, its edge count and its column of weights."""
        pairs = Pairs(path, EDGES, (columns[0], columns[1]) if columns else None, separator)
        before = len(self._ends) // 2
        rest = iter(pairs)
        if not (first := list(islice(rest, 1))):
            raise UserError(f"{path} holds no link: write a source and a target on each line.")
        edges: Iterable[tuple[str, str]] = chain(first, rest)
        if (column := _named_weights(pairs, columns[2:]) if columns else _found_weights(pairs)) is not None:
            self._pad_weights()
            edges = self._weighing(edges, pairs, column)
        numbers = map(self._numbers.__getitem__, chain.from_iterable(edges))
        while ends := array("i", islice(numbers, 2 * EDGES_AT_ONCE)):
            self._ends.append(ends)
            self._weights.append(self._new_weights)
            self._new_weights = array("d")
        return pairs, len(self._ends) // 2 - before, column

    def _weighing(self, edges: Iterable[tuple[str, str]], pairs: Pairs, column: int) -> Iterator[tuple[str, str]]:
        for edge in edges:
            text = "".join(pairs.cells[column : column + 1]).strip()
            if text.startswith("{"):
                text = found[1] if (found := _ATTRIBUTE.search(" ".join(pairs.cells[column:]))) else ""
            if (weight := pairs.amount(text, "weight") if text else 1.0) and not LIGHTEST <= weight <= HEAVIEST:
                raise pairs.fault(f"has the weight {text[:30]}: scale the weights to lie from {LIGHTEST} to {HEAVIEST}")
            self._new_weights.append(weight)
            yield edge


def _named_weights(pairs: Pairs, named: tuple[str, ...]) -> int | None:
    for name in named:
        if name.isdecimal() and 0 < int(name) <= max(map(len, pairs.sample)):
            return int(name) - 1
        if name.casefold() not in (headings := [cell.casefold() for cell in pairs.header]):
            raise UserError(f"{pairs.path} has no column {name}: name the weights by their heading or number.")
        return headings.index(name.casefold())
    return None


def _found_weights(pairs: Pairs) -> int | None:
    """Return the column that is headed as weights or, with no header, a third and last one that could be."""
    if pairs.header:
        headings = [re.sub(r"[^a-z]", "", cell.lower()) for cell in pairs.header]
        return next((headings.index(name) for name in WEIGHT_HEADINGS if name in headings), None)
    column = max(pairs.columns) + 1
    rests = [rest for row in pairs.sample if (rest := " ".join(row[column:]).strip())]
    if any(map(_ATTRIBUTE.search, rests)) or (rests and all(map(_UNHEADED_WEIGHT.fullmatch, rests))):
        return column
    return None
