"""A Redis that fails over is waited for, and one that could not keep a fleet polite is refused."""

import socket
import time
from contextlib import ExitStack, closing

import pytest

from tests.fleet.test_fleet import PACE, RedisServer, endless, least_pause
from tests.support.product import wait_until
from tests.support.random_web import RandomWeb
from tests.support.web import Answer, html


@pytest.fixture
def start_redis(home):
    """Start a Redis with these options. Each also has a Unix socket, and may become another's replica."""
    with ExitStack() as servers:

        def start(name, *options):
            (folder := home / name).mkdir()
            common = ["--dir", folder, "--unixsocket", folder / "socket", "--masterauth", "hunter2"]
            common += ["--repl-diskless-sync-delay", 0]
            return servers.enter_context(closing(RedisServer(home, options=[*common, *options])))

        yield start


def read_only(server, other):
    server.client.replicaof("127.0.0.1", other.port)
    yield
    server.client.replicaof("no", "one")


def primary_down(server, other):
    other.client.config_set("requirepass", "another")
    server.client.config_set("replica-serve-stale-data", "no")
    yield from read_only(server, other)


def too_few_replicas(server, _):
    server.client.config_set("min-replicas-to-write", 1)
    yield
    server.client.config_set("min-replicas-to-write", 0)


@pytest.mark.parametrize("trouble", [read_only, primary_down, too_few_replicas])
def test_three_seconds_without_writes_are_waited_out(product, web, start_redis, trouble):
    server, other, truth = start_redis("first"), start_redis("second"), RandomWeb(web, 10, size=200)
    workers = [product.start(truth.seed, REDIS_URL=server.url, **PACE) for _ in range(2)]
    wait_until(lambda: len(web.urls) > 20 and len(product.query("select 1 from store.workers")) == 2)
    for _ in trouble(server, other):
        time.sleep(3)
    for worker in workers:
        assert "Lost Redis" in worker.finish().err
    truth.check(product)
    assert len(web.urls) == len(set(web.urls))
    assert least_pause(web) >= 0.05


def test_when_the_address_moves_to_a_new_primary_the_pauses_that_it_missed_are_restored(
    product, web, home, start_redis
):
    old = start_redis("old")
    new = start_redis("new", "--replicaof", "127.0.0.1", old.port)
    (address := home / "primary").symlink_to(home / "old" / "socket")
    seeds, _ = endless(web, 1)
    busy = web.site("busy.uni.test", {"*": Answer(status=429, headers={"Retry-After": "50"})})
    crawl = product.start(seeds, REDIS_URL=f"unix://:hunter2@{address}", DEPTH_LIMIT=0, **PACE)

    def longest_pause(server):
        return max(map(server.client.ttl, server.client.keys("crawlproj:rest:*")), default=0)

    wait_until(lambda: web.urls and new.client.exists("crawlproj:epoch"))
    new.client.replicaof("no", "one")  # from here on, it misses what is written
    routes = web.sites[0].routes
    onward = routes["*"]
    routes["*"] = lambda asked: onward(asked) if busy.paths else html(busy.url(), f"/{len(web.log)}", text=len(web.log))
    wait_until(lambda: longest_pause(old) > 30)
    assert longest_pause(new) < 30
    address.unlink()
    address.symlink_to(home / "new" / "socket")
    old.client.replicaof("127.0.0.1", new.port)  # its connections stay open, but take no more writes
    wait_until(lambda: longest_pause(new) > 10, 20)
    before = len(web.urls)
    wait_until(lambda: len(web.urls) > before + 5)
    assert crawl.process.poll() is None


def test_a_replica_that_stays_one_ends_the_crawl_with_a_sentence(product, web, start_redis):
    replica = start_redis("replica", "--replicaof", "127.0.0.1", start_redis("primary").port)
    complaint = product.crawl(web.site().url(), REDIS_URL=replica.url, DATABASE_PATIENCE=1, code=1).complaint
    assert "read only replica): start it, or point REDIS_URL at the primary" in complaint
    assert web.log == []


@pytest.mark.parametrize("workers", [1, 2])
def test_a_redis_cluster_is_refused(product, web, start_redis, workers):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        bus = probe.getsockname()[1]
    node = start_redis("node", "--cluster-enabled", "yes", "--cluster-port", bus)
    node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    result = product.crawl(web.site().url(), REDIS_URL=node.url, WORKERS=workers, code=1)
    assert "Redis Cluster" in result.complaint
    assert result.err.count("Redis Cluster") == 1
    assert web.log == []


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-ttl"])
def test_a_redis_that_evicts_is_refused(product, web, start_redis, policy):
    server = start_redis("cache", "--maxmemory", "100mb", "--maxmemory-policy", policy)
    assert "maxmemory-policy to noeviction" in product.crawl(web.site().url(), REDIS_URL=server.url, code=1).complaint
    assert web.log == []


@pytest.mark.parametrize(
    "options",
    [("--maxmemory", "100mb"), ("--maxmemory-policy", "allkeys-lru"), ("--rename-command", "INFO", "")],
    ids=["a limit without eviction", "a policy without a limit", "no INFO"],
)
def test_a_redis_that_is_not_known_to_evict_is_used(product, web, start_redis, options):
    site = web.site(routes={"/": html("/a"), "*": html()})
    product.crawl(site.url(), REDIS_URL=start_redis("plain", *options).url)
    assert site.paths == ["/", "/a"]


def test_a_full_redis_stops_the_crawl_with_a_sentence_and_it_can_carry_on(product, web, start_redis):
    server, truth = start_redis("small"), RandomWeb(web, 10, size=100)
    crawl = product.start(truth.seed, REDIS_URL=server.url, **PACE)
    wait_until(lambda: len(web.urls) > 10)
    server.client.config_set("maxmemory", 1)
    assert "maxmemory" in crawl.finish(code=1).complaint
    server.client.config_set("maxmemory", 0)
    product.crawl(truth.seed, REDIS_URL=server.url, **PACE)
    truth.check(product)
