"""Nothing is lost to Ctrl-C, a crash or a database that fails, and each failure is told in one sentence."""

import os
import signal
import time

import pytest

from crawlproj.frontier.writer import MOST_OFFERS
from crawlproj.services.postgres import Cluster
from crawlproj.store.crawls import ensure_crawl
from tests.support.product import Product, wait_until
from tests.support.random_web import RandomWeb
from tests.support.web import Answer, html, plain

PACE = {"domains": "uni.test", "DOWNLOAD_DELAY": 0.03}


def requested_again(web, before):
    """The URLs that were requested more than once, though their earlier request came before that time."""
    last, again = {}, set()
    for asked in web.log:
        if asked.path != "/robots.txt" and last.get(asked.url, before) < before:
            again.add(asked.url)
        last[asked.url] = asked.began
    return again


def test_ctrl_c_finishes_what_is_under_way_and_nothing_is_repeated(product, web):
    truth = RandomWeb(web, 4, wait=0.05)
    crawl = product.start(truth.seed, **PACE)
    wait_until(lambda: len(web.urls) > 30)
    crawl.process.send_signal(signal.SIGINT)
    assert "stopped: interrupted" in crawl.finish().err
    assert set(product.pages()) == set(web.urls) < set(truth.depths())
    product.crawl(truth.seed, **PACE)
    truth.check(product)
    assert len(web.urls) == len(set(web.urls))


def test_a_second_ctrl_c_drops_the_request_and_leaves_it_pending(product, web):
    site = web.site(routes={"/": html("/slow"), "/slow": html(wait=20)})
    crawl = product.start(site.url())
    wait_until(lambda: "/slow" in site.paths)
    for _ in range(2):
        crawl.process.send_signal(signal.SIGINT)
        time.sleep(0.3)
    crawl.finish(seconds=15)
    assert product.outcomes() == {site.url(): "fetched", site.url("/slow"): "pending"}


def test_after_kill_9_only_the_last_moments_are_repeated(product, web):
    truth = RandomWeb(web, 5, size=400)
    crawl = product.start(truth.seed, **PACE)
    wait_until(lambda: len(web.urls) > 300)
    crawl.kill()
    killed = time.monotonic()
    assert "ended abruptly" in product.run("status").out
    product.crawl(truth.seed, **PACE)
    truth.check(product)
    assert not requested_again(web, killed - 2)


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_a_crawl_outlives_a_restart_of_the_private_database(home, web, tmp_path, blow):
    truth = RandomWeb(web, 6, size=200)
    with Product(tmp_path, web, CRAWLPROJ_HOME=home) as product:
        crawl = product.start(truth.seed, **PACE)
        wait_until(lambda: len(web.urls) > 60)
        os.kill(int((Cluster(home).data / "postmaster.pid").read_text().split()[0]), blow)
        assert "is complete" in crawl.finish().err
        product.run("db", "--url")
        product.environment["CRAWLPROJ_DATABASE_URL"] = Cluster(home).url
        truth.check(product)
    assert len(web.urls) == len(set(web.urls))


def test_seeds_that_a_killed_run_had_stored_but_not_offered_are_not_lost(product, web, database):
    site = web.site(routes={"*": html()})
    ensure_crawl(database, "test", "domain", {})
    database.run("update store.crawls set seeds = %s, domains = '{uni.test}'", [[site.url("/a"), site.url("/b")]])
    product.crawl(None)
    assert sorted(site.paths) == ["/a", "/b"]


def test_more_seeds_than_one_batch_holds_are_all_recorded(product, web):
    site = web.site(routes={"*": html()})
    (product.folder / "seeds.txt").write_text("\n".join(site.url(f"/{n}") for n in range(MOST_OFFERS + 10)))
    product.crawl("seeds.txt", CLOSESPIDER_PAGECOUNT=1)
    assert len(product.outcomes()) == MOST_OFFERS + 10


def test_the_crawl_waits_while_the_database_lags(product, web, database):
    site = web.site(routes={"/": html(*map(str, range(300))), "*": html()})
    crawl = product.start(site.url(), DOWNLOAD_DELAY=0.01)
    wait_until(lambda: len(site.paths) > 20)
    with database.transaction():
        database.run("lock store.pages")
        time.sleep(2)
        asked = len(site.paths)
        time.sleep(0.5)
        assert len(site.paths) == asked < 301
    crawl.finish()
    assert len(product.pages()) == 301


def test_a_crawl_that_is_running_cannot_be_started_or_deleted(product, web):
    site = web.site(routes={"/": html(wait=30)})
    product.start(site.url())
    wait_until(lambda: site.paths)
    assert "running" in product.run("status").out
    for refused in (product.start(site.url()), product.spawn("delete", "test")):
        assert "already running" in refused.finish(code=1).complaint
    assert site.paths == ["/"]


def test_a_failed_write_stops_the_crawl_and_loses_nothing(product, web, database):
    truth = RandomWeb(web, 7, size=40)
    database.run("alter table store.pages add constraint refuses check (id % 4 <> 0)")
    assert "the database refused a write" in product.crawl(truth.seed, code=1, **PACE).complaint
    database.run("alter table store.pages drop constraint refuses")
    product.crawl(truth.seed, **PACE)
    truth.check(product)


def test_a_database_that_stays_away_ends_the_crawl(product, web, database, cluster):
    site = web.site(routes={"/": html(*map(str, range(300))), "*": html()})
    crawl = product.start(site.url(), DOWNLOAD_DELAY=0.05, DATABASE_PATIENCE=1)
    wait_until(lambda: site.paths)
    name, admin = database.value("select current_database()"), cluster.connect()
    admin.autocommit = True
    admin.cursor().execute(f"alter database {name} allow_connections false")
    admin.cursor().execute("select pg_terminate_backend(pid) from pg_stat_activity where datname = %s", [name])
    assert "the database was away" in crawl.finish(code=1).complaint
    admin.cursor().execute(f"alter database {name} allow_connections true")
    admin.close()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"domain": "uni.test"}, "no argument 'domain': the nearest is domains"),
        ({"DOWNLOAD_DELAI": 5}, "the nearest is DOWNLOAD_DELAY"),
        ({"DOWNLOAD_DELAY": "slow"}, "DOWNLOAD_DELAY has a value that cannot be used"),
        ({"DEPTH_LIMIT": -1}, "make it 0 or more"),
        ({"PRESET": "rude"}, "choose one of gentle"),
        ({"URL_DENY": "("}, "not a regular expression"),
        ({"CONTACT": "me\r\nX: 1"}, "one line of ASCII"),
        ({"spider": "domian"}, "no spider named 'domian'"),
        ({"seeds": "missing.txt"}, "missing.txt cannot be read"),
        ({"seeds": None}, "no crawl named 'test' to carry on"),
        ({"DATABASE_URL": "postgresql://me:hunter2@127.0.0.1:1/x"}, "The database cannot be reached"),
        ({"DATABASE_URL": "mysql://me:hunter2@x/y"}, "DATABASE_URL is malformed"),
    ],
)
def test_a_mistake_gets_one_sentence_before_any_request(product, web, options, words):
    site = web.site(routes={"/": html()})
    result = product.crawl(**{"seeds": site.url(), **options}, code=1)
    assert words in result.complaint
    assert result.err.count("\n") == 1
    assert "hunter2" not in result.err
    assert site.log == []


@pytest.mark.parametrize(
    ("routes", "why"),
    [
        ({}, "HTTP 404"),
        ({"/robots.txt": plain("User-agent: *\nDisallow: /")}, "skipped by the rule robots.txt"),
        ({"/robots.txt": Answer(status=None)}, "its robots.txt cannot be read"),
    ],
)
def test_seeds_of_which_none_could_be_fetched_are_a_failure_that_a_later_run_can_mend(product, web, routes, why):
    site = web.site(routes=dict(routes))
    assert f"No seed could be fetched ({site.url()}: {why}" in product.crawl(site.url(), code=1).complaint
    site.routes = {"/": html()}
    product.crawl(site.url())
    assert product.pages()[site.url()].status == 200
