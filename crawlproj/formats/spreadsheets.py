"""Small text and CSV files, read as people save them and written so that spreadsheets run nothing."""

import csv
from pathlib import Path

from w3lib.encoding import html_to_unicode

from crawlproj.errors import UserError, one_line
from crawlproj.formats.separators import MARKS

SIZE_LIMIT = 64 * 2**20
FORMULA_STARTS = "\t\r+-=@"
_BINARY_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"%PDF", b"{\\rtf")


def read_text(path: Path, cure: str = "save it as CSV or text, in UTF-8") -> str:
    try:
        with path.open("rb") as file:
            data = file.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise UserError(f"{path} cannot be read ({one_line(error)}): check its name and permissions.") from error
    if len(data) > SIZE_LIMIT:
        raise UserError(f"{path} is larger than {SIZE_LIMIT >> 20} MiB: split it.")
    text = html_to_unicode(None, data)[1]
    if data.startswith(_BINARY_STARTS) or "\0" in text:
        raise UserError(f"{path} is not plain text: {cure}.")
    return text


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Return the lines that are neither empty nor comments, each with its number."""
    text = read_text(path)
    lines = enumerate(text.rstrip("\x1a").splitlines(), 1)
    return [(n, line) for n, line in lines if line.strip(MARKS + ' "\xa0')[:1] not in ("", "#")]


def split_cells(lines: list[tuple[int, str]], separator: str) -> list[tuple[int, list[str]]]:
    """Return each row's cells, with the number of its last line."""
    reader = csv.reader((line + "\n" for _, line in lines), delimiter=separator, skipinitialspace=True)
    try:
        return [(lines[reader.line_num - 1][0], [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise UserError(
            f"Line {lines[reader.line_num - 1][0]} is not valid CSV ({error}): check its quotes."
        ) from error


def escape_formula(cell: str) -> str:
    """Return the cell with an apostrophe before it, if a spreadsheet would take it for a formula."""
    return f"'{cell}" if cell.startswith(tuple(FORMULA_STARTS)) else cell
