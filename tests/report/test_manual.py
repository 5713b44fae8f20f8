"""A real illustrated manual, from the crawl to the gallery: that of Debian's aptitude-doc-en."""

import json
import mimetypes
from pathlib import Path

import pytest
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from tests.report.test_site import ask
from tests.support.browsing import visiting
from tests.support.serving import Served
from tests.support.web import Answer

MANUAL = Path("/usr/share/doc/aptitude/html/en")
pytestmark = pytest.mark.skipif(not MANUAL.exists(), reason="Install aptitude-doc-en.")


def test_the_manual_is_searched_and_its_pictures_are_shown(browser, product, web):
    files = {f"/{path.relative_to(MANUAL)}": path for path in MANUAL.rglob("*.*")}
    routes = {name: Answer(path.read_bytes(), mime=mimetypes.guess_type(name)[0]) for name, path in files.items()}
    manual = web.site(routes=routes)
    product.crawl(manual.url("/index.html"), "media", KEEP_TEXT=True, FILES_STORE=product.folder / "files")
    trees = [LexborHTMLParser(files[path].read_text()) for path in manual.paths if path.endswith(".html")]
    pictures = {f"/{image.attributes['src']}" for tree in trees for image in tree.css("img")} & files.keys()
    assert len(trees) > 50
    assert len(pictures) > 30

    def found(*query):
        lines = product.run("search", "test", *query, "--json", "-n", 500).out.splitlines()
        return [json.loads(line)["url"] for line in lines]

    assert sorted(found("", "--type", "image")) == sorted(map(manual.url, pictures))
    having = product.query(r"select url from texts where text ~* '\mby\W+default\M'")
    assert len(having) > 5
    assert set(found("“by default”")) == {row.url for row in having}

    with visiting(browser, Served(product).indexed().url("/search")) as page:
        first = page.locator(".results .title").first
        for words, title in {
            "getting started": "Chapter 1. Getting started",
            "using the menus": "Using the menus",
            "ch02s06.html": "Playing Minesweeper",
            manual.url("/ch02s06.html"): "Playing Minesweeper",
        }.items():
            ask(page, words)
            expect(first).to_have_text(title)
        ask(page, "playing minesweper")
        page.get_by_role("link", name="playing minesweeper").click()
        expect(first).to_have_text("Playing Minesweeper")

        page.get_by_role("link", name="Media").click()
        expect(page.locator(".gallery img")).to_have_count(len(pictures))
        ask(page, '"Figure 2.12"')  # only the caption says so
        page.get_by_alt_text("Safety cost levels").click()
        width = int.from_bytes(files["/images/safety-cost-level-diagram.png"].read_bytes()[16:20])
        expect(page.locator(".stored img")).to_have_js_property("naturalWidth", width)
