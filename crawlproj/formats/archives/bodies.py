"""Undo chunking and compression. Many writers have undone them already, and left the headers that announce them."""

import re

from crawlproj.formats.archives.records import DamagedError
from crawlproj.parsing.http_bodies import GZIP, LAYERS, Dechunker, DecompressionError, Decompressor, Gzip, Layer

COMPRESSED_STEP = 2**15
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


def dechunked(body: bytes) -> tuple[bytes, bool]:
    """Return the body, and whether it is whole."""
    chunks = Dechunker()
    joined = chunks.feed(body)
    if not chunks.begun:
        return body, True
    if not chunks.finished and len(chunks.pending) > 20:  # more than the start of a chunk's size
        raise DamagedError("the chunks of its body do not add up")
    return joined, chunks.finished


def decompressed(body: bytes, coding: bytes, limit: int) -> tuple[bytes, bool]:
    """Return the body, or somewhat more than `limit` bytes of it, and whether it is whole."""
    if not (layer := _layer_for(body, coding)):
        return body, True
    decompressor, result = Decompressor([layer]), bytearray()
    try:
        for at in range(0, len(body), COMPRESSED_STEP):
            for piece in decompressor.feed(body[at : at + COMPRESSED_STEP]):
                result += piece
                if len(result) > limit:
                    return bytes(result), False
    except DecompressionError:
        raise DamagedError(f"its body is not valid {coding.decode()}") from None
    return bytes(result), decompressor.finished


def _layer_for(body: bytes, coding: bytes) -> Layer | None:
    if coding in (b"gzip", b"x-gzip", b"deflate") and body.startswith(GZIP):
        return Gzip(check_sums=True)
    if not _BINARY.search(body, 0, 512) or body.startswith((b"\xff\xfe", b"\xfe\xff")):
        return None
    if coding in (b"compress", b"x-compress", b"dcb", b"dcz", b"sdch"):
        raise DamagedError(f"its body is packed by {coding.decode()}, which cannot be unpacked")
    # Servers also name character sets and `none` here.
    return LAYERS[coding]() if coding in (b"deflate", b"br", b"zstd") else None
