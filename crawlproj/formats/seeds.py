"""The `seeds` and `domains` arguments: lists typed in a shell, or files as people save them."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from crawlproj.errors import UserError
from crawlproj.formats.separators import MARKS, find_separator
from crawlproj.formats.spreadsheets import read_lines, split_cells
from crawlproj.parsing.urls import host_of, normalise

_SCHEME = re.compile(r"https?://", re.IGNORECASE)
_BARE_HOST = re.compile(
    r"(?:(?:[\w-]+\.)+(?!(?:html?|php|aspx?|jsp|txt|csv|tsv|xlsx?|pdf)\b)[^\W\d][\w-]+\.?"
    r"|localhost|\d+(?:\.\d+){3}|\[[\da-f:.]+])(?::\d+)?(?:[/?#]|$)",
    re.IGNORECASE,
)
# Browsers try no https for these either: an address, this machine, or port 80.
_PLAIN_HTTP = re.compile(r"(?:(?:localhost|[\d.]+|\[.*?])(?::\d+)?|[^/?#]*:80)(?:[/?#]|$)", re.IGNORECASE)
_FILE_NAME = re.compile(r"[.~/]|[^/]*\.(?:txt|csv|tsv|list|xlsx?|ods)$|[\w-]+/", re.IGNORECASE)
_HEADINGS = (r"seeds?", r"urls?", r"(?:web)?sites?|homepage|links?|address(?:es)?", r"host(?:name)?s?|domains?")


class Seed(NamedTuple):
    url: str
    bare: bool  # it named a host and no scheme, so https is tried before this http URL


def read_urls(argument: str) -> list[str]:
    return [seed.url for seed in read_seeds(argument)]


def read_seeds(argument: str) -> list[Seed]:
    """Return the distinct URLs in a list separated by commas, or in the file that it names."""
    # Unlike pathlib's, these two take any string: an unknown user's home, or a name too long for a file.
    name = os.path.expanduser(argument.strip())  # noqa: PTH111
    if not _SCHEME.search(name) and (os.path.isfile(name) or (_FILE_NAME.match(name) and not _is_url(name))):  # noqa: PTH113
        seeds = _read_file(Path(name))
    else:
        seeds = [_seed(word, "") for word in _words(argument)]
    if not seeds:
        raise UserError(f"{argument.strip() or 'The list'} holds no URL: give one such as https://www.example.edu/.")
    with_scheme = {seed.url for seed in seeds if not seed.bare}
    return [Seed(url, url not in with_scheme) for url in dict.fromkeys(seed.url for seed in seeds)]


def read_domains(argument: str) -> list[str]:
    """Return the domains in a list separated by commas, where people also write URLs and `*.example.edu`."""
    domains = []
    for word in filter(None, re.split(r"[\s,;]+", argument)):
        name = word.lstrip("*.")
        url = normalise(name if _SCHEME.match(name) else f"http://{name}")
        if not url or url.count("/") > 3 or not url.endswith("/") or not re.fullmatch(r"[\w.:-]+", host_of(url)):
            raise UserError(f"{word!r} is not a domain: write domains like example.edu, separated by commas.")
        domains.append(host_of(url))
    if not domains:
        raise UserError("The argument domains is empty: name one such as example.edu, or leave the argument out.")
    return list(dict.fromkeys(domains))


def _is_url(text: str) -> bool:
    return bool(_SCHEME.match(text) or _BARE_HOST.match(text))


def _words(text: str) -> list[str]:
    """Split a list at commas, semicolons and spaces, except those that are part of a URL's path or query."""
    words: list[str] = []
    for separator, word in re.findall(r"([\s,;]*)([^\s,;]+)", text):
        word = word.strip("\"'<>")
        if words and not _is_url(word) and "://" not in word and re.search(r"[^/:][/?].", words[-1]):
            words[-1] += separator + word
        elif word:
            words.append(word)
    return words


def _seed(word: str, place: str) -> Seed:
    if re.match(r"(?:https?://)?[^/?#]*:[^/?#]*@", word, re.IGNORECASE) and not word.startswith("mailto:"):
        raise UserError(f"A URL{place} holds a password: leave it out, and set HTTPAUTH_USER and HTTPAUTH_PASS.")
    url = normalise(word if _SCHEME.match(word) else f"http://{word}") if _is_url(word) else None
    if url is None:
        raise UserError(f"{word[:80]!r}{place} is not an http or https URL, a host name or a file: correct it.")
    return Seed(url, not _SCHEME.match(word) and not _PLAIN_HTTP.match(word))


def _read_file(path: Path) -> list[Seed]:
    lines = [(number, re.sub(r"\s#(?:\s.*)?$", "", line)) for number, line in read_lines(path)]
    rows = split_cells(lines, find_separator([line for _, line in lines], MARKS, _is_record))
    first = next((n for n, (_, cells) in enumerate(rows) if any(map(_is_url, cells))), None)
    if first is None:
        return []
    # What stands above the first URL is a title or a header, unless it is a URL mistyped.
    for number, cells in rows[:first]:
        if re.match(r"\w+:/|\w+//", cells[0]):
            _seed(cells[0], f" on line {number} of {path}")
    header, rows = rows[first - 1][1] if first else [], rows[first:]
    # Outside a table, a comma after a URL may be part of it.
    is_table = path.suffix.lower() in (".csv", ".tsv") or not _is_url(rows[0][1][0])
    if len(header) < 2 and (not is_table or any(len(cells) == 1 for _, cells in rows)):
        entries = [
            (n, word) for n, line in lines if n >= rows[0][0] for word in _words(line.partition("\t")[0] or line)
        ]
    else:
        columns = _url_columns(path, header, [cells for _, cells in rows])
        entries = [
            (n, cells[c]) for n, cells in rows if cells != header for c in columns if c < len(cells) and cells[c]
        ]
    return [_seed(word, f" on line {number} of {path}") for number, word in entries]


def _is_record(cells: list[str]) -> bool:
    """A tab that is left in a cell shows that the line was split at the wrong mark."""
    return any(map(_is_url, cells)) and "\t" not in "".join(cells)


def _url_columns(path: Path, header: list[str], rows: list[list[str]]) -> list[int]:
    def filled(column: int, test: re.Pattern[str]) -> bool:
        cells = [row[column] for row in rows if column < len(row) and row[column]]
        return 2 * sum(bool(test.match(cell)) for cell in cells) >= max(len(cells), 1)

    width = range(max(map(len, rows)))
    with_scheme = [column for column in width if filled(column, _SCHEME)]
    columns = [column for column in width if column in with_scheme or filled(column, _BARE_HOST)]
    for heading in _HEADINGS:
        named = [c for c in columns if c < len(header) and re.search(rf"(?i)(?<![a-z])(?:{heading})\b", header[c])]
        if len(named) == 1:
            return named
    columns = with_scheme or columns
    if len(columns) > 1 and len(header) > 1:
        raise UserError(f"Several columns of {path} hold URLs: head the one to use `seed`.")
    return columns
