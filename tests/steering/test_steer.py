"""`steer`, on a crawl that is running, stopped or a fleet."""

import json
import re
import time

import pytest

from tests.fleet.test_fleet import endless, join, server, worker_of  # noqa: F401
from tests.support.product import wait_until
from tests.support.web import Answer, html, moved, plain

PACE = {"domains": "uni.test", "DOWNLOAD_DELAY": 0.1, "TRAP_CREDIT": 0, "DEPTH_LIMIT": 0}


def steer(product, *words):
    """Return the time by which every worker has obeyed."""
    product.run("steer", "test", *words)
    return time.monotonic() + 3


def since(moment, log):
    return [asked for asked in log if asked.began > moment]


@pytest.mark.parametrize("workers", ["a", "ab"])
def test_a_running_crawl_obeys_each_change_and_its_undoing(product, web, join, workers):  # noqa: F811
    seeds, _ = endless(web, 6)
    blocked, slowed, late = web.sites[:2], web.sites[2:4], web.site("late.uni.test", {"/": html()})
    runs = [join(name, seeds, **PACE) for name in workers] if workers[1:] else [product.start(seeds, **PACE)]
    wait_until(lambda: len({worker_of(asked) for asked in web.log}) == len(workers) and len(web.urls) > 30)

    delays = [word for site in slowed for word in ("--delay", f"{site.host}=1")]
    obeyed = steer(product, "--block", "s0.uni.test,s1.uni.test", "--seed", late.url(), *delays)
    wait_until(lambda: all(len(since(obeyed, site.log)) > 2 for site in slowed))
    assert [since(obeyed, site.log) for site in blocked] == [[], []]
    assert min(pause for site in slowed for asked, pause in web.pauses(site.address) if asked.began > obeyed) >= 1
    assert late.paths == ["/"]

    obeyed = steer(product, "--pause")
    time.sleep(4)
    assert since(obeyed, web.log) == []
    assert "paused" in product.run("steer", "test").out

    steer(product, "--delay", "s2.uni.test=3600")
    steer(product, "--resume", "--unblock", "s0.uni.test")
    wait_until(lambda: len(since(obeyed, blocked[0].log)) > 3)
    assert since(obeyed, slowed[0].log + blocked[1].log) == []
    steer(product, "--undelay", "s2.uni.test")
    wait_until(lambda: len(since(obeyed, slowed[0].log)) > 3, 20)

    obeyed = steer(product, "--stop")
    assert all("stopped with steer" in run.finish().err for run in runs)
    assert since(obeyed, web.log) == []
    assert len(web.urls) == len(set(web.urls))


def test_blocks_add_up_and_last_and_undoing_one_fetches_what_it_kept_back(product, web):
    shop = web.site("shop.uni.test", {"*": html()})
    site = web.site(routes={"/": html("/staff/a", "/news/a", "/open", shop.url()), "*": html()})
    product.crawl(site.url(), domains="uni.test", CLOSESPIDER_PAGECOUNT=1)
    web.log.clear()
    steer(product, "--block", site.url("/staff/"))
    steer(product, "--block", site.url("/news/"), "--block", "shop.uni.test")
    assert "3 URLs blocked with steer" in product.crawl(None, REVISIT_DAYS=0).err
    assert (sorted(site.paths), shop.log) == (["/", "/open"], [])
    assert "has blocked shop.uni.test" in product.run("explain", "test", shop.url()).out
    steer(product, "--unblock", site.url("/news/"))
    product.crawl(None)
    assert (site.paths[2:], shop.log) == (["/news/a"], [])


def test_a_refresh_leaves_a_blocked_host_alone_and_keeps_its_pages(product, web):
    shop = web.site("shop.uni.test", {"/": html("/a"), "/a": html()})
    site = web.site(routes={"/": html(shop.url())})
    product.crawl(site.url(), domains="uni.test")
    steer(product, "--block", shop.host)
    web.log.clear()
    product.crawl(None, REVISIT_DAYS=0)
    assert (site.paths, shop.log, len(product.pages())) == (["/"], [], 3)


def test_a_block_for_all_crawls_holds_for_a_later_one_and_for_its_own_requests(product, web):
    closed = web.site("closed.uni.test", {"*": html()})
    mapped = web.site(routes={"/robots.txt": plain(f"Sitemap: {closed.url('/map.xml')}"), "/": html("/on")})
    mapped.routes["/on"] = moved(closed.url("/page"))
    led = web.site("led.uni.test", {"/robots.txt": moved(closed.url("/robots.txt")), "/": html()})
    product.run("steer", "--all", "--block", closed.host)
    product.crawl([mapped.url(), led.url(), f"{closed.host}:{closed.port}"], domains="uni.test", RETRY_TIMES=0)
    assert (mapped.paths, closed.log) == (["/", "/on"], [])
    assert "blocked for all crawls" in product.run("steer", "test", "--unblock", closed.host, code=1).complaint
    product.run("steer", "--all", "--unblock", closed.host)
    product.crawl(None)
    assert "/page" in closed.paths


def test_a_plain_spider_that_starts_afresh_keeps_its_blocks(product, web):
    site = web.site(routes={"*": html()})
    spider = f"import scrapy\nclass S(scrapy.Spider):\n name='test'\n start_urls={[site.url('/a'), site.url('/b')]}\n"
    (product.folder / "plain.py").write_text(spider + " def parse(self, response): pass")
    product.crawl(None, "plain.py", command="runspider", crawl=None)
    steer(product, "--block", site.url("/b"))
    web.log.clear()
    assert "Starting afresh" in product.crawl(None, "plain.py", command="runspider", crawl=None).err
    assert site.paths == ["/a"]


def test_seeds_widen_the_scope_until_they_are_withdrawn(product, web):
    site, new, wrong = (web.site(f"{name}.test", {"/": html("/a"), "/a": html()}) for name in ("uni", "new", "wrong"))
    product.crawl(site.url())
    assert "new.test joins the scope" in product.run("steer", "test", "--seed", f"{new.host}:{new.port}").out
    steer(product, "--seed", wrong.url())
    assert "wrong.test leaves the scope" in product.run("steer", "test", "--unseed", wrong.url()).out
    product.crawl(None)
    assert (new.paths, wrong.log) == (["/", "/a"], [])


def test_a_pause_outlasts_the_run(product, web):
    site = web.site(routes={"/": html("/a"), "/a": html()})
    product.crawl(site.url(), CLOSESPIDER_PAGECOUNT=1)
    steer(product, "--pause")
    web.log.clear()
    assert "is paused" in product.crawl(None, CLOSESPIDER_TIMEOUT=1).err
    assert web.log == []


def test_changes_are_listed_and_reported_with_their_reasons_and_slips_change_nothing(product, web):
    product.crawl(web.site(routes={"/": html("/a"), "/a": html()}).url())
    steer(product, "--block", "shop.uni.test", "--reason", "Asked <by> mail\x1b[2J")
    for words, complaint in {
        "--block a.test --unblock b.test": "There is no block b.test",
        "--delay a.test=soon": "is no pause",
        "--delay a.test=-1": "is no pause",
        "--undelay a.test": "no pause of its own",
        "--unseed http://a.test/": "is not a seed",
        "--stop": "is not running",
        "--all --pause": "Only blocks",
    }.items():
        assert complaint in product.run("steer", "test", *words.split(), code=1).complaint
    assert [row.subjects for row in product.query("select * from steering")] == [["shop.uni.test"]]
    assert "blocked shop.uni.test  Asked <by> mail\ufffd[2J" in product.run("steer", "test").out
    product.run("report", "test", "-o", "report.html")
    assert "blocked shop.uni.test (“Asked &lt;by&gt; mail" in (product.folder / "report.html").read_text()


def test_a_pushed_seed_that_is_more_than_a_plain_get_is_refused(web, server, join):  # noqa: F811
    site = web.site(routes={"*": html()})
    entries = {"/get": {"method": "get", "meta": {}}, "/post": {"method": "POST"}, "/form": {"password": "swordfish"}}
    for path, more in (entries | {"/meta": {"meta": {"job": 1}}}).items():
        server.client.rpush("test:start_urls", json.dumps({"url": site.url(path), **more}))
    server.client.rpush("test:start_urls", '{"url": 7, "password": "swordfish"}')
    said = join("a", site.url()).finish().err
    assert sorted(site.paths) == ["/", "/get"]
    assert re.findall(r"is refused, since it was pushed with (\w+)", said) == ["method", "password", "meta"]
    assert "swordfish" not in said


def test_neither_a_pages_scripts_nor_a_check_of_links_reaches_a_blocked_host(product, web):
    script = Answer("document.body.innerHTML += '<a href=/made>made</a>'", mime="text/javascript")
    closed, opened = (web.site(host, {"*": script}) for host in ("closed.test", "open.test"))
    tags = "".join(f'<script src="{each.url("/a.js")}"></script>' for each in (closed, opened))
    site = web.site(routes={"/": html(closed.url("/x"), opened.url("/x"), text=tags), "*": html()})
    product.run("steer", "--all", "--block", closed.host)
    product.crawl(site.url(), CHECK_LINKS=True, RENDER="always")
    assert (sorted(opened.paths), closed.log) == (["/a.js", "/x"], [])


def test_a_long_pause_outlasts_its_worker_and_can_be_undone_midway(product, web, join):  # noqa: F811
    site, slowed = web.site(routes={"/": html()}), web.site("slow.uni.test", {"/": html()})
    product.crawl(site.url(), **PACE)
    steer(product, "--seed", slowed.url(), "--delay", f"{slowed.host}=600")
    first = join("a", None, **PACE)
    wait_until(lambda: product.query("select from store.robots offset 1"))
    steer(product, "--stop")
    first.finish()
    second = join("b", None, **PACE)
    wait_until(lambda: product.query("select from store.sites where worker is not null"))
    time.sleep(4)
    assert [asked.path for asked in slowed.log] == ["/robots.txt"]
    steer(product, "--undelay", slowed.host)
    second.finish(seconds=30)
    assert slowed.paths == ["/"]
