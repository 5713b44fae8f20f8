"""Bytes to pages and links."""

import codecs
import re

import can_ada
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproj.parsing.directives import obey_directives, read_directives
from crawlproj.parsing.domains import own_domain, registered_domain, within
from crawlproj.parsing.mime import LONGEST_PROLOG, needs_more, sniffed_type
from crawlproj.parsing.nesting import too_deep
from crawlproj.parsing.pages import PageReader
from crawlproj.parsing.urls import Base, extension_of, host_of, normalise
from crawlproj.store.crawling.changes import as_json
from crawlproj.store.crawling.pages import page_row

URL = "http://a.test/dir/page?x=1"
AFTER = "unavailable_after:"


def read(body, content_type="text/html", status=200, embedded=False, **headers):
    headers = {name.replace("_", "-").encode(): [value] for name, value in headers.items()}
    if content_type is not None:
        headers[b"content-type"] = [content_type.encode()]
    body = body.encode() if isinstance(body, str) else body
    return PageReader(embedded=embedded).read(URL, status, headers, body)[0]


def targets(*args, **kwargs):
    return [link.target.removeprefix("http://a.test") for link in read(*args, **kwargs).links]


@pytest.mark.parametrize(
    ("href", "url"),
    [
        (" HTTP://A.TEST:80/x/../y#z\n", "http://a.test/y"),
        ("\\\\b.test\\x", "http://b.test/x"),
        ("//bücher.test/é ü", "http://xn--bcher-kva.test/%C3%A9%20%C3%BC"),
        ("http://faß.test", "http://xn--fa-hia.test/"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("http://me:secret@b.test/@x", "http://b.test/@x"),
        ("?y", "http://a.test/dir/page?y"),
        ("", URL),
        ("http:", URL),
        ("a #b", "http://a.test/dir/a%20"),
        ("/a;JSESSIONID=1F?b=1", "http://a.test/a?b=1"),
        ("/(S(lit3py55t21z5v55vlm25s55))/a.aspx", "http://a.test/a.aspx"),
        ("/a?utm_source=x&b&gclid=1&c=", "http://a.test/a?b&c="),
        ("/a?PHPSESSID=1", "http://a.test/a"),
        ("/a?CFID=1&x&CFTOKEN=2", "http://a.test/a?x"),
        (f"/a?sid={'a1' * 16}&cfid=1&utm_zone=33", f"http://a.test/a?sid={'a1' * 16}&cfid=1&utm_zone=33"),
        ("/a?sid=12&session=morning&not_utm_x=1", "http://a.test/a?sid=12&session=morning&not_utm_x=1"),
        *((bad, None) for bad in ("http://[x", "http://", "javascript:go()", "mailto:a@b", "http://a b/", "//:80")),
    ],
)
def test_hrefs_are_resolved_to_one_spelling(href, url):
    assert Base(URL).resolve(href) == url


PIECES = ["http:", "HTTP:", "https:", "/", "\\", ".", "..", "?", "#", " ", "\t", "\0", "a", "é", "%2e", ":", "b.test"]
hrefs = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@given(st.lists(hrefs, min_size=30, max_size=30))
def test_the_cache_by_folder_agrees_with_resolving_each_href_in_full(some):
    for base in ("http://a.test/d/one?q=/1", "http://a.test/d/two"):
        for href in some:
            plain = normalise((can_ada.parse(base) + href).href) if can_ada.can_parse(href, base) else None
            assert Base(base).resolve(href) == plain
            assert plain is None or normalise(plain) == plain


def test_parts_of_a_url():
    assert [host_of(url) for url in ("http://a.test.:81/", "https://[::1]:8/x")] == ["a.test", "::1"]
    urls = ("http://a.com/", "http://a.test/x.PDF?y=1.html", "http://a.test/v1.zip/x", "http://a.test/?f=x.pdf")
    assert list(map(extension_of, urls)) == ["", "pdf", "", ""]


def test_domains_match_on_whole_labels_and_never_shrink_to_a_public_suffix():
    hosts = ("uni.test", "a.b.uni.test", "notuni.test", "uni.test.other.test")
    assert [within(host, {"uni.test"}) for host in hosts] == [True, True, False, False]
    hosts = ("www.ox.ac.uk", "www.gov.uk", "www.github.io", "www.test", "cs.mit.edu")
    assert list(map(own_domain, hosts)) == ["ox.ac.uk", "www.gov.uk", "www.github.io", "www.test", "cs.mit.edu"]
    assert list(map(registered_domain, ("a.b.ox.ac.uk", "co.uk", "10.0.0.1"))) == ["ox.ac.uk", None, "10.0.0.1"]


def test_links_come_from_each_tag_with_their_anchor_text():
    page = read("""<link rel=next href=/1 title=Next><link src=/2><link rel="Shortcut Icon" href=/3>
        <a href=/4> two\n <b>words</b><script>no</script></a><a href=/5><img alt="An owl"></a><a href=/6 title=Six></a>
        <map><area href=/7 alt=Seven></map><iframe src=/8 title=Eight></iframe><img src=/9><a name=x>no link</a>""")
    assert {link.target[-1]: (link.tag, link.anchor, link.asset) for link in page.links} == {
        "1": ("link", "Next", False),
        "2": ("link", "", False),
        "3": ("link", "", True),
        "4": ("a", "two words", False),
        "5": ("a", "An owl", False),
        "6": ("a", "Six", False),
        "7": ("area", "Seven", False),
        "8": ("iframe", "Eight", False),
    }
    assert targets("<frameset><frame src=/f></frameset>") == ["/f"]


def test_links_to_one_target_merge_and_links_to_the_page_itself_vanish():
    page = read("""<link rel=preload href=/a><a href=/a rel=nofollow></a><a href="/a#x">first</a><a href=/a>second</a>
        <a href=/b rel="ugc,NOFOLLOW">b</a><a href="#top">top</a><a href="?x=1">self</a>""")
    assert [(k.target[-1], k.anchor, k.nofollow, k.asset) for k in page.links] == [
        *(("a", "first", False, False), ("b", "b", True, False))
    ]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("<a href=k></a><base target=_top><base href=../docs/><base href=/no/>", ["/docs/k"]),
        ("<base href='http://[bad'><a href=k></a>", ["/dir/k"]),
        ("<base href='javascript:x'><a href=k></a>", ["/dir/k"]),
        ("<base href='ftp://b.test/'><a href=k></a><a href=http://a.test/j></a>", ["/j"]),
        ("<a href='/q?a=1&copy=2&amp;b=&#51;'></a>", ["/q?a=1&copy=2&b=3"]),
        ("<!-- <a href=/c> --><script>'<a href=/s>'</script><textarea><a href=/t></textarea><a href=/ok>", ["/ok"]),
        ("<template><a href=/t></a></template><noscript><a href=/n></a></noscript>", ["/n"]),
        ("<table><a href=/1>x<tr><td><a href=/2>y</table></html><a href=/3>", ["/1", "/2", "/3"]),
        ("<meta http-equiv=REFRESH content=\"5 ; Url = 'k' \">", ["/dir/k"]),
        ("<meta http-equiv=refresh content='0,/k'>", ["/k"]),
        ("<meta http-equiv=refresh content=30>", []),
        ("<a href=''></a><svg><a xlink:href=/1 /><a href=/2 xlink:href=/no /><use href=/no /></svg>", ["/1", "/2"]),
        ("<a xlink:href=/no>not in a drawing</a>", []),
        ("<a href=/cdn-cgi/l/email-protection#a1c0>x</a><area href=//b.test/cdn-cgi/l/email-protection>", []),
        (f"<a href=/{'x' * 20_000}></a><a href=/ok></a>", ["/ok"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_markup_is_read_as_a_browser_reads_it(body, wanted):
    assert targets(body) == wanted


def test_a_self_closed_script_does_not_swallow_an_xhtml_page():
    assert targets('<html><script src="x"/><a href="/ok">x</a></html>', "application/xhtml+xml") == ["/ok"]


XHTML = '<html xmlns="http://www.w3.org/1999/xhtml"><script src="x"/><body><a href="/é">x</a></body></html>'
DOCTYPE = '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.1//EN" "xhtml11.dtd">'


@pytest.mark.parametrize("content_type", ["application/xml", "text/xml"])
@pytest.mark.parametrize(
    ("body", "is_page"),
    [
        (XHTML.encode(), True),
        (XHTML.encode("utf-16"), True),
        (f'<?xml version="1.0" encoding="iso-8859-1"?><!--{"x" * 3000}-->{DOCTYPE}{XHTML}'.encode("latin-1"), True),
        (f"<feed><entry>{XHTML}</entry>{'<entry/>' * 9000}</feed>".encode(), False),
        (b'<html><a href="/k">a browser shows this as a tree of tags</a></html>', False),
        (bytes(range(256)) * 200, False),
    ],
    ids=range(6),
)
def test_xml_is_a_page_if_its_root_is_xhtml_which_its_first_bytes_tell(body, content_type, is_page):
    mime = "application/xhtml+xml" if is_page else content_type
    assert (read(body, content_type).mime, targets(body, content_type)) == (mime, ["/%C3%A9"] * is_page)
    end = next(end for end in range(0, 10**6, 50) if not needs_more(content_type, body[:end]))
    assert end < LONGEST_PROLOG + 50
    assert sniffed_type(content_type, body[:end]) == mime


@pytest.mark.parametrize(
    ("body", "content_type", "title"),
    [
        ("<title>Привет</title>".encode("koi8-r"), "text/html; charset=KOI8-R", "Привет"),
        (codecs.BOM_UTF8 + "<title>Привет</title>".encode(), "text/html; charset=cp1251", "Привет"),
        ("<title>Привет</title>".encode("utf-16"), "text/html", "Привет"),
        ("<meta charset=sjis><title>大学①</title>".encode("cp932"), "text/html", "大学①"),
        (b"<title>\x93caf\xe9\x94</title>", "text/html; charset=iso-8859-1", "“café”"),
        ("<title>café</title>".encode(), "text/html; charset=nonsense", "café"),
        (b"<title>a\0b</title>", "text/html", "a\ufffdb"),
        (b"<svg><title>An icon</title></svg>", "text/html", None),
        (b"<div><title>Misplaced</title></div>", "text/html", "Misplaced"),
    ],
)
def test_titles_are_decoded_by_the_html_standard(body, content_type, title):
    assert read(body, content_type).title == title


def test_a_query_is_sent_in_the_pages_encoding_and_a_path_in_utf8():
    body = "<a href='/é?q=é&r=&#x4e2d;'>".encode("cp1252")
    assert targets(body, "text/html; charset=latin1") == ["/%C3%A9?q=%E9&r=%26%2320013%3B"]
    body = "<a href='/?q=アソ'>".encode("cp932")
    assert targets(body, "text/html; charset=shift_jis") == ["/?q=%83A%83\\"]


@pytest.mark.parametrize(
    ("body", "content_type", "mime"),
    [
        ("\n<!DOCTYPE html><a href=/k>", None, "text/html"),
        ("<p>Hello <a href=/k>", "", "text/html"),
        ("<html><a href=/k>", "unknown/unknown", "text/html"),
        ("<a href=/k>", "TEXT/HTML ; Charset=utf-8", "text/html"),
        ("<a href=/k>", "text/plain, text/html", "text/html"),
        ("<html><a href=/k>", "text/plain", "text/plain"),
        ("%PDF-1.4 <a href=/k>", "text/html", "application/pdf"),
        ("just words", None, "text/plain"),
        (b"\r\n\r\n", None, "application/octet-stream"),
        (b"\x1aE\xdf\xa3\0\x42\x82", "text/html", "text/html"),
    ],
)
def test_only_what_is_html_is_parsed(body, content_type, mime):
    page = read(body, content_type)
    assert (page.mime, len(page.links)) == (mime, mime == "text/html" and isinstance(body, str))


def test_redirects_and_refresh_headers():
    assert targets("<a href=/no>", status=301, location="/é".encode()) == ["/%C3%A9"]
    assert targets("", status=302, location=b"/caf\xe9 x#y") == ["/caf%E9%20x"]
    assert targets("", status=307, location="//bücher.test".encode()) == ["http://xn--bcher-kva.test/"]
    assert targets("<p>", refresh=b"0;url=/k") == ["/k"]
    assert targets("<a href=/no>", status=404) == []
    assert read("", status=302).error == "it redirects, but not to an http or https URL"


def test_embedded_media_are_links_only_when_asked_for():
    body = """<img src=/a alt=Owl srcset="/b,1.png 2x,/c 3x, /d">
        <picture><source srcset=/e><img src=/f alt=Hen></picture>
        <video src=/g poster=/h title=Film><source src=/i></video><audio src=/j></audio><img src="data:image/gif,x">"""
    assert targets(body) == []
    assert {link.target[14:]: link.anchor for link in read(body, embedded=True).links} == {
        **dict.fromkeys(["a", "b,1.png", "c", "d"], "Owl"),
        "e": "Hen",
        "f": "Hen",
        "g": "Film",
        "h": "Film",
        "i": "Film",
        "j": "",
    }


@pytest.mark.parametrize(
    ("values", "directives"),
    [
        (["NONE"], "none noindex nofollow"),
        (["all", "noarchive,NOFOLLOW"], "all nofollow noarchive"),
        (["index follow archive serve noserve noimageindex noimageclick"], None),
        (["otherbot: noindex, nofollow"], ""),
        (["otherbot: noindex, CrawlProj: nofollow"], "nofollow"),
        (["max-image-preview: none, max-snippet:-1, noarchive"], "noarchive"),
        (["max-snippet:0 noindex nosnippet"], "noindex nosnippet max-snippet:0"),
        (["max-snippet: 80", "otherbot: max-snippet:5", "max-snippet:20, max-snippet:x"], "max-snippet:20"),
        (["unavailable_after: Friday, 25-Jun-10 15:00:00 PST, noindex"], f"noindex {AFTER}2010-06-25T23:00:00Z"),
        (["unavailable_after: 25 Jun 2030 15:00 GMT nofollow"], f"nofollow {AFTER}2030-06-25T15:00:00Z"),
        (["unavailable_after: June 25, 2030, max-snippet:9"], f"max-snippet:9 {AFTER}2030-06-25T00:00:00Z"),
        (["unavailable_after: 2031-01-01", "unavailable_after:2030-06-25T15:00+02:00"], f"{AFTER}2030-06-25T13:00:00Z"),
        (["unavailable_after: 2030-06-25, otherbot: noindex"], f"{AFTER}2030-06-25T00:00:00Z"),
        (["otherbot: unavailable_after: 2030-06-25", "unavailable_after: soon, noarchive"], "noarchive"),
    ],
)
def test_directives_are_read_when_general_or_addressed_to_us(values, directives):
    found = read_directives(values, "crawlproj")
    assert " ".join(found) == (values[0] if directives is None else directives)
    assert read_directives([", ".join(found)], "crawlproj") == found


def test_the_strictest_directive_wins_across_tags_and_headers():
    body = "<meta name=robots content=all><meta name=otherbot content=noindex><title>T</title><a href=/a>a</a>"
    page = read(body, x_robots_tag=b"nofollow")
    obey_directives(page)
    assert (page.title, page.links[0].nofollow, page.links[0].skip.reason) == ("T", True, "nofollow")


@pytest.mark.parametrize(
    ("piece", "deep"),
    [
        *((piece, True) for piece in ("<div>", "<DIV></span>", "<div><!-- </div> -->", "<table><td>", "<b id=1>")),
        *((piece, False) for piece in ("<div></div>", "<p>x<br><li>y", "<tr><td>1<td>2", "<script>'<b>'</script>")),
    ],
)
def test_deep_nesting_is_told_from_a_long_page(piece, deep):
    assert too_deep(piece.encode() * 30_000) is deep
    assert too_deep(piece.encode() * 30_000 + b"</div>" * 30_000) is deep


SOUP = ["<a href=", "<base href=", "<link href=", "<title>", "<meta name=robots content=", "'", ">", "</a>", "<svg>"]
SOUP += ["<meta http-equiv=refresh content='0;", "<img srcset=", "&#0;", "&#xD800;", "\n", "<frameset>", *PIECES]


@given(
    st.lists(st.sampled_from([piece.encode() for piece in SOUP]) | st.binary(max_size=4), max_size=40), st.booleans()
)
def test_any_bytes_give_a_page_that_can_be_stored(pieces, latin):
    page = read(b"<html>" + b"".join(pieces), "text/html; charset=latin1" if latin else "text/html", embedded=True)
    assert all(normalise(link.target) == link.target != URL for link in page.links)
    assert len({link.target for link in page.links}) == len(page.links)
    row = page_row(1, page, [0] * len(page.links))
    assert not re.search(r"(?<!\\)\\u0000", as_json(row))
    assert row["anchors"].count("\n") == max(len(page.links) - 1, 0)
