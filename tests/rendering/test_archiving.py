"""The WARC files of sites that need their scripts."""

import pytest

from tests.formats.test_warc_replay import PYWB, pywb
from tests.rendering.test_pages import ROUTER
from tests.support.apps import APP, application, data, shell
from tests.support.web import Answer, html, moved


@pytest.fixture
def archived(product, web):
    routes = application({"/": ["/a", "/routes", "/moved", "/shy"], "/a": ["/"]})
    routes |= {"/routes": shell(ROUTER), "/moved": shell("location = '/a'"), "/plain": html()}
    routes |= {"/app.js": moved("/app.1.js"), "/app.1.js": routes["/app.js"]}
    routes["/shy"] = shell("fetch('/shy.json').then(() => show('/a'))", "<meta name=robots content=nofollow>")
    site = web.site(routes=routes | {"/shy.json": data("shy", headers={"X-Robots-Tag": "noarchive"})})
    product.crawl(site.url(), WARC_STORE="warcs")
    return site


def test_they_are_ingested_as_crawled_and_a_failed_revisit_loses_no_links(product, archived):
    archived.routes["/api/a"] = Answer(status=500)
    product.crawl(archived.url(), WARC_STORE="warcs", REVISIT_DAYS=0, RETRY_TIMES=0)
    product.run("ingest", "again", "warcs")
    crawled, ingested = (
        (
            {url: (p.title, p.size, p.depth, p.robots, p.error, p.rendered) for url, p in product.pages(name).items()},
            {edge: link.tag for edge, link in product.links(name).items()},
        )
        for name in ("test", "again")
    )
    assert (archived.url("/a"), archived.url()) in crawled[1]
    assert archived.url("/routes#/guide") in crawled[0]
    assert ingested == crawled


@pytest.mark.skipif(not PYWB.exists(), reason="pywb is not installed in .pywb")
def test_pywb_replays_the_shell_its_script_and_its_data(product, archived):
    with pywb(product.folder) as replay:
        for path in ("/", "/api/a"):
            assert replay(archived.url(path), 2999) == (200, archived.routes[path].body.encode())
        assert replay(archived.url("/app.1.js"), 2999) == (200, APP.encode())
        assert [replay(archived.url(path), 2999)[0] for path in ("/app.js", "/shy.json")] == [302, 404]
