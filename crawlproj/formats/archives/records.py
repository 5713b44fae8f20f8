"""The records of an ARC or WARC file.

A record counts only if its length leads to the next one. After one that does not, the search for the next starts
inside it, so a wrong length costs no other record.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crawlproj.formats.archives.stream import Damage, Place, Stream
from crawlproj.parsing.http_heads import FOLD, HEADER_END
from crawlproj.parsing.limits import ParseError

HEADER_LIMIT = 2**16
_WARC = rb"WARC/\d+\.\d+[ \t]*\r?\n(?=[\w-]+:)"
# A URL, which may hold spaces, an address, a date, a type, the further fields of version 2, and a length.
_ARC = rb"([A-Za-z][\w+.-]{1,20}:[^\n]{0,20000}?) \S{0,80} (\d{12,17}) (?:(\S*)[^\n]{0,20000} )?(\d{1,18}) ?\r?\n"
START = re.compile(_WARC + b"|" + _ARC)
_LATER_START = re.compile(_WARC + rb"|(?<=\n)" + _ARC)
_BLANK = re.compile(rb"[\r\n\0]*")
_SINGLE = ("content-length", "warc-type", "warc-target-uri", "warc-date")


class DamagedError(ParseError):
    """Its message says what is wrong with a record."""


class Record(NamedTuple):
    place: Place
    fields: dict[str, str]  # by name, in lower case; an ARC record's are named as a WARC record's
    block: bytes  # only the start of one that is over the limit
    length: int

    @property
    def type(self) -> str:
        return self.fields.get("warc-type", "").lower()


def read_records(stream: Stream, limit: int) -> Iterator[Record | Damage]:
    """Yield each record from where the stream stands, with at most about `limit` bytes of its block."""
    reported = None
    while True:
        while stream.fill(1) and (blank := _blank_until(stream, 0)):
            stream.skip(blank)
        if not stream.buffer:
            if not (gap := stream.pass_gap()):
                return
            if gap.where != reported:
                yield gap
            continue
        place = stream.place
        try:
            yield _record(stream, place, limit + HEADER_LIMIT)
        except DamagedError as error:
            yield Damage(reported := str(place), str(error))
            stream.seek(place)
            _find_record(stream)


def read_fields(lines: bytes) -> dict[str, str]:
    fields: dict[str, str] = {}
    for line in FOLD.sub(b" ", lines).decode(errors="surrogateescape").split("\n"):
        name, _, value = line.partition(":")
        name, value = name.strip().lower(), value.strip()
        if fields.setdefault(name, value) != value and name in _SINGLE:
            raise DamagedError(f"its header gives {name} twice")
    return fields


def _record(stream: Stream, place: Place, limit: int) -> Record:
    fields, start = _header(stream)
    if not re.fullmatch(r"[0-9]{1,18}", fields.get("content-length", "")):
        raise DamagedError("it has no valid length")
    length = int(fields["content-length"])
    end = start + min(length, limit)
    stream.fill(end + HEADER_LIMIT)
    if fields.get("warc-target-uri", "").startswith("filedesc:"):
        # Writers disagree on which line breaks the length of an ARC file's first record counts.
        following = _LATER_START.search(stream.buffer, start, end + HEADER_LIMIT)
        if following and following.start() < end + 8:
            end = following.start()
        end = min(end, len(stream.buffer))
    block, missing = bytes(memoryview(stream.buffer)[start:end]), end > len(stream.buffer)
    if length > limit:
        end, missing = 0, not stream.skip(start + length)
        stream.fill(HEADER_LIMIT)
    if missing:
        raise DamagedError(f"it ends before its stated length of {length} bytes")
    after = _blank_until(stream, end)
    if not (after == len(stream.buffer) or START.match(stream.buffer, after) or stream.begins_member(after)):
        # The fault may be the next record's. A digest will tell, unless this record has run into that one.
        checkable = after > end and "warc-block-digest" in fields and length <= limit
        if not checkable or re.search(_WARC, stream.buffer[start : after + 100]):
            raise DamagedError(f"it does not end at its stated length of {length} bytes")
    stream.skip(end)
    return Record(place, fields, block, length)


def _header(stream: Stream) -> tuple[dict[str, str], int]:
    """Return the fields of the record that the stream stands at, and where its block starts."""
    stream.fill(HEADER_LIMIT)
    if not (start := START.match(stream.buffer)):
        raise DamagedError("no record begins here")
    if start[1]:
        url, date, mime, length = (part.decode(errors="surrogateescape") for part in start.groups(b""))
        fields = {"warc-target-uri": url, "warc-date": date, "content-type": mime, "content-length": length}
        return fields | {"warc-type": "response"}, start.end()
    if not (end := HEADER_END.search(stream.buffer, 0, HEADER_LIMIT)):
        raise DamagedError("its header has no end")
    lines = bytes(stream.buffer[start.end() : end.start()])
    if re.search(_WARC, lines):
        raise DamagedError("its header breaks off")
    return read_fields(lines), end.end()


def _blank_until(stream: Stream, index: int) -> int:
    blank = _BLANK.match(stream.buffer, index)
    return blank.end() if blank else index


def _find_record(stream: Stream) -> None:
    """Go on to the next thing that looks like a record, or to the end."""
    while True:
        more = stream.fill(4 * HEADER_LIMIT)
        if found := _LATER_START.search(stream.buffer, 1):
            stream.skip(found.start())
            return
        stream.skip(len(stream.buffer) - more * HEADER_LIMIT)
        if not more:
            return
