"""Which character separates the columns of a table, in any file that a user gives."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}  # the likelier first
MARKS = "\t;,|"  # for tables whose cells may hold spaces
HEADER_LINES = 20  # a header is sought among so many
LONGEST_LINE = 100_000

type Row = list[str]


def split_line(line: str, separator: str) -> Row:
    """Return the cells of one line. A quote that it leaves open ends with the line."""
    text = line.replace("\t", " ") if separator == " " else line
    return [
        cell.strip() for cell in next(csv.reader([text[:LONGEST_LINE]], delimiter=separator, skipinitialspace=True))
    ]


def find_separator(
    lines: Sequence[str],
    candidates: Iterable[str],
    is_record: Callable[[Row], object],
    is_header: Callable[[Row], object] = lambda _: False,
) -> str:
    """Return the candidate that reveals a header, or else the one that splits the most lines into records.

    A line that is no record counts too if it has as many cells as one. Among equals, the candidate that splits the
    most lines into equally many cells wins, and then the earlier one.
    """

    def score(separator: str) -> tuple[bool, int, int]:
        rows = [split_line(line, separator) for line in lines]
        header = next((n for n, row in enumerate(rows[:HEADER_LINES]) if len(row) > 1 and is_header(row)), None)
        widths = Counter(map(_width, rows[header:]))
        counts = [widths[width] for width in {_width(row) for row in rows if len(row) > 1 and is_record(row)}]
        alike = max(counts, default=0)
        # Any text has spaces, so they count only where the cells are equally many.
        return header is not None and 2 * sum(counts) > len(rows), alike if separator == " " else sum(counts), alike

    return max(candidates, key=score)


def _width(row: Row) -> int:
    """NetworkX writes an edge's attributes as a dictionary in the third column, with spaces and commas in it."""
    return 3 if len(row) > 3 and "{" in row[2] else len(row)
