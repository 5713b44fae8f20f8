"""What a browser shows is read, and what it refuses is refused. Chromium itself is asked about each case."""

import asyncio
import gzip
import zlib
from compression import zstd

import brotli
import pytest

from crawlproj.download.errors import CutShortError, FetchError, ResendError
from crawlproj.download.meta import TRANSFER
from tests.support.browsing import launched
from tests.support.raw import KEEP_OPEN, wire

PAGE = b"<!doctype html><p>" + b"".join(b"Line %d. " % n for n in range(300)) + b'<a href="/next">next</a>'
PACKED = gzip.compress(PAGE, mtime=0)
GZIP, CHUNKED = b"Content-Encoding: gzip", b"Transfer-Encoding: chunked"
NO_COLON = b"Content-Security-Policy: default-src 'self';\r\nstyle-src 'self';"


def chunked(body, *headers, form=b"%x\r\n%s\r\n", end=b"0\r\n\r\n", length=None, **details):
    chunks = (body[at : at + 700] for at in range(0, len(body), 700))
    joined = b"".join(form % (len(chunk), chunk) for chunk in chunks) + end
    return wire(joined, *headers or [CHUNKED], length=length, **details)


def packed(body, coding):
    return wire(body, b"Content-Encoding: " + coding)


HEADERS = {
    "no colon": NO_COLON,
    "a second status line": b"HTTP/1.1 200 OK",
    "a space in a name": b"Powered By: Perl",
    "no name": b": value",
    "odd name": "Größe[1]: 3".encode(),
    "control characters": b"X-Id: a\x01\x7fb",
    "a lone carriage return": b"X-A: a\rX-B: b",
    "two carriage returns": b"X-A: a\r",
    "folded": b"X-A: a\r\n b",
    "70 KB": b"X-A: " + b"a" * 70_000,
    "200 KB": b"X-A: " + b"a" * 200_000,
    "6,000 of them": b"\r\n".join(b"X-%d: a" % n for n in range(6000)),
    "odd bytes in a cookie": b"Set-Cookie: a=\xff\x01\x7f",
    "the length twice": b"Content-Length: %d" % len(PAGE),
    "an unknown transfer coding": b"Transfer-Encoding: none",
    "a character set as coding": b"Content-Encoding: UTF-8",
    "an empty coding": b"Content-Encoding:",
}
LENGTHS = [b"abc", b"", b"-1", b"12 bytes", b"12.0", b"9" * 30, b"%d, %d" % (len(PAGE), len(PAGE))]
STATUS_LINES = [
    *(b"HTTP/1.1 200: OK", b"HTTP/1.1 200", b"HTTP/1.1 200OK", b"HTTP/1.1  200  OK", b"HTTP/1.1 200 \xe9"),
    *(b"http/1.1 200 ok", b"HTTP/1.2 200 OK", b"HTTP/2.0 200 OK", b"HTTP/1 200 OK", b"HTTP 200 OK", b"HTTP/1.1 OK"),
    *(b"\r\nHTTP/1.1 200 OK", b"\xef\xbb\xbfHTTP/1.1 200 OK"),
    *(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK", b"HTTP/1.1 103 Early\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK"),
]
SHOWN = {
    **{f"header: {name}": wire(PAGE, header) for name, header in HEADERS.items()},
    **{f"length: {length}": wire(PAGE, length=length) for length in LENGTHS},
    **{f"status: {line}": wire(PAGE, status=line) for line in STATUS_LINES},
    "line feeds alone": wire(PAGE).replace(b"\r\n", b"\n"),
    "no length": wire(PAGE, length=None),
    "bytes after the length": wire(PAGE) + b"<!-- 0.02 s -->",
    "a space after Content-Length": wire(PAGE + b"more", b"Content-Length : %d" % len(PAGE), length=None),
    "chunks and a length": chunked(PAGE, length=50),
    "chunks and two lengths": chunked(PAGE, CHUNKED, b"Content-Length: 4", length=50),
    "chunks named twice": chunked(PAGE, CHUNKED, CHUNKED),
    "chunks and another coding": chunked(PAGE, CHUNKED + b", identity"),
    "a space after Transfer-Encoding": chunked(PAGE, b"Transfer-Encoding : chunked"),
    "chunks with line feeds": chunked(PAGE, form=b"%x\n%s\n", end=b"0\n\n"),
    "chunks with extensions": chunked(PAGE, form=b"%x;a=b\r\n%s\r\n"),
    "chunks with long sizes": chunked(PAGE, form=b"%020x\r\n%s\r\n"),
    "chunks with a faulty trailer": chunked(PAGE, end=b"0\r\nX-A: a\r\nno colon\r\n\r\n"),
    "chunks named in HTTP/1.0 and not used": wire(PAGE, CHUNKED, length=None, status=b"HTTP/1.0 200 OK"),
    "gzip in chunks": chunked(PACKED, CHUNKED, GZIP),
    "x-gzip": packed(PACKED, b"X-GZIP"),
    "gzip and a comment": packed(PACKED + b"<!-- cached -->", b"gzip"),
    "gzip with a wrong checksum": packed(PACKED[:-8] + bytes(8), b"gzip"),
    "gzip with no checksum": packed(PACKED[:-8], b"gzip"),
    "gzip with the length before packing": wire(PACKED, GZIP, length=len(PAGE)),
    "gzip twice": packed(gzip.compress(PACKED), b"gzip, gzip"),
    "gzip then brotli": wire(brotli.compress(PACKED), GZIP, b"Content-Encoding: br"),
    "deflate": packed(zlib.compress(PAGE), b"deflate"),
    "deflate with no wrapper": packed(zlib.compress(PAGE, wbits=-15), b"deflate"),
    "deflate with no checksum": packed(zlib.compress(PAGE)[:-4], b"deflate"),
    "brotli and a comment": packed(brotli.compress(PAGE) + b"<!-- cached -->", b"br"),
    "zstd in two frames": packed(zstd.compress(PAGE[:99]) + zstd.compress(PAGE[99:]), b"zstd"),
}
REFUSED = {
    "nothing": (b"", "the connection broke"),
    "no status line, on an unusual port": (PAGE, "it has no status line"),
    "a switch of protocol": (wire(PAGE, status=b"HTTP/1.1 101 Switching"), "its status is 101"),
    "a NUL in a header": (wire(PAGE, b"X-A: a\0b"), "holds a NUL"),
    "headers of 280 KB": (wire(PAGE, *[b"X-A: " + b"a" * 70_000] * 4), "too long"),
    "a header of 400 KB": (wire(PAGE, b"X-A: " + b"a" * 400_000), "too long"),
    "two lengths": (wire(PAGE, b"Content-Length: 5"), "more than one Content-Length"),
    "two lengths in a line": (wire(PAGE, length=b"5, 6"), "more than one Content-Length"),
    "two locations": (wire(b"", b"Location: /a", b"Location: /b", status=b"HTTP/1.1 302 Found"), "one Location"),
    "two dispositions": (wire(PAGE, b"Content-Disposition: inline", b"Content-Disposition: x"), "one Content-Disp"),
    "chunks named and not used": (wire(PAGE, CHUNKED, length=None), "cut short"),
    **{f"text called {c}": (packed(PAGE, c.encode()), "not be unpacked") for c in ("gzip", "deflate", "br", "zstd")},
}
CUT = {
    "short of its length": wire(PAGE[:-50], length=len(PAGE)),
    "within a chunk": chunked(PAGE)[:-50],
    "at a faulty chunk": chunked(PAGE[:-50], end=b"zz\r\n"),
    "within gzip, short of its length": wire(PACKED[:-50], GZIP, length=len(PACKED)),
    "within gzip, at its length": wire(PACKED[:-50], GZIP),
    "within gzip, with no length": wire(PACKED[:-50], GZIP, length=None),
}
BROKEN_BODIES = {
    "missing": {"body": b"", "length": 200},
    "mislabelled": {"body": b"No", "header": GZIP},
    "not in chunks": {"body": b"<p>No\n", "header": CHUNKED, "length": None},
    "too large": {"body": b"", "length": 10**12},
}


def with_no_colon(response):
    """The same response, with a fault that only the lenient reader forgives."""
    before, name, after = response.partition(b"Content-Type")
    return before + b"no colon\n" + name + after if name else response


@pytest.fixture(params=[bytes, with_no_colon], ids=["as it is", "with no colon"])
def spoil(request):
    return request.param


@pytest.mark.parametrize("name", SHOWN)
def test_what_a_browser_shows_is_read_whole(downloads, serve, spoil, name):
    response = downloads.get(serve(spoil(SHOWN[name])).url())
    assert (response.status, response.body, response.flags) == (200, PAGE, [])
    assert response.css("a::attr(href)").getall() == ["/next"]
    assert b"Content-Encoding" not in response.headers


@pytest.mark.parametrize("name", REFUSED)
def test_what_a_browser_refuses_is_an_error(downloads, serve, spoil, name):
    response, reason = REFUSED[name]
    with pytest.raises(FetchError, match=reason) as caught:
        downloads.get(serve(spoil(response)).url())
    assert not isinstance(caught.value, ResendError)


def test_chromium_shows_and_refuses_the_same(serve):
    cases = SHOWN | {name: response for name, (response, _) in REFUSED.items()}
    paths = {f"/{number}".encode(): response for number, response in enumerate(cases.values())}
    server = serve(lambda request: paths.get(request.split()[1], wire(b"<p>Start")))
    with launched("chromium") as browser:
        page = browser.new_page()
        page.goto(server.url(host="127.0.0.1"))
        read = "path => fetch(path).then(response => response.text()).catch(() => null)"
        seen = {name: page.evaluate(read, path.decode()) for name, path in zip(cases, paths, strict=True)}
    assert seen == dict.fromkeys(SHOWN, PAGE.decode()) | dict.fromkeys(REFUSED)


@pytest.mark.parametrize("name", CUT)
def test_a_page_that_was_cut_short_is_returned_and_marked(downloads, serve, spoil, name):
    response = downloads.get(serve(spoil(CUT[name])).url())
    assert response.flags == ["dataloss"]
    assert response.meta[TRANSFER].cut_short == "the body was cut short"
    assert PAGE.startswith(response.body)
    assert len(PAGE) / 2 < len(response.body) < len(PAGE)


def test_a_page_that_was_cut_short_fails_if_the_user_says_so(downloads_with, serve):
    url = serve(CUT["short of its length"]).url()
    with pytest.raises(CutShortError):
        downloads_with(DOWNLOAD_FAIL_ON_DATALOSS=True).get(url)
    with pytest.raises(CutShortError):
        downloads_with().get(url, meta={"download_fail_on_dataloss": True})


def test_a_response_that_ends_among_its_headers_is_no_empty_page(downloads, serve, spoil):
    with pytest.raises(CutShortError):
        downloads.get(serve(spoil(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nX-A: a")).url())


@pytest.mark.parametrize("name", BROKEN_BODIES)
@pytest.mark.parametrize("status", [302, 403])
def test_a_redirect_or_a_refusal_needs_no_body(downloads_with, serve, spoil, status, name):
    fault = dict(BROKEN_BODIES[name])
    answer = wire(
        fault.pop("body"), b"Location: /a", fault.pop("header", b""), status=b"HTTP/1.1 %d X" % status, **fault
    )
    response = downloads_with(DOWNLOAD_FAIL_ON_DATALOSS=True).get(serve(spoil(answer)).url())
    assert (response.status, response.headers["Location"]) == (status, b"/a")
    assert response.meta[TRANSFER].cut_short is None


@pytest.mark.parametrize(
    "answer",
    [wire(b"", b"Location: /a", status=b"HTTP/1.1 302 Found", length=200), wire(PACKED, GZIP, length=len(PAGE))],
    ids=["redirect", "length before packing"],
)
def test_bytes_that_will_never_come_are_not_awaited_until_the_timeout(downloads, serve, monkeypatch, answer):
    monkeypatch.setattr("crawlproj.download.handlers.incoming.NEEDLESS_BODY_SECONDS", 0.05)
    request = downloads.request(serve([answer, KEEP_OPEN]).url(), meta={"download_timeout": 60})
    response = downloads.runner.run(asyncio.wait_for(downloads.handler.download_request(request), 10))
    assert response.status == int(answer.split()[1])


def test_the_lenient_reader_costs_a_site_one_more_request_in_all(downloads, serve):
    server = serve(wire(PAGE, NO_COLON, b"X-After: yes"))
    with pytest.raises(ResendError):
        downloads.once(server.url())
    assert len(server.requests) == 1
    assert [downloads.once(server.url(path)).headers["X-After"] for path in ("/", "/a")] == [b"yes"] * 2
    assert len(server.requests) == 3


def test_a_post_is_not_sent_again_for_its_responses_faults(downloads, serve):
    server = serve(wire(PAGE, NO_COLON))
    with pytest.raises(FetchError, match="not valid HTTP"):
        downloads.get(server.url(), method="POST", body=b"a=1")
    assert len(server.requests) == 1


def test_a_response_with_no_head_at_all_is_a_page_on_the_usual_port(downloads, serve):
    response = downloads.get("http://www.uni.test/", meta={"proxy": serve(PAGE).url("", "127.0.0.1")})
    assert (response.status, response.protocol, response.body) == (200, "HTTP/0.9", PAGE)
    assert response.meta[TRANSFER].mime == "text/html"
