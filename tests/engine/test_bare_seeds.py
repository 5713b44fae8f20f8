"""A seed without a scheme is tried as a browser tries it."""

import json
import signal
import socket
import ssl

import pytest
import trustme

from tests.support.product import wait_until
from tests.support.web import Site, html, plain

ROUTES = {"/": html("/next"), "/next": html("/")}


@pytest.fixture
def tls(product):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(product.folder / "ca.pem")
    product.environment["SSL_CERT_FILE"] = str(product.folder / "ca.pem")
    authority.issue_cert("*.uni.test").configure_cert(context)
    return context


def bare(site):
    return site.origin.partition("//")[2]


def both_pages(*sites):
    return {site.url(path): "fetched" for site in sites for path in ROUTES}


@pytest.mark.parametrize("workers", [1, 2])
def test_each_site_is_crawled_once_by_the_scheme_that_it_answers(product, web, tls, workers):
    secure, old = web.site("secure.uni.test", ROUTES, tls=tls), web.site("old.uni.test", ROUTES)
    product.crawl([bare(secure), bare(old)], WORKERS=workers)
    assert product.outcomes() == both_pages(secure, old)
    assert {(page.status, page.error) for page in product.pages().values()} == {(200, None)}
    assert [asked.path for asked in secure.log] == ["/robots.txt", "/robots.txt", "/", "/next"]
    assert sorted(product.query("select seeds from crawls")[0].seeds) == [old.url(), secure.url()]
    web.log.clear()
    assert "Nothing was due" in product.crawl([bare(secure), bare(old)]).err
    assert web.log == []


def test_the_try_waits_its_turn_and_the_crawl_is_named_after_the_host(product, web, tls):
    site = web.site(routes=ROUTES, tls=tls)
    product.crawl(bare(site), crawl=None, DOWNLOAD_DELAY=0.3)
    assert min(pause for _, pause in web.pauses(site.address)) >= 0.29
    assert product.outcomes(f"domain-{bare(site)}") == both_pages(site)


def test_a_crawl_that_has_the_site_under_http_keeps_it_there(product, web, tls):
    seeded, linked = (web.site(f"{name}.uni.test", ROUTES) for name in ("seeded", "linked"))
    seeded.routes = ROUTES | {"/next": html(linked.url())}
    product.crawl(seeded.url(), domains="uni.test")
    for site in (seeded, linked):
        site.close()
        web.sites.append(Site(web, site.host, site.address, ROUTES, tls, site.port))
    product.crawl([bare(seeded), bare(linked)], domains="uni.test")
    assert product.outcomes() == both_pages(seeded, linked)


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_site_that_was_down_is_tried_afresh_by_the_next_run(product, web, tls, is_linked):
    down = web.site("down.uni.test")
    other = web.site("other.uni.test", {"/": html(*[down.url()] * is_linked)})
    down.close()
    assert down.origin in product.crawl([bare(down), other.url()], code=None).err
    web.sites.append(back := Site(web, down.host, down.address, ROUTES, tls, down.port))
    product.crawl(None, code=None)
    outcomes = product.outcomes()
    assert bool(outcomes.pop(down.url(), None)) is is_linked
    assert outcomes == both_pages(back) | {other.url(): "fetched"}


def test_a_bad_certificate_is_reported_where_there_is_no_http(product, web, tls):
    site = web.site("www.other.test", ROUTES, tls=tls)
    assert "certificate" in product.crawl(bare(site), code=1).err
    assert (set(product.outcomes()), site.log) == ({site.url()}, [])


def test_a_run_that_ends_during_the_try_loses_no_seed(product, web, tls):
    site = web.site(routes=ROUTES | {"/robots.txt": plain("", wait=3)}, tls=tls)
    running = product.start(bare(site))
    wait_until(lambda: site.log)
    running.process.send_signal(signal.SIGINT)
    assert "is complete" not in running.finish(None).err
    site.routes = ROUTES
    product.crawl(None)
    assert product.outcomes() == both_pages(site)


def test_a_silent_port_holds_up_no_other_seed(product, web, tls):
    site = web.site(routes=ROUTES, tls=tls)
    web.addresses["silent.uni.test"] = "127.0.7.200"
    with socket.create_server(("127.0.7.200", 0)) as silent:
        product.start([f"silent.uni.test:{silent.getsockname()[1]}", bare(site)])
        wait_until(lambda: product.outcomes() == both_pages(site))


def test_a_comparison_starts_from_the_chosen_scheme(product, web, tls):
    site = web.site(routes=ROUTES, tls=tls)
    settings = "-s", f"DNS_OVERRIDES={json.dumps({'*': [], **web.addresses})}", "-s", "DOWNLOAD_DELAY=0"
    product.run("compare", "kids", "-a", f"seeds={bare(site)}", "--warm-up", 0, "--budget", 1, *settings)
    assert site.paths == ["/", "/next"]
