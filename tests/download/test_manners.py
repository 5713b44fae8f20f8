"""A webmaster who reads the server's log has nothing to complain of."""

import time
from email.utils import formatdate
from itertools import pairwise

import pytest
from scrapy.http import Headers

from crawlproj.download.gate import Pace
from crawlproj.download.retry_after import retry_after
from tests.support.product import wait_until
from tests.support.web import Answer, html, moved, plain


def leaves(count, **answer):
    return {"/": html(*(f"/{number}" for number in range(count)), **answer), "*": html(**answer)}


def then(*answers):
    """Give each answer once, and the last from then on."""
    left = list(answers)
    return lambda asked: left.pop(0) if len(left) > 1 else left[0]


def test_hosts_on_one_address_share_a_turn_and_the_pause_runs_from_the_responses_end(product, web):
    sites = [web.site(f"{name}.uni.test", leaves(2, wait=0.05), address="127.0.7.1") for name in "abc"]
    product.crawl([site.url() for site in sites], DOWNLOAD_DELAY=0.1)
    assert len(web.urls) == 9
    assert min(pause for _, pause in web.pauses("127.0.7.1")) >= 0.1


def test_the_default_pause_is_a_second_and_holds_across_a_restart(product, web):
    site = web.site(routes={"/robots.txt": plain("User-agent: *\nCrawl-delay: 2.5"), **leaves(1)})
    other = web.site("other.uni.test", leaves(0))
    for budget in (2, 1):
        product.crawl([site.url(), other.url()], DOWNLOAD_DELAY=None, DELAY_FACTOR=None, CLOSESPIDER_PAGECOUNT=budget)
    assert site.paths == ["/", "/0"]
    assert min(pause for _, pause in web.pauses(site.address)) >= 2.5
    assert min(pause for _, pause in web.pauses(other.address)) >= 1


def test_crawls_that_run_at_once_take_turns_at_a_server(product, web):
    sites = [web.site(f"{name}.uni.test", leaves(12, wait=0.02), address="127.0.7.1") for name in "ab"]
    for running in [product.start(site.url(), crawl=site.host, DOWNLOAD_DELAY=0.3) for site in sites]:
        running.finish()
    assert [len(site.paths) for site in sites] == [13, 13]
    assert min(pause for _, pause in web.pauses("127.0.7.1")) >= 0.3
    assert sum(first.site is not second.site for first, second in pairwise(web.log)) >= 4  # neither is starved


def test_a_crawl_that_is_killed_leaves_its_server_to_the_others(product, web):
    site = web.site(routes={"/": html("/slow"), "/slow": html(wait=30), "/other": html()})
    first = product.start(site.url(), DOWNLOAD_DELAY=0.1)
    wait_until(lambda: "/slow" in site.paths)
    second = product.start(site.url("/other"), crawl="second", DOWNLOAD_DELAY=0.1)
    wait_until(lambda: product.outcomes("second"))
    time.sleep(0.5)
    assert len(site.log) == 3
    first.kill()
    second.finish()
    assert site.paths[-1] == "/other"


def test_a_crawl_carries_on_as_politely_as_it_began_and_keeps_its_text(product, web):
    site = web.site(routes={"/": html("/a", "/b", "/private", text="Home."), "*": html(text="A page.")})
    options = {"CONTACT": "me@lab.test", "URL_DENY": "/private", "KEEP_TEXT": True, "DOWNLOAD_DELAY": 1.2}
    product.crawl(site.url(), CLOSESPIDER_PAGECOUNT=2, **options)
    web.log.clear()
    assert "DOWNLOAD_DELAY=1.2" in product.crawl(None, REVISIT_DAYS=0, DOWNLOAD_DELAY=None).err
    assert sorted(site.paths) == ["/", "/a", "/b"]
    assert min(pause for _, pause in web.pauses(site.address)) >= 1.2
    assert all("me@lab.test" in asked.headers["User-Agent"] for asked in site.log)
    assert len(product.query("select * from texts")) == 3

    product.crawl(None, REVISIT_DAYS=0, URL_DENY="", KEEP_TEXT=False)
    assert "/private" in site.paths
    assert product.query("select * from texts") == []


def test_a_slow_response_earns_a_longer_pause(product, web):
    site = web.site(routes={"/": html("/next", wait=0.2), "/next": html()})
    product.crawl(site.url(), DELAY_FACTOR=5)
    assert web.pauses(site.address)[-1][1] >= 1


def test_a_large_response_earns_a_longer_pause_and_jitter_only_lengthens():
    assert Pace(1, 5, 0).pause(0.01, 10_000_000) == 50
    pauses = [Pace(10, 5, 1).pause(0.01, 1000) for _ in range(500)]
    assert 10 <= min(pauses) < 11 < 19 < max(pauses) <= 20


def test_retry_after_holds_the_whole_server(product, web):
    busy = then(Answer(status=429, headers={"Retry-After": "1"}), html())
    site = web.site(routes={"/": busy})
    neighbour = web.site("next-door.uni.test", leaves(5), address=site.address)
    product.crawl([site.url(), neighbour.url()])
    assert [pause >= 1 for asked, pause in web.pauses(site.address) if asked.status == 429] == [True]
    assert product.pages()[site.url()].status == 200


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "120"}, 120),
        ({"Retry-After": "Fri, 01 Jan 2010 00:01:00 GMT", "Date": "Fri, 01 Jan 2010 00:00:00 GMT"}, 60),
        ({"Retry-After": formatdate(time.time() - 60, usegmt=True)}, 0),
        ({"Retry-After": "9" * 400}, 7 * 86400),
        *(({"Retry-After": nonsense}, 0) for nonsense in ("soon", "-5", "nan", "")),
    ],
)
def test_retry_after_is_seconds_or_a_date(headers, seconds):
    assert retry_after(Headers(headers)) == seconds


def test_a_server_that_asks_for_a_day_is_left_alone_by_the_next_run_too(product, web):
    site = web.site(routes={"/": html("/a", "/b"), "*": Answer(status=503, headers={"Retry-After": "86400"})})
    for _ in range(2):
        assert "set aside: it asked for a long pause" in product.crawl(site.url()).err
        assert len(site.log) == 3


def test_a_failing_host_is_backed_off_and_set_aside_without_its_neighbour(product, web):
    sick = web.site("sick.uni.test", {"/": html(*map(str, range(30))), "*": Answer(status=503)})
    well = web.site("well.uni.test", leaves(20), address=sick.address)
    result = product.crawl([sick.url(), well.url()], domains="uni.test")
    assert len(well.paths) == 21
    failures = [asked.began for asked in sick.log if asked.status == 503]
    assert len(failures) == 6
    assert failures[-1] - failures[-2] > 8 * 0.2
    assert f"{sick.origin} is set aside: HTTP 503" in result.err
    assert list(product.outcomes().values()).count("pending") == 30
    assert "HTTP 503" in product.run("status", "test").out

    sick.routes["*"] = html()
    assert "is complete" in product.crawl(None).err
    assert len(product.pages()) == 52


def test_a_site_set_aside_is_tried_again_while_other_work_lasts(product, web):
    sick = web.site("sick.uni.test", {"/robots.txt": then(*[Answer(status=500)] * 3, plain("")), "/": html()})
    well = web.site("well.uni.test")
    well.routes["*"] = lambda asked: html(*([] if sick.paths else [f"/{len(well.log)}"]), wait=0.1)
    assert "is set aside" in product.crawl([sick.url(), well.url()], DEPTH_LIMIT=0).err
    assert sick.paths == ["/"]


def test_a_few_broken_pages_do_not_make_a_broken_site(product, web):
    broken = [f"/broken{number}" for number in range(7)]
    site = web.site(routes={"/": html(*broken, *map(str, range(8))), "*": html()})
    site.routes |= dict.fromkeys(broken, Answer(status=500))
    assert "is complete" in product.crawl(site.url(), RETRY_TIMES=1).err
    assert [site.paths.count(path) for path in broken] == [2] * 7
    assert {product.pages()[site.url(path)].status for path in broken} == {500}


def test_a_hang_up_is_retried_only_through_the_gate(product, web):
    site = web.site(routes={"/": html("/flaky"), "/flaky": then(Answer(status=None), html())})
    product.crawl(site.url(), DOWNLOAD_DELAY=0.2)
    assert site.paths == ["/", "/flaky", "/flaky"]
    assert min(pause for _, pause in web.pauses(site.address)) >= 0.2


def test_a_slow_host_holds_up_no_other(product, web):
    quick = web.site("quick.uni.test", leaves(30))

    def until_the_other_is_done(asked):
        wait_until(lambda: len(quick.paths) == 31)
        return html()

    slow = web.site("slow.uni.test", {"/": until_the_other_is_done})
    product.crawl([slow.url(), quick.url()])
    assert product.pages()[slow.url()].status == 200


def test_the_user_agent_is_honest_and_carries_the_contact(product, web):
    site = web.site(routes=leaves(0))
    product.crawl(site.url(), CONTACT="https://lab.test/crawler")
    assert {asked.headers["User-Agent"] for asked in site.log} == {"crawlproj/0.1.0 (+https://lab.test/crawler)"}


def test_what_a_robots_txt_status_means(product, web):
    files = web.site("files.elsewhere.test", {"/rules": plain("User-agent: *\nDisallow: /0")})
    answers = {
        "absent": plain("User-agent: *\nDisallow: /", status=403),
        "moved": moved(files.url("/rules")),
        "looping": moved("/robots.txt"),
        "busy": Answer(status=429),
        "down": Answer(status=503),
        "mute": Answer(status=None),
    }
    sites = {name: web.site(f"{name}.uni.test", {"/robots.txt": a, **leaves(1)}) for name, a in answers.items()}
    product.crawl([site.url() for site in sites.values()])
    assert {name: site.paths for name, site in sites.items()} == {
        "absent": ["/", "/0"],
        "moved": ["/"],
        "looping": ["/", "/0"],
        "busy": [],
        "down": [],
        "mute": [],
    }
    assert product.outcomes()[sites["down"].url()] == "pending"


def test_each_port_has_its_own_robots_txt(product, web):
    closed = web.site(routes={"/robots.txt": plain("User-agent: *\nDisallow: /"), **leaves(0)})
    site = web.site(routes={"/": html(closed.url())})
    product.crawl(site.url())
    assert (site.paths, closed.paths, len(closed.log)) == (["/"], [], 1)


def test_robots_txt_is_read_again_and_a_change_works_both_ways(product, web):
    rules = then(plain("User-agent: *\nDisallow: /a"), plain("User-agent: *\nDisallow: /b"))
    site = web.site(routes={"/robots.txt": rules, "/": html("/a", "/slow"), "/slow": html("/b", wait=1.6), "*": html()})
    product.crawl(site.url(), ROBOTSTXT_REFRESH=1.5)
    assert site.paths == ["/", "/slow", "/a"]


def test_a_copy_of_robots_txt_serves_for_a_day_and_no_longer(product, web):
    rules = then(plain("User-agent: *\nDisallow: /0"), Answer(status=503))
    site = web.site(routes={"/robots.txt": rules, **leaves(3)})
    product.crawl(site.url(), CLOSESPIDER_PAGECOUNT=1)
    product.query("update store.robots set fetched_at = now() - interval '23 hours' returning id")
    product.crawl(site.url(), CLOSESPIDER_PAGECOUNT=1)
    product.query("update store.robots set fetched_at = now() - interval '25 hours' returning id")
    assert "robots.txt cannot be read" in product.crawl(site.url()).err
    assert len(site.paths) == 2
    assert "/0" not in site.paths


def test_the_gentle_preset_is_applied_and_yields_to_the_command_line(product, web):
    site = web.site(routes=leaves(0))
    product.crawl(site.url(), PRESET="gentle", DELAY_FACTOR=None)
    settings = product.query("select settings from crawls")[0].settings
    assert (settings["DOWNLOAD_DELAY"], settings["DOWNLOAD_DELAY_JITTER"], settings["DELAY_FACTOR"]) == ("0", 1, 10)
