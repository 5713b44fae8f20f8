"""What the handler sends, where to, and how often."""

import asyncio
import os
import resource
from contextlib import suppress
from ipaddress import ip_address

import psutil
import pytest

from crawlproj.download.errors import (
    ConnectError,
    FetchError,
    LocalNetworkError,
    PermitExpiredError,
    ProxyError,
    ResendError,
)
from tests.support.proxies import Socks5, Tunnel
from tests.support.raw import KEEP_OPEN, closed_port, kept, wire

OK = wire(b"<p>Hello")
KEPT = kept(b"<p>Hello")
SECRET = {"Proxy-Authorization": "Bearer secret"}
either_reader = pytest.mark.usefixtures("any_reader")


def header_names(request):
    return {line.partition(b":")[0].lower() for line in request.partition(b"\r\n\r\n")[0].split(b"\r\n")[1:]}


@either_reader
@pytest.mark.parametrize("path", ["/a?", "/a/%2e%2e/b", "//a/../b", "/a|b[1]?q={x}^`%zz", "/%7euser"])
def test_a_url_is_sent_exactly_as_written(downloads, serve, path):
    server = serve(OK)
    downloads.once(server.url(path))
    assert server.requests[0].startswith(f"GET {path} HTTP/1.1\r\nHost: www.uni.test:{server.port}\r\n".encode())


@either_reader
def test_only_the_requests_own_headers_are_sent(downloads, serve):
    server = serve(OK)
    downloads.once(server.url(), headers={"Cookie": b"a=\xff\x01", "X-Empty": "", "Accept": None, "X-Two": ["1", "2"]})
    assert header_names(server.requests[0]) - {b"connection"} == {b"host", b"cookie", b"x-empty", b"x-two"}
    assert b"Cookie: a=\xff\x01\r\n" in server.requests[0]
    assert b"X-Two: 1\r\nX-Two: 2\r\n" in server.requests[0]


@either_reader
def test_any_method_and_body_is_sent_and_none_stays_for_the_next_request(downloads, serve):
    server, large = serve(lambda request: wire(b"", length=9) if request.startswith(b"HEAD") else OK), bytes(3 * 2**20)
    sent = [
        ("POST", b"a\0b"),
        ("GET", b""),
        ("PUT", large),
        ("HEAD", b""),
        ("POST", b""),
        ("PURGE", b""),
        ("GET", b"x"),
    ]
    responses = [downloads.once(server.url(), method=method, body=body) for method, body in sent]
    assert [(r.split()[0].decode(), r.partition(b"\r\n\r\n")[2]) for r in server.requests] == sent
    assert not any(response.flags for response in responses)
    assert not any({b"expect", b"content-type"} & header_names(request) for request in server.requests)


@pytest.mark.parametrize(
    "details",
    [
        {"headers": {"X-A": "a\r\nX-B: b"}},
        {"headers": {"X A": "a"}},
        {"method": "GET / HTTP/1.1\r\nX:"},
        {"meta": {"proxy": "gopher://127.0.0.1:1"}},
        {"address": None},
    ],
)
def test_a_request_that_cannot_be_written_is_not_sent(downloads, serve, details):
    server = serve(OK)
    with pytest.raises(FetchError, match="cannot be made") as caught:
        downloads.once(server.url(host="localhost"), **details)
    assert caught.value.permanent
    assert server.clients == []


def test_a_connection_is_kept_but_only_for_the_address_that_was_permitted(downloads, serve):
    first = serve(KEPT)
    second = serve(KEPT, address="127.0.0.2", port=first.port)
    addresses = [first.address, first.address, second.address, first.address]
    responses = [downloads.once(first.url(host="localhost"), address=address) for address in addresses]
    assert [response.ip_address for response in responses] == [ip_address(address) for address in addresses]
    assert (len(first.requests), len(first.clients), len(second.requests)) == (3, 1, 1)


@pytest.mark.parametrize("status", [b"302 Found", b"401 Who", b"417 Unexpected", b"503 Later"])
def test_no_response_makes_libcurl_ask_again(downloads, serve, status):
    server = serve(
        [wire(b"", b"Location: /a", b"WWW-Authenticate: Negotiate", status=b"HTTP/1.1 " + status), KEEP_OPEN]
    )
    assert downloads.once(server.url()).status == int(status[:3])
    assert len(server.requests) == 1


def test_a_request_on_a_dead_kept_connection_is_handed_back_and_not_repeated(downloads, serve):
    server = serve(lambda request: [] if b"/hang-up" in request else KEPT)
    downloads.once(server.url())
    with pytest.raises(ResendError):
        downloads.once(server.url("/hang-up"))
    assert (len(server.requests), len(server.clients)) == (2, 1)
    with pytest.raises(FetchError, match="the connection broke") as caught:
        downloads.once(server.url("/hang-up"))
    assert type(caught.value) is FetchError
    assert len(server.requests) == 3


@either_reader
def test_nothing_is_sent_once_the_permit_has_expired(downloads, serve):
    server = serve(KEPT)
    for valid in (False, True, False):
        with suppress(PermitExpiredError):
            downloads.once(server.url(f"/{valid}"), is_valid=lambda valid=valid: valid)
    assert [request.split()[1] for request in server.requests] == [b"/True"]


@either_reader
def test_a_refused_connection_is_the_sites_trouble(downloads):
    with pytest.raises(ConnectError, match=r"^no connection \(Connection refused\)$") as caught:
        downloads.once(f"http://www.uni.test:{closed_port()}/")
    assert not isinstance(caught.value, LocalNetworkError)


@either_reader
@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("warm", [False, True])
def test_running_out_of_files_is_our_own_trouble_and_passes(downloads, serve, certify, secure, warm):
    tls = certify() if secure else None
    server, limits = serve(OK, tls), resource.getrlimit(resource.RLIMIT_NOFILE)
    if warm:
        downloads.once(serve(KEPT, tls).url())

    async def with_no_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        try:
            await downloads.handler.download_request(downloads.request(server.url()))
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    with pytest.raises(LocalNetworkError, match="Too many open files"):
        downloads.runner.run(with_no_files())
    assert downloads.once(server.url()).status == 200


def test_idle_connections_take_a_small_share_of_the_limit_on_open_files(downloads_with, serve, monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (80, 80))
    server, downloads = serve(KEPT), downloads_with()
    for number in range(40):
        downloads.once(server.url(host=f"host{number}.test"))
    connections = psutil.Process(os.getpid()).net_connections()
    assert len([each for each in connections if each.raddr and each.raddr.port == server.port]) == 10


def test_connections_are_limited_and_kept_as_the_settings_say(downloads_with, serve):
    one, unkept = serve(KEPT), serve(KEPT)
    downloads = downloads_with(CONCURRENT_CONNECTIONS_PER_HANDLER=1)

    async def three_at_once():
        await asyncio.gather(*(downloads.handler.download_request(downloads.request(one.url())) for _ in range(3)))

    downloads.runner.run(three_at_once())
    downloads = downloads_with(CONNECTION_KEEPALIVE_TIMEOUT=0)
    for _ in range(3):
        downloads.once(unkept.url())
    assert (len(one.requests), len(one.clients), len(unkept.clients)) == (3, 1, 3)


@either_reader
def test_the_local_address_is_that_of_the_setting_or_the_request(downloads_with, serve):
    server, downloads, port = serve(KEPT), downloads_with(DOWNLOAD_BIND_ADDRESS="127.0.0.5"), closed_port()
    downloads.once(server.url())
    downloads.once(server.url(), meta={"bindaddress": ("127.0.0.6", port)})
    assert [server.clients[0][0], server.clients[1]] == ["127.0.0.5", ("127.0.0.6", port)]


@either_reader
def test_the_environment_neither_adds_a_proxy_nor_removes_one(downloads, serve, monkeypatch):
    site, proxy = serve(OK), serve(OK)
    monkeypatch.setenv("http_proxy", proxy.url("", "127.0.0.1"))
    downloads.once(site.url("/direct"))
    monkeypatch.setenv("no_proxy", "*")
    downloads.once(site.url("/a?"), meta={"proxy": proxy.url("", "127.0.0.1")})
    assert [request.split()[1].decode() for request in site.requests + proxy.requests] == ["/direct", site.url("/a?")]


@either_reader
@pytest.mark.parametrize("secure", [False, True])
def test_without_a_proxy_its_credentials_go_nowhere(downloads, serve, certify, secure):
    site = serve(OK, certify() if secure else None)
    downloads.once(site.url(), headers=SECRET, meta={"proxy_headers": {"X-Pool": "secret"}})
    assert b"secret" not in site.requests[0]


@either_reader
def test_a_forwarding_proxy_gets_its_headers(downloads, serve):
    proxy = serve(OK)
    meta = {"proxy": f"//127.0.0.1:{proxy.port}", "proxy_headers": {"X-Pool": "a"}}
    downloads.once("http://outside.test/", address=None, headers=SECRET, meta=meta)
    assert proxy.requests[0].count(b"Proxy-Authorization") == 1
    assert {b"Proxy-Authorization: Bearer secret", b"X-Pool: a"} <= set(proxy.requests[0].split(b"\r\n"))


@either_reader
@pytest.mark.parametrize("secure_proxy", [False, True])
def test_a_tunnel_gets_the_credentials_and_the_site_does_not(downloads, serve, certify, stack, secure_proxy):
    site = serve(KEPT, certify())
    proxy = stack.enter_context(Tunnel(site, tls=certify("127.0.0.1") if secure_proxy else None))
    headers = SECRET | {"Cookie": "private"}
    response = downloads.once(site.url(), headers=headers, meta={"proxy": proxy.url("", "127.0.0.1")})
    assert proxy.requests[0].startswith(f"CONNECT www.uni.test:{site.port} ".encode())
    assert (b"Bearer secret" in proxy.requests[0], b"private" in proxy.requests[0]) == (True, False)
    assert header_names(site.requests[0]) - {b"connection"} == {b"host", b"cookie"}
    assert "X-From" not in response.headers


def test_a_tunnel_is_reused_only_with_the_same_credentials(downloads, serve, certify, stack):
    site = serve(KEPT, certify())
    proxy = stack.enter_context(Tunnel(site))
    for headers in (SECRET, SECRET, {"Proxy-Authorization": "Bearer other"}, {}):
        downloads.once(site.url(), headers=headers, meta={"proxy": proxy.url("", "127.0.0.1")})
    assert [request.count(b"Proxy-Authorization") for request in proxy.requests] == [1, 1, 0]


@either_reader
def test_a_socks_proxy_gets_the_password_and_the_checked_address(downloads, serve, stack):
    site = serve(OK)
    proxy = stack.enter_context(Socks5(site))
    meta = {"proxy": f"socks5://127.0.0.1:{proxy.port}"}
    downloads.once(site.url(), address="127.0.0.9", headers={"Proxy-Authorization": "Basic bWU6cHc="}, meta=meta)
    downloads.once(site.url(), address=None, meta=meta)
    assert proxy.requests == [b"\1\2me\2pw", bytes([1, 127, 0, 0, 9]), b"\3\x0cwww.uni.test"]
    assert not any(b"proxy-authorization" in header_names(request) for request in site.requests)


@either_reader
def test_a_proxys_own_trouble_is_told_from_the_sites(downloads, serve, certify, stack):
    def failure(url, proxy, scheme="http"):
        with pytest.raises(FetchError) as caught:
            downloads.once(url, meta={"proxy": f"{scheme}://127.0.0.1:{proxy}"})
        return isinstance(caught.value, ProxyError), str(caught.value)

    refusing, failing, socks = map(stack.enter_context, (Tunnel(None, 407), Tunnel(None, 502), Socks5(None, 502)))
    forged = stack.enter_context(Tunnel(None, tls=certify("other.test")))
    assert failure("https://a.test/", closed_port()) == (True, "no connection to the proxy (Connection refused)")
    assert failure("https://a.test/", refusing.port) == (True, "the proxy answered 407")
    assert failure("http://a.test/", refusing.port) == (True, "the proxy answered 407")
    assert failure("https://a.test/", failing.port) == (False, "the proxy answered 502")
    assert failure("https://a.test/", forged.port, "https")[0]
    assert not failure("https://a.test/", socks.port, "socks5")[0]
