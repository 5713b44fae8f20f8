"""A crawl for children in the report and on the site."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from crawlproj.reading.agreement import agreements
from crawlproj.report.site.app import make_app
from tests.spiders.test_kids import page
from tests.support.product import wait_until
from tests.support.texts import EASY, HARD, MIDDLING
from tests.support.web import moved

HOSTILE = "<script>alert(1)</script>"


@pytest.fixture
def crawled(product, web):
    """A directory that leads to an easy story, through a redirect to a harder one, and to each other verdict."""
    hens = web.site("hens.test", {"/": page(EASY, title=f"Sam's hen {HOSTILE}")})
    river = web.site("river.test", {"/old": moved("/"), "/": page(f"{MIDDLING} A hen watched.", title="The river")})
    links = {hens.url(): "One", river.url("/old"): "Two", "/law": "Law", "/rude": "Three", "/pictures": "Four"}
    routes = {"/": page(HARD, links, title="Directory"), "/law": page(f"{HARD} A hen.", title="Law of the hen")}
    routes |= {"/rude": page(f"{EASY} Shit.", title="Rude hen"), "/pictures": page("<img>", title="Hen pictures")}
    product.crawl(web.site(routes=routes).url(), "kids", max_grade=8)
    return product


def cells(table):
    return [[cell.text(separator=" ").strip() for cell in row.css("td")] for row in table.css("tbody tr")]


def test_the_report_shows_verdicts_agreement_hubs_and_depth(crawled, tmp_path):
    crawled.run("report", "test", "-o", "report.html")
    section = LexborHTMLParser((tmp_path / "report.html").read_text()).css_first("#kids")
    counts = {entry.css_first("dt").text(): entry.css_first("dd").text() for entry in section.css("dl > div")}
    assert counts == {
        "Kept": "2 33.3%",
        "Too hard": "2 33.3%",
        "Unsuitable": "0 0.0%",
        "Offensive": "1 16.7%",
        "Unrated": "1 16.7%",
    }
    assert "Half of the kept pages lie within 1 click of a seed" in section.text()
    assert len(section.css("figure svg")) == 2
    kept, agreement, hubs, unrated = map(cells, section.css("table"))
    assert (len(kept), len(agreement)) == (2, 6)
    assert [[row[1].split()[0], *row[2:]] for row in hubs] == [["Directory", "too_hard", "2", "2"]]
    assert [row[0].split()[:2] for row in unrated] == [["Hen", "pictures"]]


def test_the_childrens_page_finds_kept_pages_alone_and_filters_by_grade(crawled, database):
    client = make_app(database.url, "localhost").test_client()

    def titles(**arguments):
        def get():
            return client.get("/kids", query_string={"crawl": "test", **arguments})

        wait_until(lambda: get().status_code != 202)  # the index is being built
        assert get().status_code == 200
        return {link.text() for link in LexborHTMLParser(get().text).css("main a")}

    hen = f"Sam's hen {HOSTILE}"
    assert titles() == titles(q="hen") == titles(q="hen", verdict="too_hard") == {hen, "The river"}
    assert titles(q="hen", max_grade=1) == {hen}
    assert titles(q="hen", max_grade=2) == {hen, "The river"}  # whose grade is above 2, but within the cut-off
    assert titles(q="statute") == set()
    assert titles(max_grade="easy") == titles(q="?!") == titles(q="hen " * 999) == {hen, "The river"}
    database.run("update store.pages set verdict = 'too_hard' where title = 'The river'")
    assert titles(q="hen") == {hen}


def test_agreement_on_a_worked_example():
    found = {(a.first, a.second): a for a in agreements([(1, 5, 4, 3), (4, 6, 4, 2), (9, 7, 4, 12)], max_grade=5)}
    dale_chall, fry = found["Our grade", "Dale-Chall"], found["Our grade", "Fry"]  # grades 5, 7, 9 and 3, 2, 12
    assert (dale_chall.correlation, dale_chall.gap, dale_chall.same_verdict) == pytest.approx((1, 3, 2 / 3))
    assert (fry.correlation, fry.gap, fry.same_verdict) == pytest.approx((0.5, 2, 1))
    assert found["Our grade", "Harris-Jacobson"].correlation is None
