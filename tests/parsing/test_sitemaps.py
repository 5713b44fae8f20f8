import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproj.parsing import sitemaps
from crawlproj.parsing.sitemaps import read_sitemap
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


def test_limits_and_damage_are_reported(monkeypatch):
    assert "larger than 50 MiB" in read_sitemap("http://a.test/", gzip.compress(b" " * 2**20) * 60).error
    assert "damaged" in read_sitemap("http://a.test/", gzip.compress(b"<urlset>" * 99)[:-12]).error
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
