"""The WARC files that a crawl writes, replayed by pywb. `.ci/run` shows how to install it in `.pywb`."""

import gzip
import socket
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.support.archives import FEBRUARY, http, page, warc
from tests.support.product import wait_until
from tests.support.web import Answer, html, moved

PYWB = Path(__file__).parents[2] / ".pywb" / "bin"
JUDGE = """class Judge:
    def process_item(self, page):
        page.verdict = "too_hard" if page.url.endswith("hard") and page.status == 200 else None
        return page
"""


@pytest.fixture
def refreshed(product, web):
    """A site that was crawled into the folder `warcs`, and twice found unchanged."""
    answers = {
        "/": html("packed", "old", "data", "hard", "missing", "empty", text="Home"),
        "/packed": Answer(gzip.compress(b"<p>Packed"), headers={"Content-Encoding": "gzip"}),
        "/data": Answer("{}" * 20_000, mime="application/json"),
        "/hard": html("/"),
        "/empty": Answer(),
    }
    for answer in answers.values():
        answer.headers["ETag"] = '"1"'
    routes = dict.fromkeys(answers, lambda a: Answer(status=304) if a.headers["If-None-Match"] else answers[a.path])
    site = web.site(routes=routes | {"/old": moved("/packed")})
    (product.folder / "judging.py").write_text(JUDGE)
    for _ in range(3):
        product.crawl(site.url(), WARC_STORE="warcs", REVISIT_DAYS=0, ITEM_PIPELINES='{"judging.Judge": 100}')
    assert [asked.status for asked in site.log].count(304) == 2 * len(answers)
    return site


@contextmanager
def pywb(folder):
    """Serve the WARC files under the folder, and yield a function that replays a URL's capture nearest a year."""
    for arguments in (["init", "crawl"], ["add", "crawl", *(folder / "warcs").iterdir()]):
        subprocess.run([PYWB / "wb-manager", *arguments], cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_up():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def replay(url, year):
        with closing(HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
            connection.request("GET", f"/crawl/{year}id_/{url}")
            response = connection.getresponse()
            return response.status, response.read()

    with subprocess.Popen([PYWB / "wayback", "-b", "127.0.0.1", "-p", str(port)], cwd=folder) as server:
        try:
            wait_until(is_up)
            yield replay
        finally:
            server.kill()


@pytest.mark.skipif(not PYWB.exists(), reason="pywb is not installed in .pywb")
def test_pywb_replays_the_first_capture_and_the_last(product, refreshed):
    with pywb(product.folder) as replay:
        for year in (2000, 2999):
            found = {path: replay(refreshed.url(path), year) for path in ("/packed", "/data", "/empty", "/missing")}
            assert found == {
                "/packed": (200, b"<p>Packed"),
                "/data": (200, b""),
                "/empty": (200, b""),
                "/missing": (404, b""),
            }
            assert b"Home" in replay(refreshed.url(), year)[1]
            assert [replay(refreshed.url(path), year)[0] for path in ("/old", "/hard")] == [302, 404]


def test_a_revisit_record_names_its_original_and_all_is_ingested_as_crawled(product, refreshed):
    records = []
    for path in (product.folder / "warcs").iterdir():
        with path.open("rb") as file:
            records += [record.rec_headers for record in ArchiveIterator(file)]
    originals = {fields["WARC-Record-ID"]: fields for fields in records if fields["WARC-Type"] == "response"}
    revisits = [fields for fields in records if fields["WARC-Type"] == "revisit"]
    assert len(revisits) == 8
    for fields in revisits:
        original = originals[fields["WARC-Refers-To"]]
        assert fields["WARC-Refers-To-Date"] == original["WARC-Date"]
        assert fields["WARC-Refers-To-Target-URI"] == original["WARC-Target-URI"] == fields["WARC-Target-URI"]
    assert not any(fields["WARC-Identified-Payload-Type"] for fields in records)

    product.run("ingest", "again", "warcs")
    crawled, ingested = (
        {url: (p.status, p.mime, p.size, p.error, p.visits, p.changes) for url, p in product.pages(name).items()}
        for name in ("test", "again")
    )
    assert ingested == crawled


def test_a_page_that_was_cut_short_is_marked_and_replaces_no_whole_copy(product, web):
    site = web.site(routes={"/": html("/a", "/b"), "*": html()})
    product.crawl(site.url(), WARC_STORE="warcs")
    site.routes["/"] = Answer(iter([b'<a href="/a">a</a>']), headers={"Content-Length": 900})
    product.crawl(site.url(), WARC_STORE="warcs", REVISIT_DAYS=0, RETRY_TIMES=0)
    product.run("ingest", "again", "warcs")
    assert product.pages("again")[site.url()].error == "the archive holds only the start of it"
    assert set(product.links("again")) == {(site.url(), site.url(path)) for path in ("/a", "/b")}


def test_records_as_the_first_release_wrote_them_are_ingested(product):
    home, data = "http://a.test/", "http://a.test/data"
    profile = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
    unread = {"WARC_Truncated": "unspecified", "WARC_Identified_Payload_Type": "application/pdf"}
    records = [page(home, "data"), warc(data, http(Content_Length=900), **unread)]
    records.append(warc(home, http(status=304, X_Robots_Tag="nosnippet"), FEBRUARY, "revisit", WARC_Profile=profile))
    (product.folder / "old.warc").write_bytes(b"".join(records))
    product.run("ingest", "test", "old.warc")
    pages = product.pages()
    assert (pages[home].status, pages[home].visits, pages[home].robots) == (200, 2, "nosnippet")
    assert (pages[data].mime, pages[data].size, set(product.links())) == ("application/pdf", 900, {(home, data)})
