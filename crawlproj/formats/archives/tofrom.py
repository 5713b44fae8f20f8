"""The lines of a .tofrom file: `Source URL|Destination URL|Anchor Text|Anchor Link|Hash of Contents|Byte offset|`."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from io import TextIOWrapper
from typing import BinaryIO, NamedTuple

from w3lib.encoding import read_bom
from xopen import xopen

from crawlproj.errors import one_line
from crawlproj.formats.archives.stream import UNPACK_ERRORS, Damage

LONGEST_LINE = 200_000
MOST_LINES = 5_000  # in one listing; a page with more has several
_BREAKS = "|\n\r\x0b\x0c\x1c\x1d\x1e\x85\u2028\u2029"
_ESCAPES = {mark: f"\\x{ord(mark):02x}" if mark < "\u0100" else f"\\u{ord(mark):04x}" for mark in _BREAKS + "\\"}
_MEANINGS = {escape: mark for mark, escape in _ESCAPES.items()}
_UNSAFE = re.compile(rf"[{_BREAKS}]|\\(?=[xu])")
_ESCAPED = re.compile("|".join(map(re.escape, _MEANINGS)))
_UNDECODED = re.compile("[\udc80-\udcff]")
_SCHEME = re.compile(r"[A-Za-z][\w+.-]*:")


class Listing(NamedTuple):
    """Lines in a row that tell of one page."""

    line: int
    date: datetime
    source: str
    digest: str
    offset: int
    links: list[tuple[str, str]]  # destination and anchor text


def joined(fields: Iterable[str]) -> str:
    """Return the fields, each ended by a bar, with the bars and line breaks within them escaped."""
    return "".join(_UNSAFE.sub(lambda found: _ESCAPES[found[0]], field) + "|" for field in fields)


def split(line: str) -> list[str]:
    fields = line.split("|")
    return [_ESCAPED.sub(lambda found: _MEANINGS[found[0]], field) for field in fields] if "\\" in line else fields


def read_listings(file: BinaryIO, changed: float) -> Iterator[Listing | Damage]:
    """The format has no dates, so each page gets the time at which the file was last changed."""
    date, number = datetime.fromtimestamp(int(changed), UTC), 0
    listing: Listing | None = None
    try:
        for number, line in enumerate(_lines(file), 1):
            if not line.strip("| \t\x1a") or line.lower().startswith(("#", "source url|")):
                continue
            fields = [field.strip() for field in split(line)]
            if problem := _problem(line, fields):
                yield Damage(f"line {number}", problem)
                continue
            source, destination, anchor, _, digest, offset = fields[:6]
            page = source, digest, int(offset)
            if listing and (listing[2:5] != page or len(listing.links) == MOST_LINES):
                yield listing
                listing = None
            listing = listing or Listing(number, date, *page, [])
            listing.links.append((destination, anchor))
    except (*UNPACK_ERRORS, UnicodeError) as error:
        yield Damage(f"line {number + 1}", f"the rest of the file cannot be read ({one_line(error)})")
    if listing:
        yield listing


def _lines(file: BinaryIO) -> Iterator[str]:
    with xopen(file, "rb", threads=0) as unpacked:
        encoding = read_bom(unpacked.peek(4)[:4])[0] or "utf-8"  # type: ignore[attr-defined]
        text = TextIOWrapper(unpacked, encoding, "surrogateescape")
        try:
            while line := text.readline(LONGEST_LINE):
                yield line.rstrip("\n").lstrip("\ufeff")
        finally:
            text.detach()


def _problem(line: str, fields: list[str]) -> str | None:
    if len(fields) < 6 or any(fields[6:]) or not re.fullmatch(r"[0-9]{1,15}", fields[5]):
        return "it does not have six fields between bars, of which the last is an offset"
    if not (_SCHEME.match(fields[0]) and _SCHEME.match(fields[1])):
        return "it does not begin with two absolute URLs"
    return "it is not UTF-8 text" if _UNDECODED.search(line) else None
