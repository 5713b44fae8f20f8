"""The report, `search` and the local site, on a crawl of a small web whose text is out to do harm."""

import json
import random
import re
import socket
from contextlib import closing
from html import escape
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlencode

import numpy as np
import pytest
from lxml import etree
from lxml import html as lxml_html
from playwright.sync_api import expect

from crawlproj.api import Study
from crawlproj.report.document import build_report, current_summary
from crawlproj.report.networks import network
from crawlproj.report.rendering import packed
from crawlproj.report.sections.degrees import fitted_tails
from crawlproj.report.subject import Subject
from crawlproj.store.crawls import ensure_crawl, get_crawl, lock_crawl
from crawlproj.store.database import Database
from crawlproj.store.importing.edge_lists import add_edges
from tests.search.test_search import store
from tests.support.browsing import saved_by, visiting
from tests.support.product import Product, wait_until
from tests.support.web import Answer, Web, html

NASTY = "</script><img src=//evil.test/x onerror=alert(1)> {{7*7}} $x^$ \x1b[2J\u202e"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>alert(1)</script><!--{}--></svg>'
PROSE = "<p>The grey heron stands in the shallows for hours, and waits for a fish to pass within reach of its bill.</p>"


def titled(title, *hrefs, robots="", text=PROSE):
    return html(*hrefs, head=f'<title>{escape(title)}</title><meta name=robots content="{robots}">', text=text)


def lay_out(web):
    birds, library = web.site("birds.uni.test"), web.site("www.uni.test")
    for number in range(12):
        birds.routes[f"/{number}"] = titled(f"Wader {number}", f"/{(number + 1) % 12}", library.url("/"))
        cited = [birds.url(f"/{number // 6 * 6 + (number + step) % 6}") for step in range(3)]
        library.routes[f"/list{number}"] = titled(f"List {number}", *cited, *[birds.url("/nasty")] * (number % 2))
    birds.routes["/nasty"] = titled(f"Nasty {NASTY}", "/gone'\"<b>", text=f"<p>{escape(NASTY)} {PROSE}")
    for word in ("noindex", "noserve", "noarchive", "noimageclick", "all"):
        picture = f'<img src="/{word}.svg" alt="Picture of a bittern {word}">'
        library.routes[f"/{word}"] = titled(f"Bittern {word}", robots=word, text=PROSE + picture)
        library.routes[f"/{word}.svg"] = Answer(SVG.format(word), mime="image/svg+xml")
    pages = [path for path in library.routes if "." not in path]
    library.routes["/"] = titled("Library", *pages, "/paper.pdf", "http://elsewhere.test/")
    return birds, library


@pytest.fixture(scope="module")
def shown(cluster, tmp_path_factory):
    """A media crawl that was visited twice, with its report written and the site running."""
    folder, url = tmp_path_factory.mktemp("shown"), cluster.url.replace("/postgres?", "/shown?")
    with closing(cluster.connect()) as connection:
        connection.autocommit = True
        connection.cursor().execute("drop database if exists shown with (force)")
        connection.cursor().execute("create database shown")
        with Web() as web, Product(folder, web, CRAWLPROJ_DATABASE_URL=url) as product:
            birds, library = lay_out(web)
            options = {"domains": "uni.test", "KEEP_TEXT": True, "FILES_STORE": folder / "files"}
            product.crawl(library.url("/"), "media", **options)
            birds.routes["/3"] = titled("Wader 3", "/4", "/new")
            birds.routes["/new"] = titled("Newcomer")
            product.crawl(library.url("/"), "media", REVISIT_DAYS=0, **options)
            serving = product.spawn("serve", "--port", 0)
            assert "test-report.html" in product.run("report", "test").out
            wait_until(lambda: "Serving" in serving._out.read_text())
            port = int(re.search(r"http://127\.0\.0\.1:(\d+)/", serving._out.read_text())[1])
            report = folder / "test-report.html"
            yield SimpleNamespace(product=product, birds=birds, library=library, port=port, report=report, url=url)


def get(shown, path, headers=None, **arguments):
    while True:
        with closing(HTTPConnection("127.0.0.1", shown.port)) as connection:
            connection.request("GET", f"{path}?{urlencode({'crawl': 'test', **arguments})}", headers=headers or {})
            answer = connection.getresponse()
            answer.text = answer.read().decode()
        if answer.status != 202:
            return answer


def words_of(text):
    return " ".join(lxml_html.fromstring(text).find(".//main").text_content().split())


def report_of(database, name):
    summary = current_summary(Study(name, database, progress=False))
    return build_report(Subject(database, get_crawl(database, name), summary))


def test_the_report_has_every_section_and_the_true_figures(shown):
    text = shown.report.read_text()
    sections = lxml_html.fromstring(text).xpath("//section/@id")
    assert sections == [
        "overview",
        "cocitation",
        "degrees",
        "shape",
        "pages",
        "hosts",
        "ranks",
        "gaps",
        "change",
        "methods",
    ]
    words = words_of(text)
    assert "32 pages on 2 hosts within uni.test" in words
    for expected in (
        "Complete.",
        "leaves out 1 error and 5 files not meant for readers",
        "1 link to 1 URL ended in an error",
        "Pages gained1",
        "Links lost1",
        "obeyed robots.txt",
    ):
        assert expected in words
    assert "<img src=//evil.test/x" in words
    assert not re.search("<img|\x1b|\u202e", text)
    assert str(shown.product.folder) not in text


def test_the_map_is_used_and_figures_are_saved(shown, browser):
    with visiting(browser, shown.report.as_uri()) as page:
        figure = page.locator("#cocitation figure")
        expect(figure).to_have_attribute("data-zoom", "1.00")
        figure.get_by_label("Zoom in").click()
        expect(figure).to_have_attribute("data-zoom", "2.00")
        figure.get_by_role("searchbox").fill("wader")
        expect(figure.locator("output")).to_have_text("12 found")
        figure.get_by_role("searchbox").fill("nasty")
        expect(figure.locator(".tip")).to_contain_text("</script><img src=//evil.test/x")
        figure.locator("canvas").click(position={"x": 3, "y": 3})
        expect(figure.locator(".tip")).to_be_hidden()
        figure.locator("canvas").hover()  # the middle, where finding put the node
        expect(figure.locator(".tip a")).to_have_attribute("href", shown.birds.url("/nasty"))

        def saved(section, kind):
            return saved_by(page.locator(f"#{section} [data-save={kind}]").first)

        for section, text in (("cocitation", "Nasty </script>"), ("degrees", "In-degree k"), ("hosts", "birds")):
            assert text in "".join(etree.fromstring(saved(section, "svg")).itertext())
            picture = saved(section, "png")
            assert picture.startswith(b"\x89PNG")
            assert int.from_bytes(picture[16:20]) >= 1799

        table = page.locator("#ranks table").first
        table.get_by_role("button", name="Out").click()
        degrees = [int(text) for text in table.locator("td:last-child").all_text_contents()]
        assert degrees == sorted(degrees, reverse=True)
        assert degrees[0] == 17


def test_the_report_fits_a_phone_in_the_dark(shown, browser):
    with visiting(browser, shown.report.as_uri(), viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        expect(page.locator("#hosts figure")).to_have_attribute("data-zoom", "1.00")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 29)")
        expect(page.locator("#degrees text", has_text="In-degree k")).to_have_css("fill", "rgb(230, 233, 237)")


def test_the_site_is_browsed_from_the_list_to_a_pages_links(shown, browser):
    get(shown, "/search"), get(shown, "/report")
    with visiting(browser, f"http://127.0.0.1:{shown.port}/") as page, Database(shown.url) as database:
        lock_crawl(database, crawl := ensure_crawl(database, "<b>a/b?", "domain", {}))
        database.run("delete from store.workers")  # as the other browser left it
        database.run("insert into store.workers values (1, %s, 'near:7', now(), 'infinity', 3, 40)", [crawl.id])
        expect(page.get_by_role("list", name="Workers")).to_contain_text("near:7: 3 servers, 40 pages", timeout=30_000)
        expect(page.get_by_role("heading", name="<b>a/b? running")).to_be_visible(timeout=30_000)
        page.get_by_role("navigation", name="test").get_by_text("Search").click()
        page.get_by_role("searchbox").fill("nasty herons")
        page.keyboard.press("Enter")
        expect(page.locator(".results .title").first).to_contain_text("Nasty </script><img")
        expect(page.locator(".results mark").last).to_have_text("heron")
        page.get_by_role("link", name="links", exact=True).first.click()
        expect(page.locator("h2")).to_have_text(["6 links in", "1 link out"])
        page.get_by_role("link", name="Media").click()
        for image in page.locator(".gallery img").all():
            expect(image).to_have_js_property("naturalWidth", 9)
        expect(page.locator(".gallery img")).to_have_count(2)
        page.get_by_role("link", name="Report").click()
        expect(page.locator("#cocitation figure")).to_have_attribute("data-zoom", "1.00", timeout=60_000)


def test_the_site_obeys_the_directives(shown):
    at = shown.library.url
    results = lxml_html.fromstring(get(shown, "/search", q="bittern", type="text/html").text).find_class("results")[0]
    snippets = {item.find("a").get("href"): item.find("p") is not None for item in results}
    assert snippets == {at("/all"): True, at("/noimageclick"): True, at("/noarchive"): False}
    assert "grey heron" in get(shown, "/url", url=at("/all")).text
    for word in ("noarchive", "noserve", "noindex"):
        assert "grey heron" not in get(shown, "/url", url=at(f"/{word}")).text

    gallery = lxml_html.fromstring(get(shown, "/media", q="bittern").text)
    copy, page = sorted(gallery.xpath("//a[img]/@href"))
    assert (copy.partition("?")[0], page) == ("/copy", at("/noimageclick"))
    for text in (get(shown, "/media").text, get(shown, "/search", q="bittern").text):
        assert not re.search(r"noimageclick\.svg|noindex|noserve", text)
    assert f'href="{at("/noimageclick.svg")}' not in get(shown, "/url", url=at("/noimageclick.svg")).text


def test_a_collected_file_is_no_page_of_the_site(shown):
    source = lxml_html.fromstring(get(shown, "/media").text).xpath("//img/@src")[0]
    answer = get(shown, "/file", id=source.rpartition("=")[2])
    assert answer.text.startswith("<svg")
    assert answer.headers["Content-Disposition"].startswith("attachment")
    assert answer.headers["Content-Security-Policy"].startswith("sandbox;")
    assert answer.headers["X-Content-Type-Options"] == "nosniff"


def test_bad_requests_get_a_sentence(shown):
    for status, path, arguments in [
        (404, "/report", {"crawl": "nothing"}),
        (404, "/url", {"url": "javascript:x"}),
        (404, "/file", {"id": "9" * 40}),
        (400, "/search", {"q": "a\0"}),
        (400, "/search", {"q": "-heron"}),
        (400, "/search", {"q": "heron", "max_grade": "two"}),
        (200, "/search", {"q": "heron", "start": "9" * 40}),
        (400, "/", {"headers": {"Host": "rebound.test"}}),
    ]:
        assert get(shown, path, **arguments).status == status, (path, arguments)
    assert "<!-- menu -->" in get(shown, "/report", download=1).text
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in shown.product.run("serve", "--port", taken.getsockname()[1], code=1).complaint


def test_search_in_a_terminal_prints_text(shown):
    out = shown.product.run("search", "test", "nasty", "--host", "birds.uni.test").out
    assert shown.birds.url("/nasty") in out
    assert not re.search("\x1b|\u202e", out)
    lines = shown.product.run("search", "test", "picture", "--type", "image", "--json").out.splitlines()
    assert {json.loads(line)["url"].rpartition("/")[2] for line in lines} == {
        "all.svg",
        "noarchive.svg",
        "noimageclick",
    }


def test_empty_unfinished_and_tiny_graphs_have_reports(database):
    ensure_crawl(database, "empty", "domain", {})
    assert re.search("Cut short: it ended abruptly.*nothing to measure", words_of(report_of(database, "empty")))
    add_edges(database, "tiny", ["javascript:alert(1)", "b"], np.array([0]), np.array([1]))
    text = report_of(database, "tiny")
    assert "2 nodes and 1 link" in words_of(text)
    assert 'href="javascript' not in text


def test_a_stale_analysis_is_renewed_with_its_options(database):
    labels = ["http://a.test/1", "http://a.test/2", "http://b.test/", "http://c.test/"]
    add_edges(database, "grown", labels[:3], np.array([0, 1]), np.array([2, 2]))
    Study("grown", database, progress=False).analyze(by="host")
    add_edges(database, "grown", labels, np.array([2]), np.array([3]))
    assert "3 hosts and 2 links" in words_of(report_of(database, "grown"))


def test_the_fitted_lines_agree_with_sums():
    fit = {"alpha": 2.5, "xmin": 4, "tail": 50, "lognormal_mu": 1.0, "lognormal_sigma": 0.8}
    power, lognormal = fitted_tails(fit, np.array([4, 10]), 200)
    terms = np.arange(4, 10**6) ** -2.5
    drawn = np.random.default_rng(1).lognormal(1.0, 0.8, 10**6).round()
    assert power == pytest.approx([0.25, 0.25 * terms[6:].sum() / terms.sum()])
    assert lognormal == pytest.approx([0.25, 0.25 * (drawn >= 10).sum() / (drawn >= 4).sum()], rel=0.02)


def test_a_map_of_the_longest_and_least_compressible_text_stays_small():
    chance, nodes = random.Random(1), 1000  # a twentieth of the most
    texts = ["".join(map(chr, chance.choices(range(33, 127), k=2000))) for _ in range(nodes)]
    points = np.array([complex(chance.random(), chance.random()) for _ in range(nodes)])
    assert 20 * len(packed(network(texts, [text[::-1] for text in texts], points, points.real, [0] * nodes))) < 12e6


def test_a_focused_crawl_shows_its_harvest_and_its_words(database):
    store(database, {f"http://a.test/{n}": {"title": f"Page {n}", "relevance": n / 5} for n in range(1, 5)})
    learnt = json.dumps([["<b>$heron$", "anchor", 1.5], ["login", "URL", -2]])
    database.run("insert into store.words select id, %s from store.crawls", [learnt])
    words = words_of(report_of(database, "test"))
    for expected in ("Of 4 judged pages, 50.0% are relevant", "<b>$heron$ (anchor)", "1Page 4a.test/40.800"):
        assert expected in words
