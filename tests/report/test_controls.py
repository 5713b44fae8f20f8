"""The report's map and tables, used as a reader would use them."""

from contextlib import contextmanager

import pytest
from lxml import etree
from playwright.sync_api import expect

from crawlproj.api import Study
from crawlproj.report.sections import cocitation
from crawlproj.report.subject import Subject
from crawlproj.store.database import Database
from crawlproj.store.queries.reports import Community
from tests.support.browsing import saved_by, visiting

PHONE = {"width": 360, "height": 700}


@contextmanager
def on_the_map(browser, uri, section="cocitation"):
    with visiting(browser, uri) as page:
        figure = page.locator(f"#{section} figure")
        expect(figure).to_have_attribute("data-zoom", "1.00")
        yield figure


def drawing(figure):
    return etree.fromstring(saved_by(figure.locator("[data-save=svg]")))


def test_the_legend_ends_a_search_and_names_its_community(reports, browser):
    with on_the_map(browser, reports.uri["first"]) as figure:
        figure.get_by_role("searchbox").fill("wader 11")
        expect(figure.locator("output")).to_have_text("1 found")
        figure.locator(".legend button").first.click()
        expect(figure.get_by_role("searchbox")).to_have_value("")
        svg = drawing(figure)
    assert set(svg.xpath("//@fill-opacity")) <= {"0.85", "1"}
    assert len({text for text in svg.itertext() if text.startswith("Wader")}) > 3


def test_communities_with_the_same_keywords_have_different_labels():
    rows = [Community(n, words, 9, words, "http://a.test/", 0.1) for n, words in enumerate(["hen", "fox", "hen"])]
    assert cocitation.community_labels(rows) == ["hen (#1)", "fox", "hen (#3)"]


def test_a_saved_figure_names_the_pinned_node(reports, browser):
    with on_the_map(browser, reports.uri["first"]) as figure:
        figure.get_by_role("searchbox").fill("wader")
        for _ in range(12):
            figure.get_by_role("searchbox").press("Enter")
        pinned = figure.locator(".tip.pinned b").text_content()
        figure.get_by_label("Zoom out").click(click_count=3)
        expect(figure).to_have_attribute("data-zoom", "1.00")
        assert pinned in drawing(figure).xpath("//*[@font-weight=700]/text()")


def test_find_says_why_a_page_is_not_on_the_map(reports, browser):
    with on_the_map(browser, reports.uri["first"]) as figure:
        for words, reason in {
            "list 3": "List 3 is not on the map. No page on another host links both to it and to another page",
            reports.www.url("/gone"): "It ended in an error.",
            "/old": "It redirects",
            "okapi": "No page has these words in its URL or title.",
        }.items():
            figure.get_by_role("searchbox").fill(words)
            expect(figure.locator(".absent")).to_contain_text(reason)
        figure.get_by_role("button", name="Reset").click()
        expect(figure.locator(".absent")).to_be_hidden()


def test_a_full_map_says_that_it_has_only_some_pages(reports, monkeypatch):
    monkeypatch.setattr(cocitation, "MOST_NODES", 5)
    with Database(reports.product.environment["CRAWLPROJ_DATABASE_URL"]) as database:
        study = Study("test", database)
        data = cocitation.gather(Subject(database, study.crawl, study.summary()))["data"]
    assert (len(data["names"]), data["absent"]) == (5, [])
    assert data["lacking"].startswith("The map has only 5 of 28 pages")


@pytest.mark.parametrize(("section", "words", "rings"), [("cocitation", "partner.test/1", 2), ("hosts", "partner", 1)])
def test_what_is_outside_the_crawl_is_drawn_as_rings(reports, browser, section, words, rings):
    with on_the_map(browser, reports.uri["outside"], section) as figure:
        expect(figure.locator("figcaption")).to_contain_text("Rings are outside the crawl")
        assert len(drawing(figure).xpath("//*[@fill='#ffffff']/*[@r]")) == rings
        figure.get_by_role("searchbox").fill(words)
        expect(figure.locator(".tip")).to_contain_text("outside the crawl")


def test_resizing_keeps_the_zoom_and_the_middle(reports, browser):
    with on_the_map(browser, reports.uri["first"]) as figure:
        figure.get_by_role("searchbox").fill("wader 11")
        expect(figure).to_have_attribute("data-zoom", "3.00")
        canvas, tip = figure.locator("canvas"), figure.locator(".tip")
        for size in ({"width": 800, "height": 600}, PHONE):
            before = canvas.get_attribute("width")
            figure.page.set_viewport_size(size)
            expect(canvas).not_to_have_attribute("width", before)
            expect(figure).to_have_attribute("data-zoom", "3.00")
            box = tip.bounding_box()
            assert box["x"] + box["width"] / 2 == pytest.approx(size["width"] / 2, abs=10)


def test_a_phone_is_told_of_the_columns_out_of_sight(reports, browser):
    with visiting(browser, reports.uri["first"]) as page:
        cue = page.locator("#hosts .cue")
        expect(cue).to_be_hidden()
        page.set_viewport_size(PHONE)
        expect(cue).to_contain_text("Keywords →")
        for _ in range(6):
            if "Keywords" in (text := cue.text_content()):
                cue.click()
                expect(cue).not_to_have_text(text)
        expect(page.locator("#hosts th", has_text="Keywords")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_folding_a_table_keeps_the_readers_place(reports, browser):
    with visiting(browser, reports.uri["changed"]) as page:
        button, table = page.locator("#links-gained .more"), page.locator("#links-gained table")
        for still, text in ((table, "Show 10 rows"), (button, "Show 100 rows")):
            button.evaluate("button => button.scrollIntoView({block: 'center'})")
            top = still.bounding_box()["y"]
            button.click()
            expect(button).to_have_text(text)
            assert still.bounding_box()["y"] == pytest.approx(top, abs=2)
