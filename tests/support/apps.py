"""Sites whose links exist only once their scripts have run."""

import json
import shutil

import pytest

from tests.support.web import Answer

PROSE = "<p>" + "The department teaches and does research in many fields. " * 10
APP = """fetch("/api" + location.pathname).then((response) => response.json()).then(({ title, links }) => {
    document.title = title;
    show(...links);
})"""
SHOW = """function show(...links) {
    document.getElementById("app").innerHTML += links.map((to) => `<a href="${to}">to ${to}</a>`).join("");
}"""

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
in_each_browser = pytest.mark.parametrize(
    "chromium", [pytest.param(None, id="lightpanda"), pytest.param("chromium", marks=needs_chromium)]
)


def shell(code="", more="", **answer):
    """An empty page whose script may call `show` with hrefs."""
    return Answer(f'<!doctype html><div id="app"></div><script>{SHOW}\n{code}</script>{more}', **answer)


def script(code, **answer):
    return Answer(code, mime="text/javascript", **answer)


def data(value, **answer):
    return Answer(json.dumps(value), mime="application/json", **answer)


def application(plan, **answer):
    """Return the routes of a site in which each path is the same shell. `plan` has each path's links."""
    routes = dict.fromkeys(plan, shell(more='<script src="/app.js"></script>', **answer))
    routes |= {f"/api{path}": data({"title": f"Page {path}", "links": links}) for path, links in plan.items()}
    return routes | {"/app.js": script(APP)}


def paths_linked(product, site, path="/", crawl="test"):
    links = product.links(crawl)
    return {target.removeprefix(site.origin) for source, target in links if source == site.url(path)}
