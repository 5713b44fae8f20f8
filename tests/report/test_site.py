"""The local site in a browser, on crawls that are written straight into the store."""

import pytest
from playwright.sync_api import expect

from crawlproj.store.crawls import ensure_crawl, get_crawl, lock_crawl
from crawlproj.store.encoding import row_id
from tests.search.test_search import A, B, C, D, store
from tests.search.test_updates import replace
from tests.support.browsing import visiting
from tests.support.serving import Served

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
IMAGE = {"mime": "image/svg+xml", "file": "a.svg", "size": len(SVG)}
SLOWLY = {"timeout": 30_000}


@pytest.fixture
def media(database, tmp_path):
    """Makes the crawl one of the media spider, whose FILES_STORE has a.svg."""
    (tmp_path / "a.svg").write_text(SVG)
    query = "update store.crawls set spider = 'media', settings = jsonb_build_object('FILES_STORE', %s)"
    return lambda: database.run(query, [str(tmp_path)])


def ask(page, words):
    page.get_by_role("searchbox").fill(words)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_search_keeps_phrases_says_why_and_offers_a_spelling(browser, product, database):
    store(database, {A: {"title": "Rows", "text": "Use group by here."}, B: {"title": "Herons", "text": "A group."}})
    with visiting(browser, Served(product).indexed().url("/search")) as page:
        titles = page.locator(".results .title")
        ask(page, "“group by”")
        expect(titles).to_have_text(["Rows"])
        expect(page.locator("mark")).to_have_text(["group by"])
        ask(page, B)
        expect(titles).to_have_text(["Herons"])
        ask(page, "herrons")
        expect(page.get_by_role("status")).to_have_text("Nothing was found. No page has the word “herrons”.")
        page.get_by_role("link", name="herons").click()
        expect(titles).to_have_text(["Herons"])
        page.get_by_label("Host").fill("elsewhere.test")
        ask(page, "herons")
        expect(page.get_by_role("status")).to_contain_text("nothing to show from the host elsewhere.test")


def test_the_gallery_opens_copies_gives_reasons_and_hides_what_no_page_permits(browser, product, database, media):
    names = {A: ["open", "both", "lost", "dropped"], B: ["unarchived", "both"], C: ["unclicked"], D: ["unserved"]}
    robots = {A: None, B: "noarchive", C: "noimageclick", D: "noserve"}
    pages = {url: {"robots": robots[url], "links": {f"{A}{name}.svg": name for name in names[url]}} for url in names}
    files = {file: IMAGE for page in pages.values() for file in page["links"]}
    store(database, pages | files | {f"{A}lost.svg": IMAGE | {"file": "b.svg"}})
    media()
    site, crawl = Served(product).indexed(), get_crawl(database, "test")
    with visiting(browser, site.url("/media")) as page:
        tiles = page.locator(".gallery li")

        def status(path, name):
            return page.request.get(site.url(path, id=row_id(crawl.id, f"{A}{name}.svg"))).status

        expect(tiles).to_have_count(6)
        expect(tiles.locator("img")).to_have_count(4)
        expect(tiles.filter(has_text="unarchived")).to_contain_text("its page says NOARCHIVE")
        expect(tiles.filter(has_text="lost")).to_contain_text("missing from FILES_STORE")
        expect(tiles.locator("a:has([alt=unclicked])")).to_have_attribute("href", C)
        assert [status("/file", name) for name in ("unclicked", "unarchived", "unserved")] == [200, 404, 404]
        assert [status("/copy", name) for name in ("dropped", "unclicked", "unarchived")] == [200, 404, 404]
        page.get_by_alt_text("both").click()
        expect(page.locator(".stored img")).to_have_js_property("naturalWidth", 9)

        database.run("update store.crawls set spider = 'domain'")
        replace(database, {A: {"links": {f"{A}open.svg": "open"}}})
        media()
        page.goto(site.indexed().url("/media"))
        expect(tiles).to_have_count(4)
        expect(tiles.filter(has_text="both")).to_contain_text("NOARCHIVE")
        assert [status("/file", name) for name in ("open", "both", "dropped")] == [200, 404, 404]


def test_the_gallery_goes_on_to_its_last_file(browser, product, database, media):
    files = {f"{A}{number}.svg": IMAGE for number in range(530)}
    store(database, files | {A: {"links": dict.fromkeys(files, "")}})
    media()
    with visiting(browser, Served(product).indexed().url("/media", start=528)) as page:
        expect(page.get_by_role("status")).to_contain_text("530 results")
        expect(page.locator(".gallery li")).to_have_count(2)


def test_a_list_of_links_keeps_its_order_and_its_count_past_the_end(browser, product, database):
    sources = [f"{B}{number:02}" for number in range(60)]
    store(database, {A: {}} | {url: {"links": {A: ""}} for url in sources})
    with visiting(browser, Served(product).url("/url", url=A)) as page:
        listed, shown = page.locator("td.page"), [url.removeprefix("http://") for url in sources]
        expect(listed).to_have_text(shown[:50])
        page.get_by_role("link", name="Next").click()
        expect(listed).to_have_text(shown[50:])
        replace(database, dict.fromkeys(sources[35:]))
        page.reload()
        expect(page.locator("#in")).to_have_text("35 links in")
        expect(listed).to_have_text(shown[:35])


def test_the_list_keeps_the_focus_follows_a_revisit_and_says_when_the_site_has_stopped(browser, product, database):
    store(database, {f"{A}{number}": {} for number in range(10)})
    lock_crawl(database, get_crawl(database, "test"))
    database.run("update store.urls set outcome = 'pending'; update store.crawls set started_at = now()")
    site = Served(product)
    with browser.new_context() as context:  # the failed requests are errors in the console
        page = context.new_page()
        page.goto(site.url("/"))
        expect(page.locator("progress")).to_have_js_property("position", 0)
        link = page.get_by_role("navigation", name="test").get_by_text("Search")
        link.focus()
        lock_crawl(database, ensure_crawl(database, "another", "domain", {}))
        database.run("""update store.urls set outcome = 'fetched' where url ~ '[0-4]$';
            update store.pages set fetched_at = now() where id in (select id from store.urls where outcome = 'fetched');
            update store.crawls set updated_at = now()""")
        expect(page.locator("progress")).to_have_js_property("position", 0.5, **SLOWLY)
        expect(page.locator("h2")).to_have_text(["another running", "test running"])
        expect(link).to_be_focused()

        site.running.kill()
        expect(page.get_by_role("alert")).to_contain_text("out of date", **SLOWLY)
        assert "running" not in page.locator("main").inner_text()
        Served(product, site.port)
        expect(page.get_by_role("alert")).to_be_hidden(**SLOWLY)
        assert "running" in page.locator("main").inner_text()


def test_the_activity_page_keeps_its_heading_and_says_when_the_site_stops(browser, product, database):
    store(database, {A: {"title": "Herons"}})
    site = Served(product)
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(site.url("/activity"))
        database.run("update store.crawls set ending = 'complete'")
        expect(page.locator(".tag")).to_have_text("complete", **SLOWLY)
        expect(page.get_by_role("heading", name="Activity")).to_be_visible()
        site.running.kill()
        expect(page.get_by_role("alert")).to_contain_text("out of date", **SLOWLY)
        expect(page.locator(".tag")).to_be_hidden()


def test_a_child_misspells_asks_and_picks_a_grade(browser, product, database):
    pages = {A: ("Frogs", 3), B: ("Little frogs", 0), C: ("Elephants", 1)}
    kept = {"verdict": "kept", "unfitness": 0.0}
    store(database, {url: {"title": title, "grade": grade, **kept} for url, (title, grade) in pages.items()})
    database.run("""update store.crawls set arguments = '{"max_grade": 3}'""")
    site = Served(product).indexed()
    with visiting(browser, site.url("/kids")) as page:
        titles = page.locator("li a")
        expect(titles).to_have_text(["Little frogs", "Elephants", "Frogs"])
        ask(page, "elefant")
        expect(page.get_by_role("status")).to_have_text("We looked for elephants")
        ask(page, "what do frogs eat?")
        expect(titles).to_have_text(["Little frogs", "Frogs"])
        page.get_by_role("button", name="Kindergarten").click()
        expect(titles).to_have_text(["Little frogs"])
        ask(page, "elephants")
        expect(page.get_by_role("status")).to_contain_text("a higher grade")
    with browser.new_context() as context:
        page = context.new_page()
        for url in (site.url("/kids", crawl="gone"), site.url("/kids", q="\0"), site.url("/kids/")):
            page.goto(url)
            expect(page.get_by_role("heading")).to_have_text("That did not work")
            expect(page.locator("a:not([href^='/kids'])")).to_have_count(0)
