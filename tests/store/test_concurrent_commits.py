"""Workers that commit at the same time, in threads with a connection each."""

import logging
import random
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from crawlproj.frontier.enqueuer import new_target
from crawlproj.items import Link, Page
from crawlproj.store.crawling.batch import Batch
from crawlproj.store.crawling.commit import commit
from crawlproj.store.crawling.runs import begin_run
from crawlproj.store.crawling.workers import spend
from crawlproj.store.crawls import ensure_crawl, get_crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import row_id
from crawlproj.store.setups import Setup, store_setup, stored_setup
from tests.support.product import WRONG_TALLIES, wait_until

CRAWL = 1
WAITING = "select count(*) from pg_stat_activity where wait_event_type = 'Lock' and datname = current_database()"


@pytest.fixture(autouse=True)
def crawl(database):
    assert ensure_crawl(database, "test", "domain", {}).id == CRAWL


@pytest.fixture
def other(database_url):
    with Database(database_url) as other:
        yield other


def url(number):
    return f"http://s{number % 5}.test/{number}"


def offering(depths, batch=None):
    batch = Batch() if batch is None else batch
    for number, depth in depths.items():
        target = new_target(CRAWL, url(number), depth)
        if depth < batch.offers.get(target.id, {"depth": depth + 1})["depth"]:
            row = {"id": target.id, "site_id": target.site_id, "url": target.url, "depth": depth}
            batch.offers[target.id] = row | {"kind": target.kind, "outcome": "pending"}
    return batch


def fetched(number, depth, targets, batch=None):
    batch = offering(dict.fromkeys(targets, depth + 1), batch)
    page = Page(url=url(number), status=200, fetched_at=datetime.now(UTC), links=[Link(url(n)) for n in targets])
    batch.add_page(new_target(CRAWL, url(number), depth), page, [row_id(CRAWL, url(n)) for n in targets], False)
    return batch


def stored_depths(database):
    return {int(row.url.rpartition("/")[2]): row.depth for row in database.rows("select url, depth from store.urls")}


def overlap(database, other, first, second):
    """Begin the second commit while the first holds its locks."""
    with ThreadPoolExecutor() as pool, Database(database.url) as watcher:
        with database.transaction():
            commit(database, CRAWL, first, shared=True)
            later = pool.submit(commit, other, CRAWL, second, True)
            wait_until(lambda: later.done() or watcher.value(WAITING))
            waited = not later.done()
        later.result()
    return waited


def test_commits_for_different_sites_do_not_wait_for_each_other(database, other):
    commit(database, CRAWL, offering({0: 0, 1: 0, 2: 0}))
    assert not overlap(database, other, fetched(0, 0, [2, 5]), fetched(1, 0, [2, 6]))
    assert database.rows(WRONG_TALLIES) == []


@pytest.mark.parametrize("order", [1, -1])
def test_a_depth_lowered_while_the_page_is_being_stored_reaches_its_links(database, other, order):
    commit(database, CRAWL, offering({0: 0, 1: 7}))
    assert overlap(database, other, *[fetched(0, 0, [1]), fetched(1, 7, [2])][::order])
    assert stored_depths(database) == {0: 0, 1: 1, 2: 2}


@pytest.mark.parametrize("order", [1, -1])
def test_a_site_that_gains_a_url_as_it_is_retired_stays_waiting(database, other, order):
    commit(database, CRAWL, offering({0: 0, 1: 0}))
    retiring, site_id = fetched(1, 0, []), row_id(CRAWL, "http://s1.test")
    retiring.retired[site_id] = {"id": site_id, "failures": 0, "rest": 0}
    assert overlap(database, other, *[fetched(0, 0, [6]), retiring][::order])
    assert database.value("select waiting from store.sites where id = %s", [site_id])


def test_a_commit_that_waits_too_long_is_repeated_alone(database, other, caplog):
    caplog.set_level(logging.DEBUG)
    commit(database, CRAWL, offering({0: 0}))
    with ThreadPoolExecutor() as pool:
        with database.transaction():
            database.run("select from store.urls for update")
            later = pool.submit(commit, other, CRAWL, fetched(0, 0, [1]), True)
            wait_until(lambda: "repeated alone" in caplog.text)
        later.result()
    assert stored_depths(database) == {0: 0, 1: 1}


def test_a_commit_is_one_round_trip(database):
    class Counting(database.connection.cursor().__class__):
        def execute(self, *arguments):
            sent.append(arguments)
            super().execute(*arguments)

    commit(database, CRAWL, fetched(1, 7, [2], fetched(2, 8, [3], offering({0: 0, 1: 7}))))
    sent, database.connection.cursor_factory = [], Counting
    commit(database, CRAWL, fetched(0, 0, [1]), shared=True)
    assert len(sent) == 1
    assert stored_depths(database) == {0: 0, 1: 1, 2: 2, 3: 3}


@pytest.mark.parametrize("seed", [1, 2])
def test_pages_committed_at_once_in_any_order_end_with_the_depths_of_a_plain_search(database, seed):
    chance, size = random.Random(seed), 400
    links = {n: list({(n + 1) % size, *chance.sample(range(size), 2)} - {n}) for n in range(size)}
    commit(database, CRAWL, offering(dict.fromkeys(links, size) | {0: 0}))
    order, together = chance.sample(range(size), size), threading.Barrier(4)

    def work(numbers):
        with Database(database.url) as own:
            together.wait()
            for start in range(0, len(numbers), 5):
                batch, known = Batch(), stored_depths(own)
                for number in numbers[start : start + 5]:
                    fetched(number, known[number], links[number], batch)
                commit(own, CRAWL, batch, shared=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [order[n::4] for n in range(4)]))
    depths, queue = {0: 0}, deque([0])
    while queue:
        for target in set(links[source := queue.popleft()]) - depths.keys():
            depths[target] = depths[source] + 1
            queue.append(target)
    assert stored_depths(database) == depths
    assert database.rows(WRONG_TALLIES) == []


def test_workers_take_exactly_the_budget_between_them(database):
    def take(wanted):
        with Database(database.url) as own:
            return sum(spend(own, CRAWL, wanted, 100) for _ in range(20))

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(take, [1, 3, 7])) == 100


def test_a_worker_that_joins_keeps_the_seeds_that_were_added_while_it_started(database):
    joining = replace(get_crawl(database, "test"), seeds=[url(0)], running=True)
    commit(database, CRAWL, Batch(seeds=[url(1)]), shared=True)
    begin_run(database, joining, {}, {})
    stored = get_crawl(database, "test")
    assert (stored.seeds, stored.domains) == ([url(1), url(0)], None)


def test_workers_that_join_at_once_all_store_their_setup(database, database_url):
    def join(number):
        with Database(database_url) as own:
            for _ in range(50):
                store_setup(own, CRAWL, Setup(kept={"DEPTH_LIMIT": number}))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(join, range(4)))
    assert stored_setup(database, CRAWL).kept["DEPTH_LIMIT"] in range(4)
