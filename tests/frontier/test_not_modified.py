"""When a revisit may accept a 304, and what the 304 can change."""

from tests.support.web import Answer, html

WORDS = "<p>Herons wade in the lake, and they wait there for the fish to come."


def validated(answer, on_304=None):
    answer.headers["ETag"] = '"1"'
    return lambda asked: Answer(status=304, headers=on_304 or {}) if asked.headers["If-None-Match"] else answer


def revisit(product, site, spider="domain", **settings):
    """Return the paths that were fetched whole."""
    site.web.log.clear()
    product.crawl(site.url(), spider, REVISIT_DAYS=0, **settings)
    return {asked.path for asked in site.log if asked.status == 200}


def robots(directives):
    return f'<meta name="robots" content="{directives}">'


def test_a_page_is_fetched_whole_once_for_a_text_or_a_warc_copy_that_was_never_stored(product, web):
    pages = {
        "/": html("/empty", "/noindex", "/noarchive", "/data", text=WORDS),
        "/empty": html(),
        "/noindex": html(text=WORDS, head=robots("noindex")),
        "/noarchive": html(text=WORDS, head=robots("noarchive")),
        "/data": Answer("{}", mime="application/json"),
    }
    site = web.site(routes={path: validated(answer) for path, answer in pages.items()})
    product.crawl(site.url())
    assert revisit(product, site, KEEP_TEXT=True) == {"/", "/empty"}
    assert [row.url for row in product.query("select url from texts")] == [site.url()]
    assert revisit(product, site, KEEP_TEXT=True) == set()
    assert revisit(product, site, WARC_STORE="one") == pages.keys() - {"/noarchive"}
    assert revisit(product, site, WARC_STORE="one") == set()
    assert revisit(product, site, WARC_STORE="two") == pages.keys() - {"/noarchive"}
    assert {page.changes for page in product.pages().values()} == {0}


def test_a_file_is_fetched_whole_if_it_is_wanted_and_not_in_the_store(product, web):
    images = "<img src=/a.png><img src=/shy.png>"
    routes = {"/": validated(html(text=images)), "/a.png": validated(Answer("a", mime="image/png"))}
    routes["/shy.png"] = validated(Answer("b", mime="image/png", headers={"X-Robots-Tag": "noarchive"}))
    site = web.site(routes=routes)
    product.crawl(site.url(), "media", FILES_STORE="one")
    assert revisit(product, site, "media", FILES_STORE="one") == set()
    assert revisit(product, site, "media", FILES_STORE="two") == {"/a.png"}
    assert [path.read_text() for path in (product.folder / "two").rglob("*.png")] == ["a"]


def test_directives_on_a_304_apply_to_what_is_stored(product, web):
    def page(head="", first=None, later=None):
        answer = html("/", text=WORDS, head=f"<title>Title</title>{head}", headers={"X-Robots-Tag": first})
        return validated(answer, {"X-Robots-Tag": later})

    routes = {
        "/hidden": page(later="noindex"),
        "/closed": page(robots("max-snippet:5"), later="nofollow, noarchive, max-snippet:50"),
        "/same": page(robots("nosnippet"), "noarchive", "noarchive"),
        "/silent": page(first="nosnippet"),
        "/stranger": page(later="otherbot: none"),
        "/opened": page(robots("nosnippet"), "noindex", "all"),
    }
    site = web.site(routes=routes | {"/": validated(html(*routes))})
    product.crawl(site.url(), KEEP_TEXT=True, WARC_STORE="warcs")
    assert revisit(product, site, WARC_STORE="warcs") == set()

    def state(path, crawl="test"):
        url = site.url(path)
        page, link = product.pages(crawl)[url], product.links(crawl)[url, site.url()]
        has_text = bool(product.query("select url from texts where crawl = %s and url = %s", crawl, url))
        assert (page.status, page.visits) == (200, 2)
        return page.robots, page.title, has_text, link.anchor, link.nofollow

    assert state("/hidden") == ("noindex", None, False, "", False)
    assert state("/closed") == ("nofollow noarchive max-snippet:5", "Title", False, "to /", True)
    assert state("/same") == ("noarchive nosnippet", "Title", False, "to /", False)
    assert state("/silent") == ("nosnippet", "Title", True, "to /", False)
    assert state("/stranger") == (None, "Title", True, "to /", False)
    assert state("/opened")[0] == "all nosnippet"
    product.run("ingest", "again", "warcs", "-s", "KEEP_TEXT=True")
    assert state("/hidden", "again") == state("/hidden")

    site.routes["/opened"] = page()
    assert revisit(product, site) == {"/opened"}
    assert product.pages()[site.url("/opened")].title == "Title"
