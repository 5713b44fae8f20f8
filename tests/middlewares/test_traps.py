"""Endless sites are cut short, and honest ones that resemble them are not."""

import random
import string
from collections import deque
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlproj.items import Kind
from crawlproj.parsing import seen_features
from crawlproj.parsing.fingerprints import fingerprint, fingerprint_across_hosts
from crawlproj.parsing.pages import PageReader
from crawlproj.parsing.sessions import SessionIds
from crawlproj.parsing.traps import TrapDetector
from crawlproj.parsing.url_shapes import repetition
from crawlproj.parsing.urls import normalise
from tests.support import sites
from tests.support.sites import page, prose, serial, token
from tests.support.web import Answer, html, moved

HOME, HTML = "http://a.test/", {b"content-type": [b"text/html"]}


def crawl(serve, most=6_000, learnt=None):
    """Crawl a site in memory with no depth limit, and return the URLs that were fetched."""
    detector = TrapDetector(150)
    sessions = SessionIds(lambda _, name, __: None if learnt is None else learnt.append(name))
    queue, kinds, fetched = deque([HOME]), {HOME: Kind.PAGE}, set()
    while queue and len(fetched) < most:
        parts = urlsplit(url := queue.popleft())
        suspect = kinds[url] == Kind.SUSPECT
        if url in fetched or repetition(url) or sessions.repeated(url) or (suspect and detector.judge(url)):
            continue
        fetched.add(url)
        body = serve(parts.path, {name: values[-1] for name, values in parse_qs(parts.query).items()}, url)
        read, document = PageReader().read(url, 200, HTML, body.encode())
        found = (fingerprint if detector.is_original(url) else fingerprint_across_hosts)(document)
        sessions.review(read, found and found.digest)
        if found:
            detector.review(read, found, suspect)
        better = {
            k.target: k.kind for k in read.links if k.kind > kinds.get(k.target, -9) and "share.test" not in k.target
        }
        kinds |= better
        queue.extend(better)
    return fetched


@pytest.mark.parametrize(
    "trap",
    [
        *(sites.deepening, sites.soft_404, sites.soft_404_with_file_names),
        *(sites.filters, sites.filters_in_the_path, sites.filters_as_folders),
        *(sites.filters_that_are_printed, sites.filters_with_labels_and_products),
        *(sites.unknown_session_id, sites.session_id_and_timing, sites.short_session_id_and_timing),
        *(sites.session_id_in_the_path, sites.past_the_last_page, sites.results_past_the_end),
        *(sites.months, sites.months_and_days, sites.month_grids),
        *(sites.wiki, sites.subdomains, sites.subdomains_with_paths, sites.deepening_subdomains),
    ],
)
def test_an_endless_site_is_cut_short(trap):
    # Each of the first filter pages shows some product for the first time, so all its links are followed.
    assert len(crawl(trap)) < (1_000 if trap is sites.filters_with_labels_and_products else 600)


@pytest.mark.parametrize(
    ("site", "size"),
    [
        *((sites.framed, 1001), (sites.mirrors, 1641), (sites.news_archive, 802), (sites.gallery, 600)),
        *((sites.comic_of_twenty_years, 2661), (sites.comic_with_a_strip_in_each_folder, 666)),
        *((sites.daily_weather, 732), (sites.daily_rate, 732), (sites.daily_verses, 732)),
        *((sites.table_of_figures, 500), (sites.folder_listings, 688)),
        *((sites.blog_host, 1600), (sites.departments_without_text, 1500), (sites.mirror_host, 600)),
    ],
)
def test_an_honest_site_is_crawled_whole(site, size):
    assert len(crawl(site)) == size


@pytest.mark.parametrize(
    ("site", "pattern", "size"),
    [
        (sites.catalogue, "/item?id={}", 1500),
        (sites.filters_with_labels_and_products, "/item{}", 40),
        (sites.wiki, "/wiki/A{}", 30),
    ],
)
def test_the_real_pages_among_redundant_ones_are_all_fetched(site, pattern, size):
    assert {HOME[:-1] + pattern.format(number) for number in range(size)} - crawl(site) == set()


def articles(name, sticky):
    def serve(path, query, url):
        number, value = int(path[2:] or 0), (sticky and query.get(name)) or token()
        targets = ["/", "/p1", "/p2", *(f"/p{n}" for n in range(3 * number, 3 * number + 4) if 0 < n < 500)]
        return page(f"{prose(path)} Made in {sites.timing()} s", *(f"{t}?{name}={value}" for t in targets))

    return serve


@pytest.mark.parametrize(("name", "sticky"), [("sid", True), ("sid", False), ("ticket", False)])
def test_a_session_id_is_dropped_once_the_site_has_shown_it(name, sticky):
    fetched = crawl(articles(name, sticky), learnt=(learnt := []))
    assert learnt == [name]
    assert {HOME + f"p{number}" for number in range(50, 500)} <= fetched
    assert len(fetched) < 560


def test_a_token_that_names_content_stays_though_some_pages_ignore_it():
    def serve(path, query, url):
        if path == "/":
            return page("Talks", *(f"/talk?session={token(n)}" for n in range(30)))
        tabs = (f"/{tab}?session={query['session']}" for tab in ("talk", "edit", "share", "print", "rate"))
        return page(prose(url), *tabs) if path == "/talk" else page(f"Log in to {path}")

    assert len(crawl(serve, learnt=(learnt := []))) == 1 + 30 * 5
    assert learnt == []


def test_a_known_session_id_stays_where_one_page_is_listed_under_several_values():
    (sessions := SessionIds(print)).add(HOME[:-1], "sid")
    kept = [f"/talk?sid={token(1)}", f"/talk?sid={token(2)}", "/story?sid=12"]
    body = page("", *kept, f"/a?x=1&sid={token(3)}", "/a?x=1", f"/?sid={token(3)}")
    read, _ = PageReader().read(HOME, 200, HTML, body.encode())
    sessions.review(read, None)
    assert [link.target.removeprefix(HOME[:-1]) for link in read.links] == [*kept, "/a?x=1"]


def test_features_are_remembered_for_a_generation_and_then_forgotten(monkeypatch):
    monkeypatch.setattr(seen_features, "GENERATION", 100)
    seen, rng = seen_features.SeenFeatures(), random.Random(0)
    first, second, third = ([rng.getrandbits(32) for _ in range(101)] for _ in range(3))
    assert [seen.add("a", first), seen.has_all("a", first), seen.has_all("b", first)] == [True, True, False]
    assert [seen.add("a", second), seen.add("a", third), seen.has_all("a", first)] == [True, True, False]


PIECES = [
    *"/?&=%;.-_ 1²٣İ<>",
    "%25",
    "2020/01",
    "a",
    "sid=",
    token(0),
    "<a href=",
    "<img src=",
    "<footer>",
    "//b.a.test/",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(*[st.lists(st.sampled_from(PIECES), max_size=25).map("".join)] * 2)
def test_any_page_can_be_judged_and_repeats_itself(path, markup):
    read, document = PageReader().read(url := normalise(HOME + path), 200, HTML, page(markup, path, "?x").encode())
    detector = TrapDetector(1)
    if found := fingerprint_across_hosts(document):
        detector.review(read, found, suspect=False)
        assert detector.judge(url) is None
        detector.review(read, found, suspect=True)
        assert detector.judge(url) is not None


@pytest.mark.parametrize("piece", ["1", "1,", "1.1 ", "a1", "a ", "1-", "1:1", string.ascii_letters])
def test_a_long_run_of_one_thing_is_read_within_the_parser_limits(piece):
    _, document = PageReader().read(f"{HOME}?page=1&day=2", 200, HTML, (piece * (400_000 // len(piece))).encode())
    assert len(fingerprint(document).content) <= 2


def test_a_learnt_session_id_is_explained_and_outlasts_the_run(product, web):
    def answer(asked):
        parts, mint = urlsplit(asked.path), token()
        names = ["/", "/a", "/b", "/c", *(["/late"] if parts.path == "/c" else [])]
        return Answer(body=page(prose(parts.path), *(f"{name}?sid={mint}" for name in names[parts.path != "/" :])))

    site = web.site(routes={"*": answer})
    product.crawl(site.url(), CLOSESPIDER_PAGECOUNT=1)
    product.crawl(site.url())
    assert sorted(site.paths) == ["/", "/a", "/b", "/c", "/late"]
    lines = product.run("explain", "test", site.url(f"/late?utm_source=x&sid={token()}")).out.splitlines()
    assert lines[0] == site.url("/late")
    assert lines[1].startswith("The parameter utm_source is dropped from every URL")
    assert lines[2].endswith(f"as a session id: {site.url()} added one value of it to 4 of its links.")


def test_a_seed_keeps_a_parameter_that_is_named_like_a_session_id(product, web):
    paths = [f"/talk?session={token(1)}", "/form?cfid=7", f"/story?sid={token(2)}"]
    site = web.site(routes={"*": html()})
    product.crawl([site.url(path) for path in paths])
    assert sorted(site.paths) == sorted(paths)


def test_a_crawl_stops_opening_hosts_that_only_repeat_each_other(product, web):
    hosts = [f"h{number}.uni.test" for number in range(12)]
    chain = [web.site(host) for host in hosts]
    for site, following in zip(chain, chain[1:] + chain[:1], strict=True):
        site.routes["/"] = Answer(body=page(f"{site.origin} is for sale", following.url()))
    product.crawl(chain[0].url(), domains="uni.test", TRAP_CREDIT=3)
    assert [bool(site.paths) for site in chain] == [True] * 5 + [False] * 7
    assert "only hosts that repeat others" in product.run("explain", "test", chain[5].url()).out


@pytest.mark.parametrize(
    ("path", "part"),
    [
        ("/ab/x/ab/x/ab/x/ab/", "ab"),
        ("/s?k=1&amp;k=1&amp;amp;k=1&k=1", "k=1"),
        ("/docs/api/docs/api/docs", None),
        ("/0/0/0/0/0/tile", None),
        ("/a/a/a/a/aardvark", None),
        ("/s?id=1&id=2&id=3&id=4&id=5", None),
    ],
)
def test_repetition_in_a_url(path, part):
    assert repetition(f"http://a.test{path}") == part


def test_a_crawl_records_and_names_its_traps(product, web):
    hops = web.site("hops.uni.test", {"*": lambda asked: moved(f"/{next(serial)}")})
    nest = web.site("nest.uni.test", {"*": html("ab/", "cd/")})
    loop = web.site("loop.uni.test", {"/": moved("/b"), "/b": moved("/")})
    product.crawl([hops.url(), nest.url(), loop.url()], REDIRECT_MAX_TIMES=5, TRAP_CREDIT=10)
    assert (len(hops.paths), loop.paths) == (6, ["/", "/b"])
    assert 3 + 10 <= len(nest.paths) < 40
    trapped = product.run("status", "test").out.partition("Sites with traps")[2]
    assert [site.origin in trapped for site in (hops, nest, loop)] == [True, True, False]
