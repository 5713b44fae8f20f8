import itertools

import pytest

from crawlproj.items import Kind
from crawlproj.parsing import pdfs
from crawlproj.parsing.html import Document
from crawlproj.parsing.maintext import main_text
from crawlproj.parsing.mime import FEED_TYPES, PDF, needs_more, sniffed_type
from crawlproj.parsing.pages import PageReader
from tests.support.pdfs import pdf

SITE = "http://uni.test"
RSS = "<rss><channel><link>/</link>{}</channel></rss>"
ATOM = "<feed xmlns='http://www.w3.org/2005/Atom' xml:base='/blog/'><link href='/'/>{}</feed>"
RDF = "<r:RDF xmlns:r='http://www.w3.org/1999/02/22-rdf-syntax-ns#' xmlns='http://purl.org/rss/1.0/'>{}</r:RDF>"


def read(body, mime):
    reader = PageReader(further_types=FEED_TYPES | {PDF})
    return reader.read(f"{SITE}/file", 200, {b"content-type": [mime.encode()]}, body)


@pytest.mark.parametrize("mime", ["application/rss+xml", "text/xml", "text/html", "text/plain", ""])
@pytest.mark.parametrize(
    ("feed", "paths"),
    [
        (RSS.format("<item><guid>http://uni.test/id</guid><link>/a?x=1&y=2</link></item>"), ["/a?x=1&y=2"]),
        (RSS.format("<item><link>/a</link></item><item><guid>http://uni.test/b</guid></item>"), ["/a", "/b"]),
        (RSS.format("<item><guid isPermaLink='false'>http://uni.test/id</guid></item>"), []),
        (ATOM.format("<entry xml:base='2019/'><link href='a'/><link rel='edit' href='e'/></entry>"), ["/blog/2019/a"]),
        (RDF.format("<item><link>/a</link></item>"), ["/a"]),
    ],
)
def test_a_feed_leads_to_its_entries_whatever_type_it_is_served_as(feed, paths, mime):
    page, document = read(f"\n<?xml version='1.0'?>{feed}".encode(), mime)
    assert (page.role, page.error, document) == ("feed", None, None)
    assert [(link.target, link.tag) for link in page.links] == [(SITE + path, "entry") for path in paths]


@pytest.mark.parametrize("mime", ["text/xml", "text/plain", "application/octet-stream", "application/rdf+xml"])
def test_other_files_keep_their_types_after_a_few_bytes(mime):
    start = b"<feedback>About rss</feedback>".ljust(512)
    assert not needs_more(mime, start)
    assert sniffed_type(mime, start) == mime


@pytest.mark.parametrize("mime", ["application/pdf", "application/x-pdf", "application/octet-stream", "text/html"])
def test_a_pdf_has_a_title_a_text_and_links_with_anchors(mime):
    lines = "The open day is in <March> & April.", "How to apply", "See http://partner.test/fees for more."
    page, document = read(pdf(*lines, links={1: "/apply", 9: "mailto:a@uni.test", 10: "/map"}, title="Guide"), mime)
    assert (page.mime, page.title, page.language, page.error) == (PDF, "Guide", "en-GB", None)
    anchors = {
        f"{SITE}/apply": "How to apply",
        f"{SITE}/map": "",
        "http://partner.test/fees": "http://partner.test/fees",
    }
    assert {link.target: link.anchor for link in page.links} == anchors
    assert main_text(document) == " ".join(lines)


def test_a_url_that_is_broken_over_two_lines_counts_once():
    whole = "http://partner.test/fees/2019"
    page, _ = read(pdf("http://partner.test/fe", "es/2019", links={0: whole, 1: whole}), PDF)
    assert [link.target for link in page.links] == [whole]


def test_a_damaged_pdf_says_so():
    page, document = read(b"%PDF-1.4\nand nothing else", PDF)
    assert (page.error, page.mime, document) == ("the PDF is damaged", PDF, None)


def test_a_pdf_that_takes_too_long_gives_its_first_pages(monkeypatch):
    monkeypatch.setattr(pdfs.time, "process_time", itertools.count(step=pdfs.MOST_SECONDS / 2).__next__)
    page, _ = read(pdf("Apply", links={0: "/apply"}, pages=5), PDF)
    assert (page.error, len(page.links)) == ("only 2 of the PDF's 5 pages could be read", 1)


def test_media_come_from_plugins_previews_and_backgrounds():
    markup = """<meta property=og:image content=/preview><meta property=og:image:width content=600>
        <meta property=og:video content=/player><meta property=og:audio content=/talk.mp3>
        <body background=/paper.gif><embed src="/tune.mid?loop=1"><embed src=/player><embed src=/game.swf>
        <object data=/chart type=image/svg+xml></object><object data=/paper.pdf type=application/pdf></object>
        <object><param name=SRC value=/film.mov><param name=loop value=/no.mov></object>
        <p style="cursor: url(/no.png); BACKGROUND: red url( '/a (1).png' ), url(/b;c.png)">
        <p style='background-image:url("/d.png"); mask: url(/no.png)'><p style="background: url(data:image/gif,x)">"""
    links = Document(f"{SITE}/", markup.encode()).links(embedded=True).values()
    images = dict.fromkeys(("/preview", "/paper.gif", "/a%20(1).png", "/b;c.png", "/d.png"), "img")
    others = {"/talk.mp3": "audio", "/tune.mid?loop=1": "embed", "/chart": "object", "/film.mov": "object"}
    assert {link.target.removeprefix(SITE): link.tag for link in links} == images | others
    assert {link.kind for link in links} == {Kind.EMBEDDED}
