"""The stored graph is the true graph."""

import os
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.product import wait_until
from tests.support.random_web import RandomWeb
from tests.support.web import Answer, html, moved, plain


@pytest.mark.parametrize(("seed", "limit", "level"), [(1, 15, "INFO"), (2, 3, "INFO"), (3, 4, "DEBUG")])
def test_a_crawl_finds_what_a_plain_search_finds_whichever_server_is_slow(product, web, seed, limit, level):
    truth = RandomWeb(web, seed, wait=0.08)
    product.crawl(truth.seed, domains="uni.test", DEPTH_LIMIT=limit, LOG_LEVEL=level)
    truth.check(product, limit)
    assert Counter(web.urls) == Counter(truth.depths(limit).keys())


def test_a_frontier_with_room_for_one_site_still_finds_everything(product, web):
    truth = RandomWeb(web, 3, size=60)
    product.crawl(truth.seed, domains="uni.test", FRONTIER_SITES=1)
    truth.check(product)
    assert len(web.urls) == len(set(web.urls))


def test_a_shorter_path_found_late_lowers_descendants_without_a_refetch(product, web):
    fast = web.site("fast.uni.test", {f"/{number}": html(f"/{number + 1}") for number in range(1, 20)})
    slow = web.site("slow.uni.test")

    def once_the_chain_is_cut(asked):
        wait_until(lambda: "/5" in fast.paths)
        return html(fast.url("/4"), wait=0.4)

    slow.routes["/"], fast.routes["/0"] = once_the_chain_is_cut, html("/1", slow.url())
    product.crawl(fast.url("/0"), domains="uni.test", DEPTH_LIMIT=5)
    depths = {url.rpartition("/")[2]: page.depth for url, page in product.pages().items()}
    assert depths == {"": 1, "0": 0, "1": 1, "2": 2, "3": 3, "4": 2, "5": 3, "6": 4, "7": 5}
    assert fast.paths == [f"/{number}" for number in range(8)]


def test_fewest_clicks_go_first(product, web):
    site = web.site(routes={"/": html("/a", "/b"), "/a": html("/a1", "/a2"), "/b": html("/b1"), "*": html()})
    site.routes["/a1"] = html("/deep")
    product.crawl(site.url(), "breadth_first")
    depths = [product.pages()[site.url(path)].depth for path in site.paths]
    assert depths == [0, 1, 1, 2, 2, 2, 3]


def test_every_url_has_an_outcome(product, web):
    stranger = web.site("notuni.test", {"*": html()})
    links = [stranger.url(), "/paper.PDF", "/private/x", "/" + "x" * 3000, "/secret/1", "/robots.txt", "/ok"]
    home = html(*links, head='<link rel="stylesheet" href="/s.css">', text='<a rel="nofollow" href="/spam">spam</a>')
    site = web.site(routes={"/": home, "/ok": html("/far"), "/robots.txt": plain("User-agent: *\nDisallow: /private")})
    product.crawl(site.url(), DEPTH_LIMIT=1, URL_DENY=r"/secret/\d{1,3}")
    outcomes = {url.removeprefix(site.origin)[:12]: outcome for url, outcome in product.outcomes().items()}
    assert outcomes == {
        "/": "fetched",
        "/ok": "fetched",
        "/far": "depth",
        "/paper.PDF": "extension",
        "/private/x": "robots.txt",
        "/xxxxxxxxxxx": "length",
        "/secret/1": "pattern",
        "/robots.txt": "housekeeping",
        "/s.css": "asset",
        "/spam": "nofollow",
        stranger.url()[:12]: "scope",
    }
    assert len(product.links()) == 10
    assert site.paths == ["/", "/ok"]
    assert stranger.log == []


def test_a_link_that_is_followed_revives_a_url_first_seen_as_nofollow(product, web):
    home = html("/a", text='<a rel="nofollow" href="/b">b</a>')
    site = web.site(routes={"/": home, "/a": html("/b"), "/b": html()})
    product.crawl(site.url())
    assert product.pages()[site.url("/b")].depth == 2
    assert product.links()[site.url(), site.url("/b")].nofollow


def test_a_body_that_is_not_html_is_left_unread_but_its_type_and_size_are_kept(product, web):
    sent = []

    def film():
        for _ in range(2000):
            sent.append(1)
            yield b"\0" * 100_000

    answer = Answer(film(), mime="video/mp4", headers={"Content-Length": 200_000_000})
    site = web.site(routes={"/": html("/film", "/notes"), "/film": answer, "/notes": plain("<a href=/x>x</a>")})
    product.crawl(site.url())
    pages = product.pages()
    assert (pages[site.url("/film")].mime, pages[site.url("/film")].size) == ("video/mp4", 200_000_000)
    assert (pages[site.url("/notes")].mime, pages[site.url("/notes")].size) == ("text/plain", 16)
    assert len(sent) < 500
    assert site.paths == ["/", "/film", "/notes"]


def test_urls_reach_the_server_as_written(product, web):
    paths = ["/go?Page", "/x%252Fy", "/a//b", "/q?", "/q", "/p:2", "/s?b=2&a=1", "/t?x=[1]|%7c", "/%7Euser", "/50%"]
    site = web.site(routes={"/": html(*paths), "*": html()})
    product.crawl(site.url())
    assert sorted(site.paths) == sorted(["/", *paths])


def test_noindex_keeps_the_node_and_its_links_but_no_text(product, web):
    shy = html("/next", head='<title>Secret</title><meta name="robots" content="NOINDEX, noserve">', text="<p>Hush.")
    site = web.site(routes={"/": shy, "/next": html(head="<title>Open</title>", text="<p>Some words.</p>")})
    product.crawl(site.url(), KEEP_TEXT=True)
    page = product.pages()[site.url()]
    assert (page.status, page.title, page.robots) == (200, None, "noindex noserve")
    assert product.links()[site.url(), site.url("/next")].anchor == ""
    assert [tuple(row) for row in product.query("select url, text from texts")] == [(site.url("/next"), "Some words.")]


def test_the_scope_follows_a_seed_to_another_sites_root_and_keeps_it(product, web):
    new = web.site("www.new.test", {"*": html()})
    part = web.site("part.new.test", {"*": html()})
    new.routes["/"] = html(part.url("/a"), part.url("/b"))
    old = web.site("www.old.test", {"/": moved(new.url())})
    product.crawl(old.url(), CLOSESPIDER_PAGECOUNT=2)
    product.crawl(old.url())
    assert sorted(part.paths) == ["/a", "/b"]


def test_a_seed_that_redirects_deep_into_another_site_is_reported_and_not_followed(product, web):
    platform = web.site("platform.test", {"*": html()})
    site = web.site(routes={"/": moved(platform.url("/users/uni"))})
    assert f"redirects to {platform.url('/users/uni')}, outside the scope" in product.crawl(site.url()).err
    assert platform.log == []


def test_looser_rules_carry_a_crawl_on_and_a_narrower_scope_is_refused(product, web):
    other = web.site("www.other.test", {"/": html()})
    site = web.site(routes={"/": html("/1", other.url()), "/1": html("/2"), "/2": html("/3"), "/3": html()})
    product.crawl(site.url(), DEPTH_LIMIT=1)
    product.crawl(None, domains="uni.test,other.test", DEPTH_LIMIT=2)
    assert (site.paths, other.paths) == (["/", "/1", "/2"], ["/"])
    assert "covers other.test" in product.crawl(site.url(), domains="uni.test", code=1).complaint
    assert "made by domain" in product.crawl(site.url(), "breadth_first", code=1).complaint


def test_budgets_are_exact_and_a_larger_one_carries_on(product, web):
    sites = [web.site(f"{name}.uni.test", {"/": html(*map(str, range(9))), "*": html()}) for name in "ab"]
    seeds = [site.url() for site in sites]
    assert "page budget" in product.crawl(seeds, HOST_PAGE_BUDGET=4, CLOSESPIDER_PAGECOUNT=5).err
    assert len(web.urls) == 5
    product.crawl(seeds, HOST_PAGE_BUDGET=4)
    assert [len(site.paths) for site in sites] == [4, 4]
    assert Counter(product.outcomes().values()) == {"fetched": 8, "budget": 12}
    product.crawl(seeds, HOST_PAGE_BUDGET=6)
    assert [len(set(site.paths)) for site in sites] == [6, 6]


def test_an_allow_pattern_spares_the_seed(product, web):
    site = web.site(routes={"/": html("/docs/a", "/shop/b"), "*": html()})
    product.crawl(site.url(), URL_ALLOW="/docs/")
    assert site.paths == ["/", "/docs/a"]


@pytest.mark.parametrize(("answer", "flags", "left"), [("n", [], 1), ("y", [], 0), ("n", ["--yes"], 0)])
def test_at_a_terminal_a_crawl_is_deleted_only_on_a_yes(product, answer, flags, left):
    (product.folder / "links.csv").write_text("a,b\n")
    product.run("ingest", "one", "links.csv")
    keyboard, terminal = os.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    command = [sys.executable, "-m", "crawlproj", "delete", "one", *flags]
    assert subprocess.run(command, env=product.environment, stdin=terminal, check=False).returncode == left
    os.close(keyboard)
    os.close(terminal)
    assert len(product.query("select * from crawls")) == left


def test_crawls_in_one_database_are_kept_apart_and_deleted_alone(product, web):
    site = web.site(routes={"/": html("/a"), "/a": html()})
    product.crawl(site.url(), crawl="one")
    product.crawl(site.url(), crawl="two", DEPTH_LIMIT=1)
    product.run("delete", "one")
    assert (product.pages("one"), len(product.pages("two")), len(product.links("two"))) == ({}, 2, 1)
    assert product.query("select count(*) from store.urls")[0][0] == 2
