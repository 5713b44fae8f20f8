import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproj.parsing import sitemaps
from crawlproj.parsing.sitemaps import Sitemap, read_sitemap
from tests.support.web import Answer, html, moved, plain

TWO = ["http://a.test/1?x=1&y=2", "http://a.test/%C3%A9"]
XML = """\n<?xml version="1.0" encoding="{}"?><urlset xmlns="urn:wrong" xmlns:i="urn:i">
    <url><loc> http://a.test/1?x=1&y=2 </loc><i:image><i:loc>http://a.test/no.png</i:loc></i:image></url>
    <url><loc><![CDATA[http://a.test/é]]></loc></url><url><loc>mailto:x</loc></url></urlset>"""


def urlset(*urls, tags=("urlset", "url")):
    entries = "".join(f"<{tags[1]}><loc>{url}</loc></{tags[1]}>" for url in urls)
    return Answer(f"<{tags[0]}>{entries}</{tags[0]}>", mime="application/xml")


@pytest.mark.parametrize(
    "body",
    [
        XML.format("utf-8").encode(),
        XML.format("utf-16").encode("utf-16"),
        XML.format("iso-8859-1").strip().encode("latin-1"),
        XML.format("utf-8").encode().removesuffix(b"</url></urlset>"),
        gzip.compress(XML.format("utf-8").encode()),
        "\ufeffhttp://a.test/1?x=1&y=2\r\n\r\nnonsense\r\n http://a.test/é".encode(),
        "<rss><channel><link>/no</link><item><link>/1?x=1&amp;y=2</link></item><item><link>/é</link></item>".encode(),
        """<feed><link href="/no"/><entry><link href="/1?x=1&amp;y=2"/><link rel="edit" href="/no"/></entry>
            <entry><link rel="alternate" href="/é"/></entry></feed>""".encode(),
    ],
    ids=range(8),
)
def test_each_form_of_sitemap_gives_its_pages(body):
    sitemap = read_sitemap("http://a.test/map", body)
    assert (sitemap.pages, sitemap.sitemaps) == (TWO, [])


THREE = [f"http://a.test/{n}?x=1&y=2" for n in range(3)]
LISTED, LINES = urlset(*THREE).body.encode(), "\n".join(THREE).encode()
WARNING = b"<br />\n<b>Warning</b>: Undefined $x in <b>/www/map.php</b> on line <b>3</b><br />\n"


@pytest.mark.parametrize("body", [b'<?xml version="1.0"?>\n' + LISTED, LINES], ids=["xml", "text"])
@pytest.mark.parametrize(
    "served",
    [
        lambda body: gzip.compress(body) + b"\n",
        lambda body: gzip.compress(body) + b"<!-- cached -->",
        lambda body: gzip.compress(body[:40]) + gzip.compress(body[40:]),
        lambda body: WARNING + gzip.compress(body),
        lambda body: WARNING + body,
        lambda body: b"Notice: x is not set\n" + body,
        lambda body: b"<!-- <urlset> -->\n" + body + b"\n<p>Made in 0.1 s",
    ],
    ids=range(7),
)
def test_junk_round_a_sitemap_costs_nothing(served, body):
    assert read_sitemap("http://a.test/", served(body)) == Sitemap(THREE)


@pytest.mark.parametrize("body", [LISTED, gzip.compress(LISTED, 0), gzip.compress(LINES, 0)], ids=range(3))
def test_a_sitemap_cut_anywhere_gives_its_whole_urls_and_an_error(body):
    found = [read_sitemap("http://a.test/", body[:end]) for end in range(len(body) - 1)]
    assert all(sitemap.error and sitemap.pages == THREE[: len(sitemap.pages)] for sitemap in found)
    assert {len(sitemap.pages) for sitemap in found} >= {0, 1, 2}


@pytest.mark.parametrize(
    ("body", "pages", "error"),
    [
        (b"", [], "it is empty"),
        (b"Forbidden", [], "it is not a sitemap"),
        (b"<!DOCTYPE html><p>Not found. Try\nhttp://a.test/", [], "it is a web page, not a sitemap"),
        (LISTED.replace(b"</url>", b"</url>" + WARNING + b"<hr>\x0b", 1), THREE, "its XML is faulty"),
        (urlset("mailto:x", *THREE).body.encode(), THREE, "no http or https URL is in 1 of its entries"),
        (gzip.compress(LISTED)[:-8] + bytes(8), THREE, "it is damaged"),
        (b"<urlset/>", [], None),
        (LISTED + LISTED, THREE * 2, None),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_is_an_error(body, pages, error):
    sitemap = read_sitemap("http://a.test/", body)
    assert (sitemap.pages, sitemap.error and sitemap.error[: len(error)]) == (pages, error)


def test_limits_and_damage_are_reported(monkeypatch):
    assert "larger than 50 MiB" in read_sitemap("http://a.test/", gzip.compress(b" " * 2**20) * 60).error
    assert "cut short" in read_sitemap("http://a.test/", gzip.compress(b"<urlset>" * 99)[:-12]).error
    monkeypatch.setattr(sitemaps, "ENTRY_LIMIT", 1)
    sitemap = read_sitemap("http://a.test/", "\n".join(TWO).encode())
    assert (sitemap.pages, sitemap.error) == (TWO[:1], "only its first 1 entries were read")


def test_entities_are_not_expanded(tmp_path):
    (tmp_path / "secret").write_text("secret")
    body = f'<!DOCTYPE u [<!ENTITY e SYSTEM "file://{tmp_path}/secret">]><urlset><url><loc>/&e;</loc></url></urlset>'
    assert "secret" not in str(read_sitemap("http://a.test/", body.encode()).pages)


@given(st.lists(st.sampled_from([b"<url>", b"<loc>", b"</loc>", b"/x", b"\x1f\x8b", b"&"]) | st.binary(max_size=3)))
def test_any_bytes_give_only_web_urls(pieces):
    assert all(url.startswith("http") for url in read_sitemap("http://a.test/", b"".join(pieces)).pages)


def test_pages_that_only_a_sitemap_reveals_are_orphans(product, web):
    stranger = web.site("other.test", {"*": html()})
    cdn = web.site("cdn.test")
    site = web.site(routes={"/": html("/linked", "/index.xml"), "/orphan": html("/child"), "*": html()})
    listed = urlset(*map(site.url, ("/linked", "/orphan", "/private", "/a.pdf")), stranger.url())
    cdn.routes["/map.xml.gz"] = Answer(gzip.compress(listed.body.encode()), mime="application/gzip")
    site.routes |= {
        "/robots.txt": plain("Sitemap: /index.xml\nSitemap: /missing\nUser-agent: *\nDisallow: /private"),
        "/index.xml": urlset("/index.xml", "/moved", stranger.url("/map"), tags=("sitemapindex", "sitemap")),
        "/moved": moved(cdn.url("/map.xml.gz")),
        "/missing": Answer(status=404),
    }
    product.crawl(site.url())
    pages = {url.removeprefix(site.origin): (page.depth, page.orphan) for url, page in product.pages().items()}
    assert pages == {"/": (0, False), "/linked": (1, False), "/orphan": (None, True), "/child": (None, True)}
    assert len(site.paths) == len(set(site.paths))
    assert stranger.log == []
    explanation = product.run("explain", "test", site.url("/child")).out
    assert "An orphan" in explanation
    assert f"{cdn.url('/map.xml.gz')}  (sitemap)" in explanation
    assert "as a sitemap: HTTP 404" in product.run("explain", "test", site.url("/missing")).out

    site.routes["/linked"] = html("/orphan")
    product.crawl(site.url(), REVISIT_DAYS=0)
    assert (product.pages()[site.url("/child")].depth, product.pages()[site.url("/child")].orphan) == (3, False)
    assert cdn.paths == ["/map.xml.gz"] * 2


def test_breadth_first_reads_no_sitemap(product, web):
    site = web.site(routes={"/robots.txt": plain("Sitemap: /map"), "*": html()})
    product.crawl(site.url(), "breadth_first")
    assert site.paths == ["/"]
