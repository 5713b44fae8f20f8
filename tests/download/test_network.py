"""Addresses, TLS, compression, proxies and limits."""

import asyncio
import gzip
import ipaddress
import json
import os
import socket
import time
import zlib
from contextlib import suppress
from pathlib import Path

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproj.download.addresses import Reach, permitted, reach_of
from crawlproj.download.errors import RefusedError
from crawlproj.download.resolver import Resolver
from crawlproj.download.router import Router
from tests.support.certificates import Certified
from tests.support.product import wait_until
from tests.support.proxies import Tunnel
from tests.support.web import Answer, html, moved

REACHES = {
    Reach.PUBLIC: "93.184.216.34 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822",
    Reach.LOOPBACK: "127.0.0.1 127.200.1.1 ::1 ::ffff:127.0.0.1",
    Reach.PRIVATE: "10.0.0.1 172.31.0.1 192.168.1.1 100.64.0.1 fd12::1 ::ffff:10.0.0.1 2002:c0a8:101:: 64:ff9b::a00:1",
    Reach.NEVER: "169.254.169.254 fe80::1 ::ffff:169.254.0.1 0.0.0.0 :: 224.0.0.1 255.255.255.255 fd00:ec2::254",
}
NAMES = {
    "www.public.test": "93.184.216.34",
    "www.corp.test": "10.0.0.1",
    "wiki.corp.test": "10.0.0.2",
    "inside.public.test": "10.0.0.3",
    "local.test": "127.0.0.1",
    "cloud.corp.test": "169.254.169.254",
    "both.test": ["127.0.0.1", "93.184.216.35"],
    "*": [],
}


def server_for(url, seed, names=NAMES):
    """Ask the rule alone: no connection is made."""

    async def route():
        router = Router(Resolver(names), use_proxies=False)
        router.trust([seed])
        with suppress(RefusedError):
            return (await router.route(url)).server

    return asyncio.run(route())


@pytest.mark.parametrize(("reach", "address"), [(reach, a) for reach, all in REACHES.items() for a in all.split()])
def test_addresses_are_classified(reach, address):
    assert reach_of(address) is reach


@given(st.ip_addresses(v=4))
def test_an_ipv4_address_is_judged_alike_inside_an_ipv6_one(address):
    assert reach_of(f"::ffff:{address}") is reach_of(str(address))
    assert reach_of(str(address)) is not Reach.PUBLIC or ipaddress.ip_address(address).is_global


def test_nothing_permits_a_link_local_address():
    assert not permitted(Reach.NEVER, set(Reach), within_seed_domains=True)


@pytest.mark.parametrize(
    ("seed", "host", "server"),
    [
        ("www.public.test", "local.test", None),
        ("www.public.test", "127.0.0.1", None),
        ("www.public.test", "[::1]", None),
        ("www.public.test", "inside.public.test", None),
        ("www.public.test", "both.test", "93.184.216.35"),
        ("both.test", "local.test", None),
        ("www.corp.test", "wiki.corp.test", "10.0.0.2"),
        ("www.corp.test", "inside.public.test", None),
        ("www.corp.test", "10.0.0.2", None),
        ("www.corp.test", "local.test", None),
        ("www.corp.test", "www.public.test", "93.184.216.34"),
        ("local.test", "127.0.0.2", "127.0.0.2"),
        ("local.test", "wiki.corp.test", None),
        ("cloud.corp.test", "cloud.corp.test", None),
    ],
)
def test_only_a_seed_of_the_same_kind_opens_an_inner_address(seed, host, server):
    assert server_for(f"http://{host}/", f"http://{seed}/") == server


def test_a_seed_whose_name_later_points_inward_is_refused(monkeypatch):
    monkeypatch.setattr("crawlproj.download.router.KEEP_SECONDS", -1)
    addresses = ["93.184.216.34"]

    async def route_twice():
        router = Router(Resolver({"seed.test": addresses}), use_proxies=False)
        router.trust(["http://seed.test/"])
        await router.route("http://seed.test/")
        addresses[:] = ["127.0.0.1"]
        await router.route("http://seed.test/")

    with pytest.raises(RefusedError, match="loopback"):
        asyncio.run(route_twice())


def test_other_schemes_are_neither_links_nor_redirects(product, web):
    site = web.site(routes={"/": html("file:///x", "ftp://a.test/", "data:,x", "/r"), "/r": moved("file:///x")})
    product.crawl(site.url())
    assert set(product.outcomes()) == {site.url(), site.url("/r")}
    assert "not to an http" in product.pages()[site.url("/r")].error


@pytest.mark.skipif(not Path("/proc/net/tcp").exists(), reason="reads Linux's table of sockets")
def test_a_crawl_listens_on_no_port(product, web):
    site = web.site(routes={"/": html(wait=1)})
    crawl = product.start(site.url())
    wait_until(lambda: site.paths)
    ours = {str(fd.readlink()) for fd in Path(f"/proc/{crawl.process.pid}/fd").iterdir() if fd.exists()}
    tables = [path for name in ("tcp", "tcp6") if (path := Path("/proc/net", name)).exists()]
    states = {f"socket:[{row[9]}]": row[3] for t in tables for row in map(str.split, t.read_text().splitlines()[1:])}
    assert {states[name] for name in ours & states.keys()} == {"01"}  # established, and none listening
    crawl.finish()


@pytest.fixture
def product(root, product):
    """With the test's authority among its roots."""
    product.environment["SSL_CERT_FILE"] = os.environ["SSL_CERT_FILE"]
    return product


def test_https_works_and_a_bad_certificate_is_the_pages_error(product, web, certify):
    forged = web.site(
        "forged.uni.test", {"*": html()}, tls=certify("forged.uni.test", Certified("Stranger", authority=True))
    )
    misnamed = web.site("misnamed.uni.test", {"*": html()}, tls=certify("other.test"))
    home = html(forged.url(), forged.url("/2"), misnamed.url(), "http://nowhere.uni.test/")
    site = web.site(routes={"/": home}, tls=certify("www.uni.test"))
    assert "is complete" in product.crawl(site.url()).err
    errors = {url: page.error for url, page in product.pages().items()}
    assert errors.pop(site.url()) is None
    assert errors.pop("http://nowhere.uni.test/") == "the host name does not exist"
    assert [error.partition(" (")[0] for error in errors.values()] == ["its certificate is not valid"] * 3
    assert forged.log == misnamed.log == []


def has_ipv6():
    with suppress(OSError), socket.socket(socket.AF_INET6) as probe:
        probe.bind(("::1", 0))
        return True


@pytest.mark.skipif(not has_ipv6(), reason="no IPv6 on loopback")
def test_ipv6_works_by_name_by_address_and_when_ipv4_does_not_answer(product, web):
    site = web.site(routes={"*": html()}, address="::1")
    names = json.dumps({"www.uni.test": "::1", "dual.uni.test": ["127.0.7.200", "::1"], "*": []})
    seeds = [f"http://{host}:{site.port}/" for host in ("www.uni.test", "[::1]", "dual.uni.test")]
    product.crawl(seeds, DNS_OVERRIDES=names)
    assert {url: page.status for url, page in product.pages().items()} == dict.fromkeys(seeds, 200)


def test_the_machines_own_names_resolve(product, web):
    site = web.site("localhost", {"/": html()}, address="127.0.0.1")
    product.crawl(site.url(), DNS_OVERRIDES=None)
    assert site.paths == ["/"]


def test_compressed_pages_are_unpacked(product, web):
    packers = {"gzip": gzip.compress, "br": brotli.compress, "deflate": zlib.compress}
    site = web.site(routes={"/": html(*packers), "*": html()})
    for name, pack in packers.items():
        site.routes[f"/{name}"] = Answer(pack(f"<a href=/in-{name}>x</a>".encode()), headers={"Content-Encoding": name})
    product.crawl(site.url())
    assert {f"/in-{name}" for name in packers} <= set(site.paths)
    assert {"gzip", "br"} <= set(site.log[0].headers["Accept-Encoding"].split(", "))


def test_an_http_proxy_is_used_with_its_password_which_is_never_logged(product, web):
    proxy = web.site("proxy.test", {"http://outside.test/": html("/a"), "*": html()})
    product.environment["http_proxy"] = f"http://me:hunter2@{proxy.address}:{proxy.port}"
    result = product.crawl("http://outside.test/", LOG_LEVEL="DEBUG")
    assert proxy.paths == [f"http://outside.test/{path}" for path in ("robots.txt", "", "a")]
    assert proxy.log[0].headers["Proxy-Authorization"] == "Basic bWU6aHVudGVyMg=="
    assert "hunter2" not in result.err


def test_https_is_tunnelled_through_a_proxy(product, web, certify):
    site = web.site(routes={"/": html()}, tls=certify("www.uni.test"))
    with Tunnel(site) as proxy:
        product.environment["https_proxy"] = f"me:hunter2@127.0.0.1:{proxy.port}"
        product.crawl(site.url())
    assert [request.split()[:2] for request in proxy.requests] == [[b"CONNECT", f"www.uni.test:{site.port}".encode()]]
    assert b"Proxy-Authorization: Basic bWU6aHVudGVyMg==" in proxy.requests[0]
    assert site.paths == ["/"]
    assert not any("Proxy-Authorization" in asked.headers for asked in site.log)


def test_responses_past_a_limit_are_refused_and_recorded(product, web):
    def drip():
        for _ in range(100):
            yield b" "
            time.sleep(0.1)

    routes = {
        "/large": Answer(os.urandom(150_000).hex()),
        "/endless": Answer(iter(lambda: b"<p>more" * 1000, None)),
        "/bomb": Answer(gzip.compress(b" " * 2**26), headers={"Content-Encoding": "gzip"}),
        "/drip": Answer(drip()),
        "/cut": Answer(iter([b"<p>short"]), headers={"Content-Length": 999}),
        "/deep": Answer("<div>" * 30_000),
        "/wide": html(*(f"/w{number}.pdf" for number in range(12))),
    }
    site = web.site(routes={"/": html(*routes), **routes})
    product.crawl(site.url(), DOWNLOAD_MAXSIZE=200_000, DOWNLOAD_TIMEOUT=2, LINK_LIMIT=10, RETRY_TIMES=0)
    assert {path: product.pages()[site.url(path)].error for path in routes} == {
        **dict.fromkeys(["/large", "/endless", "/bomb"], "it is larger than the limit of 200,000 bytes"),
        "/drip": "timed out after 2 seconds",
        "/cut": "the body was cut short",
        "/deep": "its elements are nested more than 5,000 deep",
        "/wide": "it has 12 links, of which LINK_LIMIT keeps the first 10",
    }
