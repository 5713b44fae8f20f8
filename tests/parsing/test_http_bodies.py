"""Chunking and compression are undone alike wherever the network splits a body."""

import gzip
import io
import random
import zlib
from compression import zstd
from contextlib import suppress
from itertools import pairwise

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproj.parsing.http_bodies import LAYERS, MOST_MEMBERS, STEP, Dechunker, DecompressionError, Decompressor


def named_gzip(body):
    with gzip.GzipFile("page.html", "wb", fileobj=(packed := io.BytesIO())) as file:
        file.write(body)
    return packed.getvalue()


def gzip_with_every_field(body):
    return b"\x1f\x8b\x08\x1e" + bytes(6) + b"\3\0a\0cname\0comment\0??" + gzip.compress(body)[10:]


PACKERS = [
    (b"gzip", gzip.compress),
    (b"gzip", named_gzip),
    (b"gzip", gzip_with_every_field),
    (b"x-gzip", lambda body: gzip.compress(body[:5]) + gzip.compress(body[5:])),
    (b"deflate", zlib.compress),
    (b"deflate", lambda body: zlib.compress(body, wbits=-15)),
    (b"br", lambda body: brotli.compress(body, quality=2)),
    (b"zstd", lambda body: zstd.compress(body[:5]) + zstd.compress(body[5:])),
]
packers = st.sampled_from(PACKERS)
bodies = st.builds(bytes.__mul__, st.binary(min_size=1, max_size=300), st.sampled_from([1, 50, STEP // 32]))
seeds = st.integers(0, 999)


def split(data, seed):
    chance = random.Random(seed)
    cuts = sorted(chance.sample(range(len(data)), min(len(data), chance.choice([0, 3, 500]))))
    return [data[start:end] for start, end in pairwise([0, *cuts, len(data)]) if start < end]


def decompress(codings, data, seed):
    decompressor = Decompressor([LAYERS[coding]() for coding in reversed(codings)])
    return b"".join(piece for part in split(data, seed) for piece in decompressor.feed(part)), decompressor.finished


@given(bodies, st.lists(packers, min_size=1, max_size=3), seeds)
def test_any_stack_of_codings_is_undone(body, stack, seed):
    data = body
    for _, pack in stack:
        data = pack(data)
    assert decompress([coding for coding, _ in stack], data, seed) == (body, True)


@given(bodies, st.sampled_from(PACKERS[:-1]), seeds)
def test_bytes_after_the_stream_are_ignored(body, packer, seed):
    assert decompress([packer[0]], packer[1](body) + b"\n<!-- cached -->", seed) == (body, True)


@given(bodies, st.sampled_from(PACKERS[:3] + PACKERS[4:-1]), seeds)
def test_a_stream_that_is_cut_gives_a_start_and_is_not_finished(body, packer, seed):
    data = packer[1](body)
    start, finished = decompress([packer[0]], data[: len(data) // 2], seed)
    assert body.startswith(start)
    assert not finished or start == body


@given(st.binary(min_size=1), packers, seeds)
def test_a_damaged_stream_raises_only_our_error_and_a_wrong_one_is_not_passed_as_sound(noise, packer, seed):
    with suppress(DecompressionError):
        assert decompress([b"gzip"], b"<" + noise, seed) == (b"", False)
    with suppress(DecompressionError):
        decompress([packer[0]], packer[1](b"page" * 99)[:12] + noise, seed)


@given(st.lists(st.binary(min_size=1)), st.sampled_from([b"%x\r\n%s\r\n", b"%X ;a=b\n%s\n"]), seeds)
def test_chunks_are_joined(chunks, form, seed):
    data, joiner = b"".join(form % (len(chunk), chunk) for chunk in chunks) + b"0\r\nX-A: a\r\n\r\n", Dechunker()
    fed = [(joiner.feed(part), joiner.broken) for part in split(data, seed)]
    assert (b"".join(piece for piece, _ in fed), joiner.finished) == (b"".join(chunks), True)
    assert not any(broken for _, broken in fed)


@pytest.mark.parametrize(
    ("coding", "empty"), [(b"gzip", gzip.compress(b"")), (b"zstd", zstd.compress(b""))], ids=["gzip", "zstd"]
)
def test_countless_empty_members_are_refused(coding, empty):
    assert decompress([coding], empty * MOST_MEMBERS, 0) == (b"", True)
    with pytest.raises(DecompressionError):
        decompress([coding], empty * (MOST_MEMBERS + 1), 0)
