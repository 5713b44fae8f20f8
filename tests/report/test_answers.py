"""The report names what it counts, and says how the crawl became the graph. Each test reads it in a browser."""

import re
import shlex

import pytest
from playwright.sync_api import expect

from tests.report.conftest import MANY
from tests.report.test_report import report_of
from tests.search.test_search import store
from tests.support.browsing import visiting


def cells(table):
    return table.locator("tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    )


def run_shown(reports, code):
    """Run a command as the report shows it."""
    return reports.product.run(*shlex.split(code.text_content())[1:])


@pytest.mark.parametrize("name", ["first", "groups", "outside"])
def test_the_overview_leads_from_the_counts_of_status_to_those_of_the_graph(reports, browser, name):
    with visiting(browser, reports.uri[name]) as page:
        expect(page.locator("#errors")).to_have_text("Of 31 URLs fetched, 2 had an error (6.5%).")
        page.locator("#steps summary").click()
        for place, what in enumerate(("pages", "links")):
            rows = cells(page.get_by_role("table", name=what.title(), exact=True))
            first, *steps, last = (int(number.replace("−", "-")) for _, number in rows)
            assert (first, first + sum(steps)) == (reports.status[what], last)
            expect(page.locator("#overview dt").nth(place)).to_have_text(rows[-1][0])
            expect(page.locator("#overview .value").nth(place)).to_have_text(str(last))
        if name == "first":
            assert [number for _, number in rows] == ["88", "−24", "−1", "−1", "62"]


def test_a_broken_url_names_its_pages_and_the_command_for_the_rest(reports, browser):
    with visiting(browser, reports.uri["changed"]) as page:
        row = page.locator("#broken tr", has_text="/gone")
        row.get_by_text("and 11 more").click()
        expect(row.get_by_role("link", name="/list")).to_have_count(10)
        expect(row).to_contain_text("the other 2")
        run_shown(reports, page.locator("#broken code"))
    assert (reports.product.folder / "broken_links.csv").read_text().count("/gone,") == 2 * 12  # as target and anchor


def test_change_names_pages_and_links_and_the_command_for_the_rest(reports, browser):
    island, four = (url.removeprefix("http://") for url in (reports.www.url("/island"), reports.birds.url("/4")))
    with visiting(browser, reports.uri["changed"]) as page:
        expect(page.locator("#change .value")).to_have_text(["1", "1", str(MANY), "1"])
        assert (cells(page.locator("#pages-gained")), cells(page.locator("#pages-lost"))) == ([[island]], [[four]])
        assert [source for source, _ in cells(page.locator("#links-lost"))] == [four]
        assert len(cells(page.locator("#links-gained"))) == 100
        expect(page.locator("#pages-edited a")).to_have_text(["Wader 3"])
        assert run_shown(reports, page.locator("#links-gained code")).out.count("gained link") == MANY


def test_change_is_shown_for_no_change_for_a_new_page_alone_and_as_of_a_date(reports, browser):
    with visiting(browser, reports.uri["first"]) as page:
        expect(page.locator("#change")).to_have_count(0)
    with visiting(browser, reports.uri["unchanged"]) as page:
        expect(page.locator("#change")).to_contain_text("No visit found a change.")
    for name in ("new page", "earlier"):
        with visiting(browser, reports.uri[name]) as page:
            expect(page.locator("#change .value")).to_have_text(["1", "0", "0", "0"])
            expect(page.locator("#pages-gained a")).to_have_attribute("href", reports.www.url("/island"))
            expect(page.locator("#pages-edited")).to_have_count(0)


def test_a_crawl_that_failed_or_was_cut_short_names_the_site_and_the_cause(reports, browser):
    site = reports.www.origin.removeprefix("http://")
    for name, cause in {"failed": "the catalogue is locked", "short": "reached its page budget"}.items():
        with visiting(browser, reports.uri[name]) as page:
            expect(page.locator(".state")).to_contain_text(cause)
            expect(page.locator("#gaps")).to_contain_text(site)
            expect(page.locator(".state")).to_contain_text(re.compile(r"pending, on .*uni\.test"))
    assert "the catalogue is locked" in reports.product.run("status", "failed").out


def test_sites_in_trouble_rendered_sites_fields_and_years_are_shown(reports, browser):
    with visiting(browser, reports.uri["first"]) as page:
        dead = ["dead.uni.test", "the host name does not exist"]
        expect(page.get_by_role("list", name="Causes")).to_have_text(": ".join(dead))
        assert cells(page.locator(".gap", has_text="1 site in trouble")) == [dead]

        expect(page.locator("#scripts tr", has_text="app.uni.test")).to_contain_text("empty shells")
        expect(page.locator("#methods")).to_contain_text("Scripts were run in a browser for")

        expect(page.locator("#fields")).to_contain_text("No page has a value for price")
        summary, values = map(cells, page.locator("#fields table").all())
        assert (summary, values) == ([["author", "27", "96.4%", "2"]], [["Office", "15"], ["<b>Birds</b>", "12"]])
        assert [row[:2] for row in cells(page.locator("#years table").first)] == [["2020", "15"], ["2021", "12"]]


def test_groups_and_the_users_cut_are_shown(reports, browser):
    with visiting(browser, reports.uri["groups"]) as page:
        expect(page.locator("#choices")).to_contain_text("grouped by the longest prefix in groups.csv")
        rows = {name: [pages, *links] for name, pages, _, *links in cells(page.locator("#groups table"))}
        assert (rows["Centre"], rows["Biology"]) == (["13", "12", "48"], ["12", "36", "12"])
        assert rows["partner.test outside"] == ["2", "12", "0"]
        page.get_by_role("searchbox", name="Find a group").first.fill("biology")
        expect(page.locator("#groups .tip")).to_contain_text("12 pages, 36 in, 12 out")
    with visiting(browser, reports.uri["outside"]) as page:
        expect(page.locator("#choices")).to_contain_text("Filters (URL does not match list11) left out 1 page.")


def test_a_kids_report_lists_kept_pages_and_links_to_no_offensive_one(reports, browser):
    with visiting(browser, reports.uri["kids"]) as page:
        expect(page.locator("#focus")).to_have_count(0)
        expect(page.locator("#kept a")).to_have_text(["Red hen", "The river"])
        expect(page.locator("#ranks tr", has_text="rude.test").first).to_contain_text("offensive")
        figure = page.locator("#cocitation figure")
        expect(figure).to_have_attribute("data-zoom", "1.00")
        figure.get_by_role("searchbox").fill("rude")
        expect(figure.locator(".tip")).to_contain_text("offensive")
        expect(page.locator("a[href*='rude.test']")).to_have_count(0)


def test_no_title_or_anchor_of_a_page_that_forbids_it_is_shown(reports, browser):
    with visiting(browser, reports.uri["forbidding"]) as page:
        expect(page.locator("#ranks")).to_contain_text("/noserve0")
        expect(page.locator("#ranks")).to_contain_text("Heron notes")
        expect(page.locator("#hosts")).to_contain_text("heronive")
        assert "secret" not in page.locator("main").text_content().lower()
        figure = page.locator("#cocitation figure")
        expect(figure).to_have_attribute("data-zoom", "1.00")
        for words, found in {"heron": "2 found", "secret": "0 found", "noserve": "2 found"}.items():
            figure.get_by_role("searchbox").fill(words)
            expect(figure.locator("output")).to_have_text(found)


def test_the_best_pages_are_relevant_ones(browser, database, tmp_path):
    store(database, {f"http://a.test/{n}": {"title": str(n), "relevance": n} for n in (0.9, 0.5, 0.4, 3.77e-9)})
    (tmp_path / "report.html").write_text(report_of(database, "test"))
    with visiting(browser, (tmp_path / "report.html").as_uri()) as page:
        expect(page.locator("#focus table a")).to_have_text(["0.9", "0.5"])


def test_a_report_is_not_written_under_the_name_of_another_format(reports):
    assert "end the name in .html" in reports.product.run("report", "test", "-o", "x.PDF", code=1).complaint
    assert not list(reports.product.folder.glob("*x.PDF*"))


def test_diff_stops_at_a_date(reports):
    run = reports.product.run
    assert "0 pages gained" in run("diff", "test", "--since", "2d", "--as-of", "1d").out
    assert "an earlier date" in run("diff", "test", "--since", "1d", "--as-of", "2d", code=1).complaint
