"""Undo chunking and compression. Many writers have undone them already, and left the headers that announce them."""

import re
import zlib
from compression import zstd

import brotli

from crawlproj.formats.archives.records import DamagedError
from crawlproj.formats.archives.stream import GZIP

_CHUNK = re.compile(rb"(?:\r?\n)?([0-9A-Fa-f]{1,16})[ \t]*(?:;[^\n]*)?\r?\n")
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


def dechunked(body: bytes) -> tuple[bytes, bool]:
    """Return the body, and whether it is whole."""
    chunks: list[bytes] = []
    at = 0
    while chunk := _CHUNK.match(body, at):
        if not (size := int(chunk[1], 16)):
            return b"".join(chunks), True
        at = chunk.end() + size
        chunks.append(body[chunk.end() : at])
    if not chunks:
        return body, True
    if len(body) - at > 20:  # more than the start of a chunk's size
        raise DamagedError("the chunks of its body do not add up")
    return b"".join(chunks), False


def decompressed(body: bytes, coding: bytes, limit: int) -> tuple[bytes, bool]:
    """Return the body, or somewhat more than `limit` bytes of it, and whether it is whole."""
    try:
        if coding in (b"gzip", b"x-gzip", b"deflate") and body.startswith(GZIP):
            return _inflated(body, 31, limit)
        if not _BINARY.search(body, 0, 512) or body.startswith((b"\xff\xfe", b"\xfe\xff")):
            return body, True
        if coding == b"deflate":
            wrapped = body[0] & 15 == 8 and int.from_bytes(body[:2]) % 31 == 0
            return _inflated(body, 15 if wrapped else -15, limit)
        if coding == b"br":
            decompressor = brotli.Decompressor()
            return decompressor.process(body, output_buffer_limit=limit + 1), decompressor.is_finished()
        if coding == b"zstd":
            frames = zstd.ZstdDecompressor()
            return frames.decompress(body, limit + 1), frames.eof and not frames.unused_data
    except zlib.error, brotli.error, zstd.ZstdError:
        raise DamagedError(f"its body is not valid {coding.decode()}") from None
    if coding in (b"compress", b"x-compress", b"dcb", b"dcz", b"sdch"):
        raise DamagedError(f"its body is packed by {coding.decode()}, which cannot be unpacked")
    return body, True  # servers also name character sets and `none` here


def _inflated(body: bytes, window: int, limit: int) -> tuple[bytes, bool]:
    result = bytearray()
    while True:
        inflater = zlib.decompressobj(window)
        result += inflater.decompress(body, limit + 1 - len(result))
        body = inflater.unused_data
        if len(result) > limit or not body.startswith(GZIP):
            return bytes(result), inflater.eof
