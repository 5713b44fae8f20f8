"""Reading records and responses: every packing, the liberties of real writers, and damage."""

import bz2
import gzip
import hashlib
import lzma
import random
import zlib
from compression import zstd
from contextlib import closing
from datetime import UTC, datetime
from io import BytesIO

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator

from crawlproj.formats.archives.records import DamagedError, Record, read_records
from crawlproj.formats.archives.responses import date_of, read_response, target_of
from crawlproj.formats.archives.stream import Damage, Stream
from crawlproj.formats.archives.tofrom import joined, split
from tests.support.archives import ARC_START, arc, by_record, chunked, http, markup, page, sha1, warc

LIMIT = 100_000
BODY = markup("/a", "/b") * 20
PACKINGS = {
    "plain": b"".join,
    "by record": by_record,
    "whole": lambda records: gzip.compress(b"".join(records)),
    "in blocks": lambda records: by_record(
        b"".join(records)[n : n + 999] for n in range(0, sum(map(len, records)), 999)
    ),
    "padded": lambda records: by_record(records) + bytes(700),
    "bzip2": lambda records: bz2.compress(b"".join(records)),
    "xz": lambda records: lzma.compress(b"".join(records), preset=0),
    "zstd": lambda records: zstd.compress(b"".join(records)),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(data):
        read.path.write_bytes(data)
        with closing(Stream(read.path)) as stream:
            return list(read_records(stream, LIMIT))

    read.path = tmp_path_factory.mktemp("archives") / "test"
    return read


def urls(items):
    return [item.fields["warc-target-uri"] for item in items if isinstance(item, Record)]


def damage(items):
    return [item for item in items if isinstance(item, Damage)]


@pytest.mark.parametrize("packing", PACKINGS)
def test_every_packing_gives_what_warcio_reads_and_each_record_is_found_again(read, packing):
    chance = random.Random(1)
    blocks = [chance.randbytes(size) for size in (0, 5, 3000, 70_000, 9, 300_000, 40)] + [page("http://inner.test/")]
    records = [warc(f"http://a.test/{n}", block, kind="resource") for n, block in enumerate(blocks)]
    expected = [record.raw_stream.read() for record in ArchiveIterator(BytesIO(b"".join(records)))]
    found = read(PACKINGS[packing](records))
    assert [(r.length, r.block[:LIMIT]) for r in found] == [(len(block), block[:LIMIT]) for block in expected]
    with closing(Stream(read.path)) as stream:
        for record in [*found[::2], *reversed(found)]:
            stream.seek(record.place)
            assert next(read_records(stream, LIMIT)) == record


@pytest.mark.parametrize("packing", ["plain", "by record"])
@pytest.mark.parametrize("error", [-30, 9, 400, 5000, 10**12])
@pytest.mark.parametrize("kind", ["warc", "arc"])
def test_a_wrong_length_costs_only_its_record(read, packing, error, kind):
    block = http(BODY)
    records = [{"warc": warc, "arc": arc}[kind](f"http://a.test/{n}", block) for n in range(5)]
    records[1] = records[1].replace(b" %d" % len(block), b" %d" % (len(block) + error), 1)
    found = read(PACKINGS[packing](records))
    assert urls(found) == [f"http://a.test/{n}" for n in (0, 2, 3, 4)]
    assert [fault.where for fault in damage(found)] == [f"offset {len(PACKINGS[packing](records[:1]))}"]


@given(st.sampled_from(["plain", "by record"]), st.integers(0, 10**6), st.integers(1, 255), st.booleans())
def test_a_changed_or_lost_byte_never_passes_into_a_body_and_spares_the_other_records(read, packing, at, mask, lose):
    bodies = {f"http://a.test/{n}": markup(*range(n, n + 30)) for n in range(5)}
    data = bytearray(PACKINGS[packing]([page(url, *range(n, n + 30)) for n, url in enumerate(bodies)]))
    at = 3 + at % (len(data) - 3)
    data[at : at + 1] = b"" if lose else bytes([data[at] ^ mask])
    found, sound = read(data), []
    for record in (item for item in found if isinstance(item, Record)):
        try:
            sound.append(read_response(record, LIMIT, only_html=True).body)
        except DamagedError as error:
            found.append(Damage("", str(error)))
    assert set(sound) <= set(bodies.values())
    assert len(sound) == 5 or (len(sound) == 4 and damage(found))


@pytest.mark.parametrize("packing", ["plain", "by record", "whole"])
def test_a_file_that_ends_early_gives_its_whole_records(read, packing):
    records = [warc(f"http://a.test/{n}", random.Random(n).randbytes(2000)) for n in range(3)]
    found = read(PACKINGS[packing](records)[:-500])
    assert urls(found) == ["http://a.test/0", "http://a.test/1"]
    assert "ends before its stated length" in damage(found)[0].problem


def test_records_appended_after_a_torn_one_are_found(read):
    records = [page(f"http://a.test/{n}", *range(50)) for n in range(3)]
    for pack in (b"".join, by_record):
        found = read(pack(records[:2])[:-100] + pack(records[2:]))
        assert urls(found) == ["http://a.test/0", "http://a.test/2"]
        assert damage(found)


def test_liberties_with_records(read):
    block = http(BODY)
    found = read(
        warc("<http://a.test/wget>", block, Content_Length=len(block) + 1, WARC_Block_Digest=sha1(block))
        + warc("http://a.test/bare", block).replace(b"\r\n", b"\n", 7).replace(b"WARC-Type", b"warc-type")[:-2]
        + warc("http://a.test/folded", block, Comment="one\r\n two").replace(b"WARC/1.0", b"WARC/0.18")
        + ARC_START
        + b"\n"
        + arc("http://a.test/with a space", block, date="200101211835")
        + arc("http://a.test/second", block, more="200 - - 209 test.arc ")
        + arc("http://a.test/headless", BODY)
        + arc("dns:a.test", b"a.test. IN A 192.0.2.1")
    )
    assert damage(found) == []
    pages = {url: r for r in found if (url := target_of(r.fields["warc-target-uri"]))}
    paths = [url.removeprefix("http://a.test/") for url in pages]
    assert paths == ["wget", "bare", "folded", "with%20a%20space", "second", "headless"]
    assert {read_response(record, LIMIT, True).body.rstrip() for record in pages.values()} == {BODY}


@pytest.mark.parametrize(
    "block",
    [
        http(chunked(BODY), Transfer_Encoding="chunked"),
        http(chunked(gzip.compress(BODY)), Transfer_Encoding="Chunked", Content_Encoding="GZIP"),
        http(BODY, Transfer_Encoding="chunked", Content_Encoding="gzip", Content_Length=9999),  # undone by the writer
        http(BODY, Content_Encoding="br"),
        http(BODY, Content_Encoding="UTF-8"),
        http(gzip.compress(BODY[:50]) + gzip.compress(BODY[50:]) + b"\n", Content_Encoding="x-gzip"),
        http(zlib.compress(BODY), Content_Encoding="deflate"),
        http(zlib.compress(BODY, wbits=-15), Content_Encoding="deflate"),
        http(brotli.compress(gzip.compress(BODY)), Content_Encoding="gzip, br"),
        http(zstd.compress(BODY), Content_Encoding="zstd"),
        b"HTTP/1.1 100 Continue\r\n\r\n" + http(BODY),
        b"HTTP/2 200\ncontent-type:\n\ttext/html\n\n" + BODY,
    ],
    ids=lambda _: "",  # gzip writes the time, and the workers of pytest-xdist must agree on names
)
def test_a_body_is_undone_whatever_its_headers_say(read, block):
    [record] = read(warc("http://a.test/", block, WARC_Block_Digest=f"SHA-256:{hashlib.sha256(block).hexdigest()}"))
    response = read_response(record, LIMIT, True)
    assert (response.status, response.mime, response.body, response.whole) == (200, "text/html", BODY, True)


@pytest.mark.parametrize(
    "block",
    [
        http(BODY[:-40], Content_Length=len(BODY)),
        http(chunked(BODY)[:-40], Transfer_Encoding="chunked"),
        http(gzip.compress(BODY)[:-12], Content_Encoding="gzip"),
    ],
    ids=["plain", "chunked", "gzip"],
)
def test_part_of_a_body_is_known_for_that(read, block):
    response = read_response(read(warc("http://a.test/", block))[0], LIMIT, True)
    assert not response.whole
    assert response.body
    assert BODY.startswith(response.body)


@pytest.mark.parametrize(
    "record",
    [
        warc("http://a.test/", http(b"5\r\nabcde" + BODY, Transfer_Encoding="chunked")),
        warc("http://a.test/", http(gzip.compress(BODY)[:-8] + bytes(8), Content_Encoding="gzip")),
        warc("http://a.test/", http(BODY), WARC_Payload_Digest=sha1(b"other")),
        warc("http://a.test/", b"\x01\x02 no status line"),
    ],
    ids=["chunks", "gzip", "digest", "status"],
)
def test_a_body_that_makes_no_sense_is_damage(read, record):
    with pytest.raises(DamagedError):
        read_response(read(record)[0], LIMIT, True)


@pytest.mark.parametrize(("coding", "pack"), [("gzip", gzip.compress), ("zstd", zstd.compress), ("", bytes)])
def test_a_page_past_the_limit_is_refused(read, coding, pack):
    [record] = read(warc("http://a.test/", http(pack(b" " * 50 * LIMIT), Content_Encoding=coding)))
    response = read_response(record, LIMIT, True)
    assert (response.body, response.error) == (b"", "it is larger than the limit of 100,000 bytes")


def test_dates_of_every_precision():
    written = [
        "2020",
        "2020-01",
        "2020-01-01",
        "2020-01-01T00:00Z",
        "2020-01-01T01:00:00.000000000+01:00",
        "202001010000",
    ]
    assert {date_of(text) for text in written} == {datetime(2020, 1, 1, tzinfo=UTC)}
    with pytest.raises(DamagedError):
        date_of("yesterday")


@given(st.lists(st.lists(st.sampled_from([*"|\\\n\r\u2028\x85xu a", "x7c", "x5c", "u2028"])).map("".join), min_size=1))
def test_any_fields_make_one_line_and_come_back(fields):
    line = joined(fields)
    assert (len(line.splitlines()), line.count("|")) == (1, len(fields))
    assert split(line) == [*fields, ""]
