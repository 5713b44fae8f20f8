"""Two columns of a delimited text file of any length, compressed or not, read as people save it."""

import csv
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path

from w3lib.encoding import read_bom
from xopen import xopen

from crawlproj.errors import UserError, one_line
from crawlproj.formats.numbers import read_amount
from crawlproj.formats.separators import HEADER_LINES, LONGEST_LINE, SEPARATORS, find_separator, split_line

SAMPLE_LINES = 300
_BLANK = "".join(SEPARATORS.values()) + '"\xa0\r\n\x1a'
_URL, _NUMBER = re.compile(r"https?://", re.IGNORECASE), re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?$")


@dataclass(frozen=True)
class PairColumns:
    """The two columns to find: what they mean, and patterns for their headings in lower-case letters alone."""

    meaning: str
    headings: tuple[str, str]
    cure: str  # for a file whose columns are in doubt


class Pairs:
    """Iterates over the two columns. `line` is the number of the line last read, and `cells` are all of its cells."""

    def __init__(
        self, path: Path, wanted: PairColumns, columns: tuple[str, str] | None = None, separator: str | None = None
    ) -> None:
        self.path, self._wanted, self._named_columns, self._separator = path, wanted, columns, separator
        self.line, self.comments = 0, 0
        self.header: list[str] = []
        self.cells: list[str] = []
        self.sample: list[list[str]] = []  # the first rows below the header
        self.columns = 0, 1

    def __iter__(self) -> Iterator[tuple[str, str]]:
        try:
            yield from self._pairs()
        except UnicodeError as error:
            raise UserError(f"{self.path} is not UTF-8 text: save it as CSV or text, in UTF-8.") from error
        except csv.Error as error:
            raise self.fault(f"is not valid CSV ({error}): check its quotes") from error
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise UserError(
                f"{self.path} cannot be read ({one_line(error)}): check its name, and that it is whole."
            ) from error

    def fault(self, problem: str) -> UserError:
        return UserError(f"Line {self.line:,} of {self.path} {problem}.")

    def amount(self, text: str, meaning: str) -> float:
        """Read a cell of the current line as a number from 0 up."""
        try:
            return read_amount(text)
        except ValueError as error:
            raise self.fault(f"has the {meaning} {text[:30]!r}, which {error}") from None

    def _lines(self) -> Iterator[tuple[int, str]]:
        with xopen(self.path, "rb", threads=0) as file:
            encoding = read_bom(file.peek(4)[:4])[0] or "utf-8"  # type: ignore[attr-defined]
            with TextIOWrapper(file, encoding) as text:
                for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                    if "\0" in line or len(line) == LONGEST_LINE or line.startswith("%%MatrixMarket"):
                        raise UserError(f"{self.path} is not a list of {self._wanted.meaning}: save it as CSV or TSV.")
                    if (line := line.lstrip("\ufeff "))[:1] in ("#", "%"):
                        if re.match(r"#(?:N/A|[A-Z/0]+[!?])[\t;,|]", line):
                            self.line = number
                            raise self.fault("begins with a spreadsheet's error value: correct it")
                        self.comments += 1
                    elif line.strip(_BLANK):
                        yield number, line

    def _rows(self, lines: Iterable[tuple[int, str]], separator: str) -> Iterator[list[str]]:
        def texts() -> Iterator[str]:
            for self.line, text in lines:
                yield text.replace("\t", " ") if separator == " " else text

        return csv.reader(texts(), delimiter=separator, skipinitialspace=True, strict=separator != "\t")

    def _pairs(self) -> Iterator[tuple[str, str]]:
        lines = self._lines()
        if not (sample := list(islice(lines, SAMPLE_LINES))):
            return
        texts = [line for _, line in sample]
        candidates = [mark for name, mark in SEPARATORS.items() if self._separator in (None, name)]
        separator = find_separator(texts, candidates, lambda row: sum(map(bool, row)) > 1, self._header_columns)
        rows = [split_line(text, separator) for text in texts]
        skipped, first, second = self._layout(rows)
        self.header = rows[skipped - 1] if skipped else []
        self.sample, self.columns = rows[skipped:], (first, second)
        heading = (self.header[first], self.header[second]) if skipped else None
        # Where spaces separate, a title or a label of several words would pass for columns.
        loose = separator == " " and not skipped and not self._named_columns
        for cells in self._rows(chain(sample[skipped:], lines), separator):
            try:
                pair = cells[first].strip(), cells[second].strip()
            except IndexError:
                pair = "", ""
            if not (pair[0] and pair[1]) or "\n" in pair[0] or "\n" in pair[1]:
                shown = separator.join(cells)[:60]
                raise self.fault(f"({shown!r}) does not hold {self._wanted.meaning}: correct it, or begin it with #")
            if loose and len(cells) > 2 and cells[2][:1] not in ("", "{") and not _NUMBER.match(cells[2]):
                raise self.fault("has more than two words: begin a title with #, or separate columns with tabs")
            if pair != heading:
                self.cells = cells
                yield pair

    def _header_columns(self, row: list[str]) -> tuple[int, int] | None:
        """Return the columns, if this row is their header."""
        if self._named_columns:
            names, patterns = [cell.casefold() for cell in row], [re.escape(c.casefold()) for c in self._named_columns]
        else:
            names = ["" if re.search(r"[\d/]", cell) else re.sub(r"[^a-z]", "", cell.lower()) for cell in row]
            patterns = list(self._wanted.headings)
        first, second = ([n for n, name in enumerate(names) if re.fullmatch(pattern, name)] for pattern in patterns)
        return (first[0], second[0]) if len(first) == len(second) == 1 else None

    def _layout(self, rows: list[list[str]]) -> tuple[int, int, int]:
        """Return how many lines are titles and header, and the two columns."""
        numbered = [int(column) - 1 for column in self._named_columns or () if column.isdecimal() and int(column)]
        if len(numbered) < 2:
            for number, row in enumerate(rows[:HEADER_LINES]):
                if columns := self._header_columns(row):
                    return number + 1, *columns
            if self._named_columns:
                raise UserError(
                    f"{self.path} has no header with {' and '.join(self._named_columns)}: give columns by number."
                )
        body = rows[len(rows) // 2 :]
        filled = [n for n in range(max(map(len, body))) if any(row[n : n + 1] not in ([], [""]) for row in body)]
        urls = [n for n in filled if all(_URL.match("".join(row[n : n + 1])) for row in body)]
        first, second = numbered if len(numbered) == 2 else urls if len(urls) == 2 else [*filled, 1, 1][:2]
        if first == second:
            return 0, 0, 1

        def typed(row: list[str]) -> list[bool]:
            return [
                bool(_URL.match(cell) or _NUMBER.match(cell))
                for cell in row[first : first + 1] + row[second : second + 1]
            ]

        # Words above nothing but URLs or numbers are a header, in whatever language.
        top = next((n for n, row in enumerate(rows) if any(typed(row))), 0)
        below = [typed(row) for row in rows[top:] if row not in rows[:top]]
        if not 0 < top <= HEADER_LINES or len(typed(rows[top - 1])) < 2 or any(row != below[0] for row in below):
            return 0, first, second
        if not all(below[0]) and top > 1:
            return 0, first, second
        if len(filled) > 2 and len(numbered) < 2 and len(urls) != 2:
            raise UserError(
                f"It is not clear which columns of {self.path} hold {self._wanted.meaning}: {self._wanted.cure}."
            )
        return top, first, second
