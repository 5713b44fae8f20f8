"""Several workers, as real processes on a real Redis."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress

import pytest
import redis

from crawlproj.services.binaries import find_redis
from tests.engine.test_survival import requested_again
from tests.support.product import Product, wait_until
from tests.support.random_web import RandomWeb
from tests.support.topics import cue_site
from tests.support.web import Answer, html, moved, plain

PACE = {"domains": "uni.test", "DOWNLOAD_DELAY": 0.05}


class RedisServer:
    def __init__(self, home, address="127.0.0.1", options=()):
        with socket.create_server((address, 0)) as probe:
            port = probe.getsockname()[1]
        self._command = [find_redis(home), "--bind", address, "--port", str(port), "--requirepass", "hunter2"]
        self._command += map(str, options)
        self.port = port
        self.url = f"redis://:hunter2@{address}:{port}"
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        self._process = subprocess.Popen([*self._command, "--save", ""], stdout=subprocess.DEVNULL)
        wait_until(self._answers)

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()

    def close(self):
        self.client.close()
        self._process.kill()
        self._process.wait()


@pytest.fixture
def server(cluster):
    with closing(RedisServer(cluster.home)) as server:
        yield server


@pytest.fixture
def join(product, server):
    def join(name, seeds, **options):
        return product.start(seeds, REDIS_URL=server.url, USER_AGENT=f"crawlproj/{name}", **options)

    return join


def worker_of(asked):
    return asked.headers["User-Agent"].partition("/")[2]


def least_pause(web):
    return min(pause for address in set(web.addresses.values()) for _, pause in web.pauses(address))


def endless(web, number):
    """Sites that go on until `stop` is filled."""
    stop, sites = [], [web.site(f"s{n}.uni.test") for n in range(number)]
    for site in sites:
        site.routes["*"] = lambda asked: html(*([] if stop else [f"/{len(web.log)}"]), text=len(web.log))
    return [site.url() for site in sites], stop


def test_workers_share_a_crawl_exactly_and_politely_and_end_together(product, web, join):
    truth = RandomWeb(web, 8, size=200)
    workers = [join(name, truth.seed, DEPTH_LIMIT=5, **PACE) for name in "ab"]
    results = [worker.finish() for worker in workers]
    truth.check(product, 5)
    assert len(web.urls) == len(set(web.urls))
    assert least_pause(web) >= 0.05
    assert all("is complete" in result.err for result in results)
    assert "hunter2" not in "".join(result.err for result in results) + str(product.query("select * from crawls"))


def test_work_evens_out_as_workers_join_and_leave(product, web, join):
    seeds, stop = endless(web, 6)

    def recent():
        return Counter({asked.site: worker_of(asked) for asked in list(web.log)}.values())

    first = join("a", seeds, DEPTH_LIMIT=0, **PACE)
    wait_until(lambda: recent() == {"a": 6})
    second = join("b", None, DEPTH_LIMIT=0, **PACE)
    wait_until(lambda: recent() == {"a": 3, "b": 3})
    assert f":{second.process.pid} " in product.run("status", "test").out
    assert "set otherwise" in join("c", None, DEPTH_LIMIT=3, **PACE).finish(code=1).complaint
    assert "already running" in product.crawl(seeds, code=1).complaint
    first.process.send_signal(signal.SIGINT)
    first.finish()
    wait_until(lambda: recent() == {"b": 6})
    stop.append(True)
    second.finish()
    assert len(web.urls) == len(set(web.urls))
    assert least_pause(web) >= 0.05


def test_the_hosts_of_one_server_gather_at_one_worker(product, web, join):
    busy, stop = endless(web, 2)
    workers = [join(name, busy, DEPTH_LIMIT=0, **PACE) for name in "ab"]
    wait_until(lambda: len({worker_of(asked) for asked in list(web.log)}) == 2)
    aliases = [web.site("s0.uni.test", {"/": html("/1", "/2"), "*": html()}) for _ in range(4)]
    web.sites[1].routes["*"] = html(*(alias.url() for alias in aliases))
    wait_until(lambda: all(len(alias.paths) == 3 for alias in aliases))
    stop.append(True)
    for worker in workers:
        worker.finish()
    assert {worker_of(asked) for alias in aliases for asked in alias.log} == {worker_of(web.sites[0].log[-1])}


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_stalled_worker_is_replaced_and_asks_nothing_twice_on_waking(product, web, join, blow):
    truth = RandomWeb(web, 9, size=400)
    victim = join("victim", truth.seed, **PACE)
    wait_until(lambda: web.urls)
    other = join("other", truth.seed, **PACE)
    wait_until(lambda: len(web.urls) > 60)
    victim.process.send_signal(blow)
    struck = time.monotonic() + 0.1
    assert "is complete" in other.finish().err
    victim.process.send_signal(signal.SIGCONT)
    victim.finish(code=0 if blow == signal.SIGSTOP else -9)
    truth.check(product)
    assert not [asked for asked in web.log if worker_of(asked) == "victim" and asked.began > struck]
    assert not requested_again(web, struck - 2)
    assert least_pause(web) >= 0.05


def test_two_crawls_on_one_redis_take_turns_at_a_server_and_share_its_retry_after(product, web, join):
    answers = iter([html(), html(), Answer(status=429, headers={"Retry-After": "2"})])
    site = web.site(routes={"/": html(*map(str, range(12))), "*": lambda _: next(answers, html(wait=0.02))})
    for crawl in [join(name, site.url(), crawl=name, DOWNLOAD_DELAY=0.15) for name in "ab"]:
        crawl.finish()
    assert len(product.pages("a")) == len(product.pages("b")) == 13
    assert all(pause >= (2 if asked.status == 429 else 0.15) for asked, pause in web.pauses(site.address))


def test_workers_outlast_redis_emptied_redis_restarted_and_postgresql_away(product, web, join, server, cluster):
    truth = RandomWeb(web, 10, size=300)
    workers = [join(name, truth.seed, **PACE) for name in "ab"]
    wait_until(lambda: len(web.urls) > 40)
    server.client.flushall()
    wait_until(lambda: len(web.urls) > 100)
    server.close()
    time.sleep(1)
    server.start()
    wait_until(lambda: len(web.urls) > 160)
    name = product.query("select current_database()")[0][0]
    with closing(cluster.connect()) as admin:
        admin.autocommit = True
        admin.cursor().execute(f"alter database {name} allow_connections false")
        admin.cursor().execute("select pg_terminate_backend(pid) from pg_stat_activity where datname = %s", [name])
        time.sleep(8)
        admin.cursor().execute(f"alter database {name} allow_connections true")
    for worker in workers:
        assert "hunter2" not in worker.finish().err
    truth.check(product)
    assert len(web.urls) == len(set(web.urls))
    assert least_pause(web) >= 0.05


def test_a_seed_pushed_to_redis_joins_the_running_crawl_and_its_scope(product, web, join, server):
    seeds, stop = endless(web, 1)
    listed, moving, new = (web.site(f"www.{name}.test", {"*": html("/next")}) for name in ("listed", "moving", "new"))
    moving.routes["/"] = moved(new.url())
    workers = [join(name, seeds, DEPTH_LIMIT=0, DOWNLOAD_DELAY=0.05) for name in "ab"]
    wait_until(lambda: web.urls)
    server.client.lpush("test:start_urls", "nonsense", json.dumps({"url": listed.url()}))
    server.client.sadd("domain:start_urls", moving.url())
    wait_until(lambda: listed.paths == new.paths == ["/", "/next"])
    stop.append(True)
    assert "nonsense was pushed as a seed" in "".join(worker.finish().err for worker in workers)
    assert not server.client.exists("test:start_urls", "domain:start_urls")
    assert set(product.query("select seeds from crawls")[0].seeds) == {*seeds, listed.url(), moving.url()}


def test_a_worker_uses_what_another_has_learnt(product, web, join, server):
    taught, wanted = cue_site(web, 1200)
    fresh = web.site("fresh.test", taught.routes)
    options = {"spider": "best_first", "topic": "birds and their habitat", "DOWNLOAD_DELAY": 0.02}
    first = join("a", taught.url("/p0"), **options)
    wait_until(lambda: len(taught.paths) > 10)
    second = join("b", None, **options)
    wait_until(lambda: len(taught.paths) > 100 and len(product.query("select 1 from store.workers")) == 2)
    server.client.lpush("test:start_urls", fresh.url("/p0"))
    wait_until(lambda: len(fresh.paths) > 30)
    assert len({worker_of(site.log[-1]) for site in (taught, fresh)}) == 2
    for worker in (first, second):
        worker.process.send_signal(signal.SIGINT)
        worker.finish()
    assert sum(path in wanted for path in fresh.paths[:30]) >= 15  # chance would give 5


def test_local_workers_start_a_private_redis_and_share_both_budgets(home, database_url, web, tmp_path):
    sites = [web.site(f"s{n}.uni.test", {"/": html(*map(str, range(40))), "*": html()}) for n in range(4)]
    seeds, options = [site.url() for site in sites], {"WORKERS": 2, "HOST_PAGE_BUDGET": 35, "DOWNLOAD_DELAY": 0.1}
    with Product(tmp_path, web, CRAWLPROJ_HOME=home, CRAWLPROJ_DATABASE_URL=database_url) as product:
        crawl = product.start(seeds, CLOSESPIDER_PAGECOUNT=120, **options)
        wait_until(lambda: len(product.query("select 1 from store.workers")) == 2)
        assert crawl.finish().err.count("reached its page budget.\n120 pages fetched in this run") == 1
        assert len(web.urls) == 120
        product.crawl(seeds, **options)
    assert [len(site.paths) for site in sites] == [35] * 4
    wait_until(lambda: not (home / "redis" / "socket").exists())


def test_a_fleet_whose_budget_is_spent_does_not_wait_for_a_site_in_a_long_pause(product, web, join):
    seeds, _ = endless(web, 2)
    slow = web.site("slow.uni.test", {"/robots.txt": plain("User-agent: *\nCrawl-delay: 600"), "*": html()})
    crawl = join("a", [*seeds, slow.url()], WORKERS=2, DEPTH_LIMIT=0, CLOSESPIDER_PAGECOUNT=60, **PACE)
    assert "reached its page budget" in crawl.finish().err
    assert (len(web.urls), slow.paths) == (60, [])


@pytest.mark.parametrize("ending", ["reached its page budget", "interrupted"])
def test_the_first_worker_sums_up_only_when_the_others_have_finished(product, web, join, ending):
    stalled, release = [], threading.Event()

    def page(asked):
        if asked.site.origin in slow:
            stalled.append(asked)
            release.wait(30)
        return html(f"/{len(web.log)}", f"/{len(web.log)}b", wait=0 if stalled else 0.4)

    slow, sites = set(), [web.site(f"s{n}.uni.test", {"*": page}) for n in range(2)]
    crawl = join("a", [site.url() for site in sites], WORKERS=2, DEPTH_LIMIT=0, CLOSESPIDER_PAGECOUNT=100, **PACE)
    followed = """select origin from store.sites s join store.workers w on w.id = s.worker
        where w.started_at > (select min(started_at) from store.workers)"""
    wait_until(lambda: slow.update(origin for (origin,) in product.query(followed)) or stalled)
    if ending == "interrupted":
        crawl.process.send_signal(signal.SIGINT)
    else:
        wait_until(lambda: len(web.urls) == 100)
    time.sleep(1.5)
    release.set()
    assert f"{ending}.\n{len(web.urls)} pages fetched in this run" in crawl.finish().err
    assert product.query("select ending from store.crawls") == [(ending,)]


def test_local_workers_end_when_the_first_is_killed(product, web, join):
    crawl = join("a", endless(web, 2)[0], WORKERS=2, DEPTH_LIMIT=0, **PACE)
    wait_until(lambda: len(product.query("select 1 from store.workers")) == 2)
    crawl.kill()
    wait_until(lambda: "running" not in product.run("status").out)


@pytest.mark.parametrize(
    ("url", "words"), [("redis://:hunter2@127.0.0.1:1", "cannot be reached"), ("redis://:hunter2/x@y", "malformed")]
)
def test_a_bad_redis_url_gets_one_sentence_without_its_password(product, web, url, words):
    result = product.crawl(web.site().url(), REDIS_URL=url, code=1)
    assert words in result.complaint
    assert "hunter2" not in result.err


@pytest.mark.slow  # its fixtures are those of the inner test
def test_workers_in_separate_network_namespaces(tmp_path):
    """It runs in a namespace of its own, so that it touches none of the machine's interfaces."""
    if os.geteuid() or not shutil.which("ip") or subprocess.run(["unshare", "--net", "true"], check=False).returncode:
        pytest.skip("needs root, iproute2 and network namespaces")
    inner = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"{__file__}::on_a_bridge"]
    command = ["unshare", "--net", *inner, "-o", "python_functions=on_a_bridge", f"--basetemp={tmp_path}"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "1 passed" in result.stdout, result.stdout


def on_a_bridge(product, web, cluster):
    """The web and Redis stand on a bridge, and each worker on a machine of its own."""

    def ip(words, inside=()):
        subprocess.run([*inside, "ip", *words.split()], check=True)

    for words in ("link set lo up", "link add hub type bridge", "link set hub up"):
        ip(words)
    for number in range(4):
        ip(f"address add 10.9.0.{number + 1}/24 dev hub")
        web.addresses[f"s{number}.uni.test"] = f"10.9.0.{number + 1}"
    truth, workers = RandomWeb(web, 11, size=700), []
    with closing(RedisServer(cluster.home, "10.9.0.1")) as server:
        for number in (101, 102):
            with subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; cat"], stdin=-1, stdout=-1) as machine:
                machine.stdout.readline()
                product.prefix = ["nsenter", f"--net=/proc/{machine.pid}/ns/net"]
                ip(f"link add to{number} type veth peer name eth0 netns {machine.pid}")
                ip(f"link set to{number} master hub up")
                ip(f"address add 10.9.0.{number}/24 dev eth0", product.prefix)
                ip("link set eth0 up", product.prefix)
                workers.append(product.start(truth.seed, REDIS_URL=server.url, **PACE))
                wait_until(lambda: len(product.query("select 1 from store.workers")) == len(workers))
        for worker in workers:
            worker.finish()
    truth.check(product)
    assert {asked.client for asked in web.log} == {"10.9.0.101", "10.9.0.102"}
    assert least_pause(web) >= 0.05
