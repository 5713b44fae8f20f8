"""Arguments that hold words: a list typed in a shell, or a file as people save it."""

import re
import string
from pathlib import Path

from crawlproj.errors import UserError
from crawlproj.formats.separators import MARKS, find_separator
from crawlproj.formats.spreadsheets import read_lines, split_cells

MOST_WORDS = 100_000
LONGEST_ENTRY = 60
MOST_COLUMNS = 12  # a longer row that has "word" in it is a list, and no header
_FILE_NAME = re.compile(r"[^,]*/|[^,]*\.[a-z]{2,4}$", re.I)
_HEADING = re.compile(r"(?:(?:offensive|allowed|bad|blocked|familiar)[ _]?)?(?:word|term|phrase)s?(?:[ _]?list)?", re.I)


def read_words(name: str, argument: str) -> list[str]:
    """Return the words or phrases, sorted and in lower case, of a list separated by commas or of the file named."""
    argument = argument.strip()
    path = Path(argument).expanduser() if len(argument) < 250 else None
    if path and (path.is_file() or _FILE_NAME.match(argument)):
        entries, source = _read_file(path), str(path)
    else:
        entries, source = re.split("[,;\n]", argument), f"The argument {name}"
    words = sorted({" ".join(entry.lower().replace("’", "'").split()) for entry in entries if _says_something(entry)})
    if not words:
        raise UserError(f"{source} holds no word: list some, or leave {name} out.")
    if len(words) > MOST_WORDS:
        raise UserError(f"{source} holds more than {MOST_WORDS:,} words: shorten the list.")
    if len(longest := max(words, key=len)) > LONGEST_ENTRY:
        raise UserError(f"{source} holds {longest[:30]!r}..., which is too long: give one word or phrase a line.")
    return words


def _says_something(entry: str) -> bool:
    """A rule of dashes or an invisible character is no word, and would match most pages."""
    return any(char.isprintable() and char not in f" {string.punctuation}" for char in entry)


def _read_file(path: Path) -> list[str]:
    """Read the column headed `word` or the like if there is one, and otherwise every cell that is not a number."""
    lines = read_lines(path)
    separator = find_separator([line for _, line in lines], MARKS, any, lambda row: any(map(_HEADING.fullmatch, row)))
    rows = [cells for _, cells in split_cells(lines, separator)]
    cells = [cell for row in rows for cell in row]
    for n, row in enumerate(rows[:5]):
        columns = [column for column, cell in enumerate(row) if _HEADING.fullmatch(cell)]
        if columns and len(row) <= MOST_COLUMNS:
            cells = [below[columns[0]] for below in rows[n + 1 :] if below != row and len(below) > columns[0]]
            break
    return [cell for cell in cells if not cell.isdigit()]
