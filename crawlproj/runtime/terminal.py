"""Text for people: other people's strings made safe to print, counts, durations and tables."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Return the text with no character that a terminal would take for a command."""
    return _CONTROLS.sub("\ufffd", str(text))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def moment(when: datetime) -> str:
    return when.astimezone().strftime("%Y-%m-%d %H:%M")


def table(rows: Iterable[Sequence[object]], indent: str = "") -> str:
    """Return the rows in aligned columns, whole numbers to the right."""
    rows = list(rows)
    cells = [[f"{value:,}" if isinstance(value, int) else printable(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [">" if any(isinstance(value, int) for value in column) else "<" for column in zip(*rows, strict=True)]
    lines = ("  ".join(f"{c:{a}{w}}" for c, a, w in zip(row, aligns, widths, strict=True)) for row in cells)
    return "\n".join(indent + line.rstrip() for line in lines)
