from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproj.errors import UserError
from crawlproj.parsing.dates import read_date
from crawlproj.parsing.fields import compile_fields
from crawlproj.parsing.page_job import pack, unpack
from crawlproj.parsing.pages import PageReader

URL = "http://uni.test/page"
LINK = '<a href="/x">x</a>'
ESSAY = "<p>" + "The seminar meets on Mondays and reads one long paper about the history of the web. " * 15


def read(markup, url=URL, status=200, fields=None, **headers):
    sent = {name.replace("_", "-").encode(): [value.encode()] for name, value in headers.items()}
    reader = PageReader(fields=compile_fields(fields or {}))
    return reader.read(url, status, {b"content-type": [b"text/html; charset=utf-8"]} | sent, markup.encode())[0]


@pytest.mark.parametrize(
    ("markup", "region", "unmarked"),
    [
        (LINK, "main", True),
        (f"<main><p>{LINK}</main>", "main", False),
        (f"<nav><ul><li>{LINK}</ul></nav>", "nav", False),
        (f"<header>{LINK}</header>", "header", False),
        (f"<header><nav>{LINK}</nav></header>", "nav", False),
        (f"<footer><nav>{LINK}</nav></footer>", "footer", False),
        (f"<div role=contentinfo>{LINK}</div>", "footer", False),
        (f"<div id=site-footer>{LINK}</div>", "footer", False),
        (f"<div class='wide leftSidebar'>{LINK}</div>", "aside", False),
        (f"<div class=navheader><table><td>{LINK}</table></div>", "nav", False),
        (f"<div class=has-sidebar>{LINK}</div>", "main", True),
        (f"<section id=navigation><h2>Navigation</h2>{LINK}</section>", "main", True),
        (f"<main><article><footer>{LINK}</footer></article></main>", "main", False),
        (f"<main><aside role=note>{LINK}</aside></main>", "main", False),
        (f"<main>Text</main><div>{LINK}</div>", "aside", False),
        (f"<nav>{LINK}</nav><main>{LINK}</main>", "main", False),
        (f"<div id=header><div id=content>{LINK}", "main", True),
        (f"<div id=path>{LINK}</div>", "nav", False),
        ('<main><a rel=alternate hreflang=fr href="/x">fr</a></main>', "nav", False),
        ('<link rel=next href="/x">', "head", False),
        (f'<link rel=next href="/x"><nav>{LINK}</nav>', "nav", False),
    ],
)
def test_a_links_region_comes_from_the_markup_round_it(markup, region, unmarked):
    assert [(link.region, link.unmarked) for link in read(markup).links] == [(region, unmarked)]


def test_rel_and_region_survive_the_way_back_from_a_parser_process():
    page = read('<nav><a href=/a rel="Next,  PREFETCH">a</a></nav><a href=/b rel=nofollow>b</a><a href=/c>c</a>')
    assert [link.rel for link in page.links] == ["next prefetch", "nofollow", None]
    assert unpack(*pack(page)) == page


@pytest.mark.parametrize(
    ("markup", "headers", "canonical"),
    [
        ('<link rel=canonical href="/about#top">', {}, "http://uni.test/about"),
        (f'<link rel=Canonical href="{URL}">', {}, URL),
        ("", {"link": '</s.css>; rel=preload, </about>; rel="canonical"'}, "http://uni.test/about"),
        ("<link rel=canonical href=/a><link rel=canonical href=/b>", {}, None),
        ('<link rel=canonical href="">', {}, None),
    ],
)
def test_the_canonical_url_counts_if_there_is_one(markup, headers, canonical):
    assert read(f"{markup}<p>Text", **headers).canonical == canonical


@pytest.mark.parametrize(
    ("markup", "headers", "language"),
    [
        ("<html lang=EN_gb>", {"content_language": "de"}, "en-GB"),
        ("<html xml:lang=zh-hant-tw>", {}, "zh-Hant-TW"),
        ('<html lang="{{ lang }}">', {"content_language": "de"}, "de"),
        ("<meta http-equiv=Content-Language content=fr>", {}, "fr"),
        ("<p>Plain English", {}, None),
    ],
)
def test_the_language_is_as_declared(markup, headers, language):
    assert read(markup, **headers).language == language


@pytest.mark.parametrize(
    ("markup", "date"),
    [
        ('<meta property="article:published_time" content="2019-03-04T23:00:00-05:00">', (2019, 3, 5, 4)),
        ('<meta name=citation_date content="2019/03/04">', (2019, 3, 4)),
        ("<meta name=DC.date content=2019>", (2019, 1, 1)),
        ("<meta name=date content=04.03.2019>", (2019, 3, 4)),
        ('<script type="application/ld+json">{"@graph": [{"datePublished": "2019-03-04"}]}</script>', (2019, 3, 4)),
        ('<article><header><time datetime="2019-03-04">Monday</time></header></article>', (2019, 3, 4)),
        ("<p>Posted by Staff on Monday, March 4th, 2019", (2019, 3, 4)),
        ("<meta name=date content=03/04/2019>", None),
        ("<meta name=date content=1970-01-01T00:00:00Z>", None),
        ("<meta name=date content=2999-01-01>", None),
        ("<meta name=date content=99999999999999999999>", None),
        ('<meta property="article:modified_time" content="2019-03-04">', None),
        ("<p>Posted on 4 March 2019<p>Posted on 5 March 2019", None),
    ],
)
def test_only_a_sure_date_of_publication_counts(markup, date):
    assert read(markup).published == (date and datetime(*date, tzinfo=UTC))


@given(st.lists(st.sampled_from([*"-/.:T Z+,²٣", "2019", "0001", "9999", "03", "31", "99", "May", "pm", "EST", "1e9"])))
def test_whatever_is_written_gives_a_past_date_or_none(parts):
    date = read_date("".join(parts))
    assert date is None or datetime(1450, 1, 1, tzinfo=UTC) <= date <= datetime.now(UTC)


def test_a_date_in_the_path_counts_for_an_article_and_not_for_a_list():
    assert read("<p>", "http://uni.test/2019/03/open-day/").published == datetime(2019, 3, 1, tzinfo=UTC)
    assert read("<p>", "http://uni.test/2019/03/page/2/").published is None


@pytest.mark.parametrize(
    ("markup", "placeholder"),
    [
        ("<title>Page not found | The University</title><p>Try the search.", "soft 404"),
        ("<title>Uni</title><h1>Oops! That page can\u2019t be found.</h1>", "soft 404"),
        ("<title>Seite nicht gefunden</title>", "soft 404"),
        ("<title>Uni</title><p>Sorry, the page you requested does not exist. Try the search.", "soft 404"),
        (f"<title>404 Not Found</title>{ESSAY}", None),
        ("<title>Room 404</title><p>The seminar room.", None),
        ("<title>Lost and found</title><p>Ask at the desk.", None),
        ("<title>Sign in</title><form><input type=password></form>", "wall"),
        ("<title>Minutes</title><p>You must be logged in to view this page.", "wall"),
        (f"<title>Seminar</title><form><input type=password></form>{ESSAY}", None),
    ],
)
def test_error_pages_and_walls_are_told_from_pages_about_them(markup, placeholder):
    assert read(markup).placeholder == placeholder


def test_fields_are_read_as_scrapy_users_write_them():
    markup = "<meta name=author content=Admissions><h1> Open <b>day</b></h1><li>a<li> <li>b</li><dt>Room<dd>12"
    fields = {"author": "meta[name=author]::attr(content)", "heading": "h1", "own": "h1::text", "items": ["li"]}
    fields |= {"room": "//dt[.='Room']/following-sibling::dd", "absent": "h2"}
    wanted = {"author": "Admissions", "heading": "Open day", "own": "Open", "items": ["a", "b"], "room": "12"}
    assert read(markup, fields=fields).fields == wanted


@pytest.mark.parametrize("selector", ["p[", "p::txt", "//p[", "", 3, ["a", "b"]])
def test_a_faulty_selector_is_refused_by_its_name(selector):
    with pytest.raises(UserError, match="'author'"):
        compile_fields({"author": selector})
