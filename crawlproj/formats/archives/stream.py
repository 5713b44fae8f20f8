"""An archive's bytes, unpacked, with the place in the file that each came from.

Gzip is read a member at a time, so a broken member leaves a gap and costs only itself.
"""

import lzma
import re
from collections import deque
from collections.abc import Iterator
from compression import zstd
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple, cast

from isal import isal_zlib
from xopen import xopen

from crawlproj.errors import UserError, one_line
from crawlproj.parsing.http_bodies import GZIP

OTHER_COMPRESSIONS = (b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
COMPRESSED_STEP, STEP = 2**15, 2**20  # bytes read at once
INFLATE_ERROR = cast("type[Exception]", isal_zlib.error)  # its stub declares an instance
UNPACK_ERRORS = (OSError, EOFError, INFLATE_ERROR, lzma.LZMAError, zstd.ZstdError)
_OPENING = re.compile(rb"\s*(?:WARC/\d|[a-z]+:\S)")


class Place(NamedTuple):
    offset: int = 0  # in the file; of a member, if the file is compressed
    within: int = 0  # in that member's unpacked bytes

    def __str__(self) -> str:
        return f"offset {self.offset}" + (f" (unpacked byte {self.within})" if self.within else "")


BEGINNING = Place()


class Damage(NamedTuple):
    where: str
    problem: str


type Piece = tuple[Place, bytes] | Damage


class Stream:
    """`buffer` holds the next bytes. A gap looks like the end, until `pass_gap` is called."""

    def __init__(self, path: Path) -> None:
        try:
            self._file = path.open("rb")
            magic = self._file.read(6)
        except OSError as error:
            raise UserError(f"{path} cannot be read ({one_line(error)}): check its name.") from error
        self._unpack = (
            _members if magic.startswith(GZIP) else _whole if magic.startswith(OTHER_COMPRESSIONS) else _plain
        )
        self.buffer = bytearray()
        self._gap: Damage | None = None
        self._skipped = 0
        self._marks: deque[tuple[int, Place]] = deque()  # how many bytes came before each piece, and its place
        self._open(0)

    def close(self) -> None:
        self._file.close()

    @property
    def bytes_read(self) -> int:
        return self._file.tell()

    @property
    def place(self) -> Place:
        """Where the buffer's first byte came from."""
        self.fill(1)
        self._forget_marks()
        start, (offset, within) = self._marks[0]
        past = self._skipped - start
        return Place(offset + past) if self._unpack is _plain else Place(offset, within + past)

    def fill(self, size: int) -> bool:
        """Read until the buffer holds so many bytes, and say if it does."""
        while len(self.buffer) < size and not self._gap and (piece := next(self._pieces, None)):
            if isinstance(piece, Damage):
                self._gap = piece
            else:
                self._marks.append((self._skipped + len(self.buffer), piece[0]))
                self.buffer += piece[1]
        return len(self.buffer) >= size

    def skip(self, size: int) -> bool:
        """Pass over so many bytes, and say if they were there."""
        while size and self.fill(1):
            self._forget_marks()
            step = min(size, len(self.buffer))
            del self.buffer[:step]
            self._skipped, size = self._skipped + step, size - step
        return not size

    def begins_member(self, index: int) -> bool:
        starts = (start - self._skipped for start, place in self._marks if not place.within)
        return self._unpack is _members and index in starts

    def pass_gap(self) -> Damage | None:
        """Go on past the gap that the stream has stopped at and return it, or return None at the true end."""
        gap, self._gap = self._gap, None
        return gap

    def seek(self, place: Place) -> None:
        here = self.place
        if here.offset == place.offset and here.within <= place.within:
            self.skip(place.within - here.within)
        else:
            self._open(place.offset)
            self.skip(place.within)

    def _forget_marks(self) -> None:
        while len(self._marks) > 1 and self._marks[1][0] <= self._skipped:
            self._marks.popleft()

    def _open(self, offset: int) -> None:
        self._file.seek(offset)
        self._pieces = self._unpack(self._file)
        self._gap, self._skipped, self._marks = None, 0, deque([(0, Place(offset))])
        self.buffer.clear()


def _plain(file: BufferedReader) -> Iterator[Piece]:
    while data := file.read(4 * COMPRESSED_STEP):
        yield Place(file.tell() - len(data)), data


def _whole(file: BufferedReader) -> Iterator[Piece]:
    within = 0
    try:
        with xopen(file, "rb", threads=0) as unpacked:
            while data := unpacked.read(COMPRESSED_STEP):
                yield Place(0, within), data
                within += len(data)
    except UNPACK_ERRORS as error:
        yield Damage(str(Place(0, within)), f"the rest of the file cannot be unpacked ({one_line(error)})")


def _members(file: BufferedReader) -> Iterator[Piece]:
    data = b""
    while data := data or file.read(COMPRESSED_STEP):
        if not (data := data.lstrip(b"\0\r\n")):  # padding
            continue
        offset, within, inflater = file.tell() - len(data), 0, isal_zlib.decompressobj(31)
        try:
            while not inflater.eof:
                data = data or file.read(COMPRESSED_STEP)
                if unpacked := inflater.decompress(data, STEP):
                    yield Place(offset, within), unpacked
                elif not data and not inflater.eof:
                    raise EOFError
                within += len(unpacked)
                data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        except (INFLATE_ERROR, EOFError) as error:
            fault = "ends early" if isinstance(error, EOFError) else "is corrupt"
            data, following = b"", _next_member(file, offset + 1)
            yield Damage(str(Place(offset)), f"the compressed data {fault}, and is lost up to offset {following}")
            file.seek(following)


def _next_member(file: BufferedReader, offset: int) -> int:
    """Return the offset of the next member that opens like a record, or of the end."""
    while True:
        file.seek(offset)
        data = file.read(2 * COMPRESSED_STEP)
        for found in re.finditer(GZIP, data[: COMPRESSED_STEP + len(GZIP)]):
            with suppress(INFLATE_ERROR):
                if _OPENING.match(isal_zlib.decompressobj(31).decompress(data[found.start() :][:2000], 64)):
                    return offset + found.start()
        if len(data) <= COMPRESSED_STEP:
            return offset + len(data)
        offset += COMPRESSED_STEP
