"""How much of a body the handler reads, where it puts it, and what a Scrapy user sees of that."""

import gzip
import itertools
import time
import tracemalloc
from compression import zstd

import brotli
import pytest
from scrapy import signals
from scrapy.exceptions import DownloadTimeoutError, StopDownload
from scrapy.http import HtmlResponse, JsonResponse, Response, TextResponse, XmlResponse

from crawlproj.download.errors import CutShortError, FetchError
from crawlproj.download.files import Draft, FileStore
from crawlproj.download.meta import TRANSFER, BodyPolicy, Transfer
from tests.support.raw import KEEP_OPEN, wire

pytestmark = pytest.mark.usefixtures("any_reader")

GZIP = b"Content-Encoding: gzip"
ONLY_HTML = BodyPolicy(only_html=True)
EMPTY_BLOCK = b"\0\0\0\xff\xff"
XHTML = b'<?xml version="1.0"?><!--' + b" " * 900 + b'--><html xmlns="http://www.w3.org/1999/xhtml"></html>'


def endless(start, piece):
    return lambda _: itertools.chain([start], itertools.repeat(piece))


def pausing(*pieces, seconds=0.05):
    def answer(_):
        for piece in pieces:
            yield piece
            time.sleep(seconds)

    return answer


TOO_LARGE = {
    "stated": lambda: [wire(b"", length=10**9, mime=b"text/plain"), KEEP_OPEN],
    "endless": lambda: endless(wire(b"", length=None), b"<p>more" * 999),
    "gzip": lambda: wire(gzip.compress(bytes(2**26), 1), GZIP),
    "brotli": lambda: wire(brotli.compress(bytes(2**26), quality=4), b"Content-Encoding: br"),
    "zstd": lambda: wire(zstd.compress(bytes(2**26)), b"Content-Encoding: zstd"),
    "stacked": lambda: wire(gzip.compress(zstd.compress(bytes(2**26))), b"Content-Encoding: zstd, gzip"),
    "endless and empty": lambda: endless(wire(gzip.compress(b"")[:10], GZIP, length=None), EMPTY_BLOCK * 999),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_body_past_the_limit_is_refused_without_being_held(downloads_with, serve, name):
    downloads, server = downloads_with(DOWNLOAD_MAXSIZE=100_000), serve(TOO_LARGE[name]())
    tracemalloc.start()
    try:
        with pytest.raises(FetchError, match=r"^it is larger than the limit of 100,000 bytes$") as caught:
            downloads.once(server.url())
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()
    assert caught.value.permanent
    assert downloads.last.meta[TRANSFER].status == 200


def test_an_inner_layer_that_holds_nothing_is_held_to_the_limit_too(downloads_with, serve):
    hollow = gzip.compress(gzip.compress(b"")[:10] + EMPTY_BLOCK * 10**6)
    with pytest.raises(FetchError, match="not be unpacked"):
        downloads_with(DOWNLOAD_MAXSIZE=100_000).once(serve(wire(hollow, GZIP, GZIP)).url())


def test_endless_bytes_after_a_packed_page_do_not_cost_the_page(downloads_with, serve):
    server = serve(endless(wire(gzip.compress(b"<p>Hello"), GZIP, length=None), b" " * 9999))
    response = downloads_with(DOWNLOAD_MAXSIZE=100_000).once(server.url())
    assert (response.body, response.flags) == (b"<p>Hello", [])


def test_the_request_may_set_its_own_limit_or_ask_for_the_start(downloads_with, serve):
    downloads, url = downloads_with(DOWNLOAD_MAXSIZE=1000), serve(wire(b"a" * 10**6)).url()
    assert len(downloads.once(url, meta={"download_maxsize": 0}).body) == 10**6
    start = downloads.once(url, policy=BodyPolicy(truncate=True))
    assert 1000 < len(start.body) < 10**6
    assert start.flags == []


def test_a_large_body_is_warned_of(downloads_with, serve, caplog):
    downloads, url = downloads_with(DOWNLOAD_WARNSIZE=100), serve(wire(b"a" * 200)).url()
    downloads.once(url, meta={"download_warnsize": 300})
    assert caplog.messages == []
    downloads.once(url)
    assert caplog.messages == [f"{url} is larger than the warning size of 100 bytes."]


def test_compression_settings_are_obeyed(downloads_with, serve):
    twice = gzip.compress(gzip.compress(b"<p>Hello"))
    url = serve(wire(twice, GZIP, GZIP)).url()
    with pytest.raises(FetchError, match="COMPRESSION_MAX_ENCODINGS=1"):
        downloads_with(COMPRESSION_MAX_ENCODINGS=1).once(url)
    assert downloads_with(COMPRESSION_ENABLED=False).once(url).body == twice
    assert downloads_with(COMPRESSION_ENABLED=False).once(url, policy=ONLY_HTML).body == b"<p>Hello"


@pytest.mark.parametrize(
    ("answer", "transfer"),
    [
        ([wire(b"%PDF-", length=10**9, mime=b"application/pdf"), KEEP_OPEN], Transfer(200, "application/pdf", 10**9)),
        (endless(wire(b"", length=None, mime=b"video/mp4"), bytes(999)), Transfer(200, "video/mp4")),
        (wire(b"%PDF-1.4" + bytes(99_992)), Transfer(200, "application/pdf", 100_000)),
        (wire(b"%PDF-1.4", mime=None), Transfer(200, "application/pdf", 8)),
        (wire(b"<doc></doc>", mime=b"text/xml"), Transfer(200, "text/xml", 11)),
        (wire(b"a", length=9, mime=b"text/css"), Transfer(200, "text/css", 9)),
    ],
)
def test_a_body_that_is_not_html_is_left_unread_if_only_html_is_wanted(downloads, serve, answer, transfer):
    response = downloads.once(serve(answer).url(), policy=ONLY_HTML)
    assert (response.body, response.flags, response.meta[TRANSFER]) == (b"", [], transfer)


@pytest.mark.parametrize(("body", "mime"), [(b"<!doctype html><p>Hello", None), (XHTML, b"application/xml")])
def test_html_is_known_by_its_start_however_that_arrives(downloads, serve, body, mime):
    whole = wire(body, mime=mime)
    response = downloads.once(serve(pausing(whole[:-20], whole[-20:])).url(), policy=ONLY_HTML)
    assert (type(response), response.body) == (HtmlResponse, body)
    assert response.meta[TRANSFER].size == len(body)


def test_a_file_is_collected_only_if_it_is_whole(downloads, serve, tmp_path):
    store, image = FileStore(tmp_path, 10**6), bytes(range(256)) * 999
    policy = BodyPolicy(only_html=True, collect=lambda mime, _: Draft(store, mime))
    for cut in (wire(image[:-1], length=len(image)), wire(gzip.compress(image)[:-99], GZIP)):
        with pytest.raises(CutShortError):
            downloads.once(serve(cut.replace(b"text/html", b"image/png")).url(), policy=policy)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
    response = downloads.once(serve(wire(gzip.compress(image), GZIP, mime=b"image/png")).url(), policy=policy)
    assert (tmp_path / response.meta[TRANSFER].file).read_bytes() == image


def test_a_body_goes_to_the_file_that_the_request_names(downloads, serve, tmp_path):
    response = downloads.once(serve(wire(b"<p>Hello")).url(), meta={"body_file": tmp_path / "body"})
    assert response.body_file.read_bytes() == b"<p>Hello"


def test_a_silent_server_times_out_and_a_slow_page_is_cut_short(downloads, serve):
    with pytest.raises(DownloadTimeoutError, match=r"^timed out after 0\.3 seconds$"):
        downloads.once(serve([KEEP_OPEN]).url(), meta={"download_timeout": 0.3})
    response = downloads.once(serve([wire(b"<p>Hel", length=99), KEEP_OPEN]).url(), meta={"download_timeout": 0.5})
    assert (response.body, response.meta[TRANSFER].cut_short) == (b"<p>Hel", "timed out after 0.5 seconds")


def test_under_a_generous_timeout_only_silence_ends_a_download(downloads_with, serve, monkeypatch):
    monkeypatch.setattr("crawlproj.download.handlers.deadline.STALL_SECONDS", 0.6)
    downloads = downloads_with(DOWNLOAD_TIMEOUT=900)
    assert downloads.once(serve(pausing(wire(b"", length=16), *[b"a"] * 16)).url()).flags == []
    with pytest.raises(FetchError, match=r"0\.6 seconds of silence"):
        downloads.once(serve([KEEP_OPEN]).url())


@pytest.mark.parametrize(
    ("mime", "kind"),
    [
        (b"text/html", HtmlResponse),
        (b"application/json", JsonResponse),
        (b"text/xml", XmlResponse),
        (b"text/plain", TextResponse),
        (b"image/png", Response),
    ],
)
def test_a_response_has_scrapys_class_and_details(downloads, serve, mime, kind):
    response = downloads.once(serve(wire(b"\1" if kind is Response else b"{}", mime=mime)).url())
    assert (type(response), response.protocol, str(response.ip_address)) == (kind, "HTTP/1.1", "127.0.0.1")
    assert response.meta["download_latency"] >= 0


def test_signals_tell_of_headers_and_bytes_and_may_stop_the_download(downloads, serve):
    url, heard, stops = serve(pausing(wire(b"<p>one", length=12), b"<p>two", seconds=0.2)).url(), [], {}

    def on_headers(headers, body_length, request):
        heard.append((headers["Content-Type"], body_length, request.url))
        if "headers" in stops:
            raise stops["headers"]

    def on_bytes(data):
        heard.append(data)
        if "bytes" in stops:
            raise stops["bytes"]

    downloads.crawler.signals.connect(on_headers, signals.headers_received)
    downloads.crawler.signals.connect(on_bytes, signals.bytes_received)
    downloads.once(url)
    assert (heard[0], b"".join(heard[1:])) == ((b"text/html", 12, url), b"<p>one<p>two")
    stops["bytes"] = StopDownload(fail=False)
    stopped = downloads.once(url)
    assert (stopped.body, stopped.flags) == (heard[-1], ["download_stopped"])
    stops["headers"] = StopDownload()
    with pytest.raises(StopDownload) as caught:
        downloads.once(url)
    assert (caught.value.response.status, caught.value.response.body) == (200, b"")
