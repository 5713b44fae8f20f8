"""A file that says which pages are relevant: a list of those that are, or a table of URLs and labels."""

import re
from pathlib import Path

from crawlproj.errors import UserError
from crawlproj.formats.separators import MARKS, find_separator
from crawlproj.formats.spreadsheets import read_lines, split_cells
from crawlproj.parsing.urls import normalise

_WORDS = dict.fromkeys(("yes", "y", "true", "t", "x", "relevant"), True)
_WORDS |= dict.fromkeys(("no", "n", "false", "f", "", "irrelevant", "not relevant"), False)
_URL = re.compile(r"https?://", re.IGNORECASE)
_HEADING = re.compile(r"label|relevan|topic", re.IGNORECASE)

type Rows = list[tuple[int, list[str]]]


def read_labels(path: Path) -> set[str]:
    """Return the URLs that are labelled relevant."""
    header, rows = _table(path)
    width = max(len(cells) for _, cells in rows)
    rows = [(number, cells + [""] * (width - len(cells))) for number, cells in rows]
    urls = next(column for column, cell in enumerate(rows[0][1]) if _URL.match(cell))
    others = [column for column in range(width) if column != urls and any(cells[column] for _, cells in rows)]
    others = others or [c for c, name in enumerate(header[:width]) if c != urls and _HEADING.search(name)]
    column = _label_column(path, header, rows, others) if others else None
    labels: dict[str, bool] = {}
    for number, cells in rows:
        url = normalise(cells[urls]) if _URL.match(cells[urls]) else None
        label = True if column is None else _label(cells[column])
        if url is None:
            raise UserError(f"Line {number} of {path} has no URL: write it in full, with http:// or https://.")
        if label is None:
            raise UserError(f"The label on line {number} of {path} is not understood: write 1 or 0, or yes or no.")
        if labels.setdefault(url, label) != label:
            raise UserError(f"Line {number} of {path} gives {url} a second, different label: keep one.")
    if not any(labels.values()):
        raise UserError(f"{path} labels no page as relevant: give those that are the label 1.")
    return {url for url, label in labels.items() if label}


def _table(path: Path) -> tuple[list[str], Rows]:
    """Return the header, if any, and the rows below it."""
    lines = read_lines(path)
    separator = find_separator([line for _, line in lines], f"{MARKS} ", _has_url, _is_header)
    rows = [(number, line.split()) for number, line in lines] if separator == " " else split_cells(lines, separator)
    # A comma may be part of a URL, so the separator counts only if it splits most of the rows that have one.
    listed = sum(bool(_URL.search(line)) for _, line in lines)
    if 2 * sum(len(cells) > 1 and _has_url(cells) for _, cells in rows) <= listed:
        rows = [(number, [line.strip().strip('"')]) for number, line in lines]
    first = next((n for n, (_, cells) in enumerate(rows) if _has_url(cells)), None)
    if first is None:
        raise UserError(f"{path} holds no URL: list the relevant pages, each starting with http:// or https://.")
    header = rows[first - 1][1] if first else []
    return header, [row for row in rows[first:] if row[1] != header]


def _is_header(cells: list[str]) -> bool:
    return any(map(_HEADING.match, cells)) and not _has_url(cells)


def _has_url(cells: list[str]) -> bool:
    return any(map(_URL.match, cells))


def _label_column(path: Path, header: list[str], rows: Rows, others: list[int]) -> int:
    named = [column for column in others if column < len(header) and _HEADING.search(header[column])]
    fitting = [column for column in others if all(_label(cells[column]) is not None for _, cells in rows)]
    for columns in (named, fitting, others):
        if len(columns) == 1:
            return columns[0]
    raise UserError(f"It is unclear which column of {path} holds the labels: head that one `label`.")


def _label(cell: str) -> bool | None:
    try:
        share = float(cell.replace(",", "."))
    except ValueError:
        return _WORDS.get(cell.lower())
    return share >= 0.5 if 0 <= share <= 1 else None
