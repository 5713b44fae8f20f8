"""Undo a body's chunking and compression as it arrives, in pieces of bounded size."""

import re
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from typing import Protocol

import brotli

GZIP = b"\x1f\x8b\x08"
STEP = 2**18  # bytes decompressed at once
LONGEST_LINE = 16_384  # of a chunk's size with its extensions
LONGEST_GZIP_HEADER = 2**17
LONGEST_REPLAY = 2**22
MOST_MEMBERS = 10_000  # of gzip, or frames of zstd: each takes time, even if it holds nothing
_CHUNK = re.compile(rb"(?:\r?\n)?([0-9A-Fa-f]{1,32})[ \t]*(?:;[^\n]*)?\r?\n")


class DecompressionError(Exception):
    """The body is not in the coding that was named."""


class Dechunker:
    def __init__(self) -> None:
        self.begun = self.finished = False
        self.pending = b""  # what follows the last chunk that was understood
        self._left = 0

    @property
    def broken(self) -> bool:
        return not self.finished and (len(self.pending) > LONGEST_LINE or b"\n" in self.pending[2:])

    def feed(self, data: bytes) -> bytes:
        data, at, pieces = self.pending + data, 0, []
        while True:
            pieces.append(piece := data[at : at + self._left])
            at, self._left = at + len(piece), self._left - len(piece)
            if self._left or self.finished or not (chunk := _CHUNK.match(data, at)):
                break
            at, self._left = chunk.end(), int(chunk[1], 16)
            self.begun, self.finished = True, not self._left
        self.pending = data[at:]
        return b"".join(pieces)


class Layer(Protocol):
    """One coding. It is finished once its stream has ended, and ignores what follows that."""

    finished: bool

    def feed(self, data: bytes) -> Iterator[bytes]: ...


def _one_more(members: int) -> int:
    if members == MOST_MEMBERS:
        raise DecompressionError
    return members + 1


def _inflate(inflater: zlib._Decompress, data: bytes) -> Iterator[bytes]:
    while not inflater.eof and (piece := inflater.decompress(data, STEP)):
        yield piece
        data = inflater.unconsumed_tail


class Gzip:
    """Reads the wrapper itself, since zlib withholds a member whose checksum is wrong, and browsers show it."""

    def __init__(self, check_sums: bool = False) -> None:
        self.finished = self._ignoring = False
        self._check_sums, self._sum, self._members = check_sums, 0, 0
        self._inflater: zlib._Decompress | None = None
        self._pending = b""

    def feed(self, data: bytes) -> Iterator[bytes]:
        while data and not self._ignoring:
            if self._inflater is None or self._inflater.eof:
                data = self._begin_member(self._pending + data)
                continue
            for piece in _inflate(self._inflater, data):
                if self._check_sums:
                    self._sum = zlib.crc32(piece, self._sum)
                yield piece
            self.finished, data = self._inflater.eof, self._inflater.unused_data

    def _begin_member(self, data: bytes) -> bytes:
        """Pass the last member's trailer and this one's header. Return what follows, if it has arrived."""
        start = 8 if self._inflater else 0
        if self._check_sums and 0 < start <= len(data) and int.from_bytes(data[:4], "little") != self._sum:
            raise DecompressionError
        self._pending = data
        plausible = GZIP.startswith(data[start : start + 3])
        if plausible and (end := _gzip_header_end(data, start)):
            self._inflater, self._pending, self._sum, self.finished = zlib.decompressobj(-15), b"", 0, False
            self._members = _one_more(self._members)
            return data[end:]
        self._ignoring = not plausible or len(data) > LONGEST_GZIP_HEADER
        if self._ignoring and not self.finished:
            raise DecompressionError
        return b""


def _gzip_header_end(data: bytes, start: int) -> int | None:
    """See RFC 1952, section 2.3."""
    if len(data) < (at := start + 10):
        return None
    flags = data[start + 3]
    if flags & 4:  # extra fields
        at += 2 + int.from_bytes(data[at : at + 2], "little")
    for text in (8, 16):  # a file name and a comment
        if flags & text and not (at := data.find(b"\0", at) + 1):
            return None
    at += flags & 2  # the header's own checksum
    return at if at <= len(data) else None


class Deflate:
    """With zlib's wrapper, as the standard says, or without, as many servers send it."""

    def __init__(self) -> None:
        self.finished = False
        self._inflater, self._start, self._begun = zlib.decompressobj(-15), b"", False

    def feed(self, data: bytes) -> Iterator[bytes]:
        if not self._begun:
            data = self._start = self._start + data
            if len(data) < 2:
                return
            self._begun, wrapped = True, data[0] & 15 == 8 and int.from_bytes(data[:2]) % 31 == 0
            data = data[2:] if wrapped else data
        yield from _inflate(self._inflater, data)
        self.finished = self._inflater.eof


class Brotli:
    """Keeps its input, since the library fails on bytes after the stream and drops the output that came with them."""

    def __init__(self) -> None:
        self.finished = False
        self._decompressor, self._kept, self._given = brotli.Decompressor(), bytearray(), 0

    def feed(self, data: bytes) -> Iterator[bytes]:
        try:
            for piece in self._decompress(data):
                self._given += len(piece)
                yield piece
        except brotli.error:
            if len(self._kept) > LONGEST_REPLAY:
                raise
            yield from self._replay(data)
        if len(self._kept) <= LONGEST_REPLAY:
            self._kept += data

    def _replay(self, data: bytes) -> Iterator[bytes]:
        """Start again, and take the last data a byte at a time, to stop where the stream does."""
        self._decompressor, skip = brotli.Decompressor(), self._given
        for part in (bytes(self._kept), *(data[at : at + 1] for at in range(len(data)))):
            for piece in self._decompress(part):
                yield piece[skip:]
                skip = max(skip - len(piece), 0)

    def _decompress(self, data: bytes) -> Iterator[bytes]:
        while not self.finished:
            piece, data = self._decompressor.process(data, output_buffer_limit=STEP), b""
            self.finished = self._decompressor.is_finished()
            if not piece:
                return
            yield piece


class Zstd:
    def __init__(self) -> None:
        self.finished = False
        self._frame, self._frames = zstd.ZstdDecompressor(), 1

    def feed(self, data: bytes) -> Iterator[bytes]:
        while data or not (self._frame.eof or self._frame.needs_input):
            if self._frame.eof:
                self._frame, self._frames = zstd.ZstdDecompressor(), _one_more(self._frames)
            self.finished = False
            yield self._frame.decompress(data, STEP)
            self.finished, data = self._frame.eof, self._frame.unused_data


LAYERS: dict[bytes, Callable[[], Layer]] = {
    b"gzip": Gzip,
    b"x-gzip": Gzip,
    b"deflate": Deflate,
    b"br": Brotli,
    b"zstd": Zstd,
}


class Decompressor:
    """Undoes the layers, outermost first. No layer but the last may give more than `limit` bytes, unless that is 0."""

    def __init__(self, layers: list[Layer], limit: int = 0) -> None:
        self._layers, self._limit = layers, limit
        self._sizes = [0] * len(layers)

    @property
    def finished(self) -> bool:
        return self._layers[-1].finished

    def feed(self, data: bytes) -> Iterator[bytes]:
        try:
            yield from self._feed(data, 0)
        except zlib.error, brotli.error, zstd.ZstdError:
            raise DecompressionError from None

    def _feed(self, data: bytes, depth: int) -> Iterator[bytes]:
        if depth == len(self._layers) - 1:
            yield from self._layers[depth].feed(data)
            return
        for piece in self._layers[depth].feed(data):
            self._sizes[depth] += len(piece)
            if 0 < self._limit < self._sizes[depth]:
                raise DecompressionError
            yield from self._feed(piece, depth + 1)
