"""Whole crawls of sites that break the rules of HTTP, or cut their pages short."""

import itertools
import json
import time

from tests.support.raw import wire
from tests.support.web import Answer, html, plain

CUT_SHORT = "the body was cut short"


def cut(*hrefs, text="", **answer):
    body = html(*hrefs, text=text).body.encode()
    return Answer(iter([body]), headers={"Content-Length": len(body) + 99}, **answer)


def in_turn(*answers):
    """Each is a function that makes an answer. The last is given from then on."""
    turns = itertools.chain(answers, itertools.repeat(answers[-1]))
    return lambda _: next(turns)()


def targets(product, url):
    return {target.rpartition("/")[2] for source, target in product.links() if source == url}


def test_a_site_that_needs_the_lenient_reader_is_crawled_with_every_pause(product, serve):
    times = []

    def answer(request):
        times.append(time.monotonic())
        pages = {b"/robots.txt": b"User-agent: *\nDisallow: /no", b"/": b"<a href=/a>a</a><a href=/no>no</a>"}
        return wire(pages.get(request.split()[1], b"<p>A"), b"no colon")

    server = serve(answer)
    product.crawl(server.url(), DNS_OVERRIDES=json.dumps({"www.uni.test": server.address, "*": []}), DOWNLOAD_DELAY=0.3)
    assert [request.split()[1] for request in server.requests] == [b"/robots.txt", b"/robots.txt", b"/", b"/a"]
    assert min(second - first for first, second in itertools.pairwise(times)) >= 0.3
    assert [page.error for page in product.pages().values()] == [None, None]


def test_a_kept_connection_that_dies_costs_a_turn_and_no_try(product, web):
    site = web.site(routes={"/": in_turn(lambda: Answer(status=None), html)})
    product.crawl(site.url(), RETRY_TIMES=0, DOWNLOAD_DELAY=0.3)
    assert (site.paths, product.pages()[site.url()].status) == (["/", "/"], 200)
    assert min(seconds for _, seconds in web.pauses(site.address)) >= 0.3


def test_a_page_that_was_cut_short_is_tried_again(product, web):
    site = web.site(routes={"/": in_turn(lambda: cut("/a"), lambda: html("/a", "/b")), "*": html()})
    product.crawl(site.url())
    assert (product.pages()[site.url()].error, targets(product, site.url())) == (None, {"a", "b"})


def test_a_site_whose_every_length_is_too_long_is_crawled_and_marked(product, web):
    paths = [f"/{number}" for number in range(8)]
    site = web.site(routes={"*": lambda asked: cut(*paths, text=asked.path)})
    assert "set aside" not in product.crawl(site.url()).err
    pages = {url: (page.status, page.error) for url, page in product.pages().items()}
    assert pages == {site.url(path): (200, CUT_SHORT) for path in ("/", *paths)}
    assert sorted(site.paths) == sorted(["/", *paths] * 2)


def test_the_start_of_a_page_replaces_an_earlier_start_but_never_a_whole_copy(product, web):
    site = web.site(routes={"*": html()})

    def visit(make, *hrefs):
        site.routes["/"] = lambda _: make(*hrefs)
        product.crawl(site.url(), REVISIT_DAYS=0)
        return targets(product, site.url()), product.pages()[site.url()].error

    assert visit(cut, "/a") == ({"a"}, CUT_SHORT)
    assert visit(cut, "/b") == ({"b"}, CUT_SHORT)
    assert visit(html, "/b", "/c") == ({"b", "c"}, None)
    assert visit(cut, "/b") == visit(cut, "/d") == ({"b", "c"}, CUT_SHORT)


def test_the_start_of_a_page_does_not_pass_for_whole_in_a_warc_file(product, web):
    site = web.site(routes={"/": in_turn(lambda: html("/a", "/b"), lambda: cut("/a")), "*": html()})
    for days in (30, 0):
        product.crawl(site.url(), WARC_STORE="warcs", REVISIT_DAYS=days)
    product.run("ingest", "again", "warcs")
    assert set(product.links("again")) == {(site.url(), site.url(path)) for path in ("/a", "/b")}


def test_a_robots_txt_that_was_cut_short_does_not_pass_for_whole(product, web):
    rules, start = b"User-agent: *\nDisallow: /private\n", {"headers": {"Content-Length": 99}, "mime": "text/plain"}
    site = web.site(routes={"/robots.txt": lambda _: Answer(iter([rules[: 9 + len(web.log)]]), **start), "*": html()})
    assert CUT_SHORT in product.crawl(site.url(), code=None).err
    assert site.paths == []


def test_a_sitemap_that_was_cut_short_is_read_and_marked(product, web):
    site = web.site(routes={"*": html()})
    start = f"<urlset><url><loc>{site.url('/listed')}</loc></url><url>".encode()
    site.routes["/robots.txt"] = plain(f"Sitemap: {site.url('/map.xml')}")
    site.routes["/map.xml"] = lambda _: Answer(iter([start]), mime="text/xml", headers={"Content-Length": 999})
    product.crawl(site.url())
    assert "/listed" in site.paths
    assert [row.error for row in product.query("select error from store.sitemaps")] == [CUT_SHORT]


def test_an_impossible_tls_setting_is_refused_in_a_sentence(product, web):
    complaint = product.crawl(web.site().url(), code=None, DOWNLOAD_TLS_MIN_VERSION="1.2").complaint
    assert "make it one of TLSv1.0, TLSv1.1" in complaint


def test_a_robots_txt_whose_length_is_always_wrong_is_obeyed(product, web):
    wrong = {"headers": {"Content-Length": 99}, "mime": "text/plain"}
    site = web.site(routes={"/": html("/open", "/private"), "*": html()})
    site.routes["/robots.txt"] = lambda _: Answer(iter([b"User-agent: *\nDisallow: /private\n"]), **wrong)
    product.crawl(site.url())
    assert site.paths == ["/", "/open"]
