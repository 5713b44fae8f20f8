"""A page's requests keep the crawler's manners."""

import threading
import time

from crawlproj.rendering.visit import MOST_REQUESTS
from tests.support.apps import application, data, in_each_browser, paths_linked, script, shell
from tests.support.product import wait_until
from tests.support.web import Answer, html, moved, plain

BUSY = """
for (const method of ["POST", "PUT", "DELETE", "HEAD"]) fetch("/write", { method }).catch(() => {});
for (const path of ["/private/marks", "/detour", "/cdn-cgi/challenge-platform/x"]) fetch(path).catch(() => {});
fetch("/open", { headers: { "X-Key": "public", "X-HTTP-Method-Override": "DELETE" } });
navigator.sendBeacon("/beacon");
new Image().src = "/pixel.gif";
new WebSocket(`ws://${location.host}/socket`);
new EventSource("/events");
open("/popup");
try { new Worker("/worker.js") } catch {}
onload = () => { document.forms[0].submit(); show("/found") };"""
EMBEDDED = """<form method=post action=/order></form><link rel=stylesheet href=/style.css><video src=/film.mp4></video>
<style>@font-face { font-family: f; src: url(/font.woff) } * { font-family: f }</style><img src=/logo.png>
<iframe src=/private/frame></iframe>"""


@in_each_browser
def test_only_allowed_gets_for_scripts_and_data_are_sent_and_under_our_name(product, web, chromium):
    routes = {"/": shell(BUSY, EMBEDDED), "/robots.txt": plain("User-agent: *\nDisallow: /private/")}
    site = web.site(routes=routes | {"/detour": moved("/private/marks"), "*": html()})
    product.crawl(site.url(), RENDER_CHROMIUM=chromium)
    assert set(site.paths) - {"/worker.js"} == {"/", "/open", "/detour", "/found"}
    assert {(asked.method, asked.headers["User-Agent"].split("/")[0]) for asked in site.log} == {("GET", "crawlproj")}
    [headers] = [asked.headers for asked in site.log if asked.path == "/open"]
    assert (headers["X-Key"], headers["X-HTTP-Method-Override"]) == ("public", None)


def test_scripts_and_data_wait_at_the_gate_which_is_no_time_to_the_page(product, web):
    racing = "const late = setTimeout(() => show('/late'), 100); fetch('/fresh').then(() => clearTimeout(late))"
    site = web.site(routes=application({"/": ["/a", "/racing"], "/a": []}) | {"/racing": shell(racing + ";show('/')")})
    product.crawl(site.url(), DOWNLOAD_DELAY=0.3)
    assert min(pause for _, pause in web.pauses(site.address)) > 0.29
    assert "/fresh" in site.paths
    assert paths_linked(product, site, "/racing") == {"/"}


@in_each_browser
def test_other_hosts_give_scripts_and_only_the_data_that_they_share(product, web, chromium):
    shared = data("/shared", headers={"Access-Control-Allow-Origin": "*"})
    cdn = web.site("cdn.other.test", {"/a.js": script("show('/cdn')"), "/shared": shared, "/own": data("/own")})
    closed = web.site("closed.other.test", {"/robots.txt": plain("User-agent: *\nDisallow: /")})
    reads = "".join(f"fetch('{cdn.url(path)}').then((r) => r.json()).then(show);" for path in ("/shared", "/own"))
    tags = "".join(f'<script src="{host.url("/a.js")}"></script>' for host in (cdn, closed))
    site = web.site(routes={"/": shell(reads, tags), "*": html()})
    product.crawl(site.url(), RENDER_CHROMIUM=chromium)
    assert (paths_linked(product, site), closed.paths) == ({"/cdn", "/shared"}, [])
    assert not [url for url in product.outcomes() if "other.test" in url]


def test_the_address_rule_holds_for_a_script(product, web):
    """The site is public as far as the crawler can tell, since only its proxy knows the name."""
    inner = web.site("inner.test", {"*": script("show('/leak')")})
    page = shell(f"fetch('{inner.url('/data')}')", f'<script src="{inner.url("/a.js")}"></script>')
    proxy = web.site("proxy.test", {"http://public.test/": page})
    product.environment |= {"http_proxy": f"http://{proxy.address}:{proxy.port}", "no_proxy": "inner.test"}
    product.crawl("http://public.test/")
    assert inner.log == []
    assert "address" in product.pages()["http://public.test/"].render_problem


def test_a_page_that_a_refusal_may_have_left_empty_says_so(product, web):
    routes = {"/": html("/post", "/big", "/greedy"), "/post": shell("fetch('/graphql', { method: 'POST' })")}
    routes |= {"/big": shell("fetch('/big.json')"), "/big.json": data("x" * 50_000), "*": Answer()}
    routes["/greedy"] = shell(f"for (let n = 0; n < {2 * MOST_REQUESTS}; n++) fetch('/n/' + n)")
    site = web.site(routes=routes)
    result = product.crawl(site.url(), DOWNLOAD_MAXSIZE=10_000)
    problems = {url.removeprefix(site.origin): page.render_problem for url, page in product.pages().items()}
    assert "only GET is sent" in problems["/post"]
    assert "/big.json" in problems["/big"]
    assert f"{MOST_REQUESTS} requests" in problems["/greedy"]
    assert sum(path.startswith("/n/") for path in site.paths) == MOST_REQUESTS
    assert "3 pages whose scripts could not do all their work" in result.out + result.err


def test_a_block_holds_for_a_page_that_is_already_in_the_browser_and_ends_when_it_is_undone(product, web):
    released = {path: threading.Event() for path in ("/blocked", "/undone")}
    steps = """const get = (path) => fetch(path).catch(() => {});
    get("/blocked").then(() => get("/api/a")).then(() => get("/detour")).then(() => import("/api/a.js")).catch(() => {})
        .then(() => get("/undone")).then(() => get("/api/a"))"""
    routes = {path: lambda asked: (released[asked.path].wait(60), Answer())[1] for path in released}
    site = web.site(routes=routes | {"/": shell(steps), "/detour": moved("/api/b"), "*": Answer()})
    crawl = product.start(site.url())
    for path, option in (("/blocked", "--block"), ("/undone", "--unblock")):
        wait_until(lambda path=path: path in site.paths)
        product.run("steer", "test", option, site.url("/api/"))
        time.sleep(3)
        released[path].set()
    crawl.finish()
    assert site.paths == ["/", "/blocked", "/detour", "/undone", "/api/a"]
