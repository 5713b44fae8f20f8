"""A missing intermediate certificate is fetched as a browser fetches it, and is never trusted by itself."""

import asyncio
import os

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from crawlproj.download.chains import MOST_FETCHES, complete_chain
from tests.support.certificates import Certified
from tests.support.proxies import Tunnel
from tests.support.web import Answer, html, moved

ROOT = Certified("Root", authority=True)
UPPER = Certified("Upper", ROOT, authority=True)
LOWER = Certified("Lower", UPPER, authority=True, issuer_urls=["upper"])
LEAF = Certified("www.uni.test", LOWER, issuer_urls=["missing", "lower"])


def completed(sent, files):
    asked = []

    async def fetch(url):
        asked.append(url)
        return files.get(url, b"<h1>Not found")

    return asyncio.run(complete_chain([each.pem for each in sent], ROOT.pem, fetch)), asked


@pytest.mark.parametrize(
    "lower",
    [
        LOWER.der,
        LOWER.pem,
        *(pkcs7.serialize_certificates([ROOT.certificate, LOWER.certificate], e) for e in (Encoding.DER, Encoding.PEM)),
    ],
    ids=["DER", "PEM", "PKCS #7 in DER", "PKCS #7 in PEM"],
)
def test_a_chain_is_followed_to_the_root_in_any_published_form(lower):
    chain, asked = completed([LEAF], {"lower": lower, "upper": UPPER.der})
    assert (chain, asked) == (LOWER.pem + UPPER.pem + ROOT.pem, ["missing", "lower", "upper"])


def test_only_what_was_not_sent_is_fetched():
    assert completed([LEAF, LOWER], {"upper": UPPER.der}) == (LOWER.pem + UPPER.pem + ROOT.pem, ["upper"])


@pytest.mark.parametrize(
    "issuer",
    [
        Certified("Stranger", authority=True),
        Certified("Root", authority=True),
        Certified("Middle", Certified("Root", authority=True), authority=True),
        Certified("other.test", ROOT),
        Certified("Expired", ROOT, authority=True, days=-1),
    ],
    ids=["self-signed", "named as the root", "under such a name", "no authority", "expired"],
)
def test_an_issuer_that_does_not_lead_to_a_trusted_root_gives_no_chain(issuer):
    leaf = Certified("www.uni.test", issuer, issuer_urls=["issuer"])
    assert completed([leaf], {"issuer": issuer.der}) == (None, ["issuer"])


def test_a_certificate_cannot_ask_for_many_fetches():
    chain, asked = completed([Certified("www.uni.test", LOWER, issuer_urls=list(map(str, range(50))))], {})
    assert (chain, len(asked)) == (None, MOST_FETCHES)


@pytest.fixture
def product(root, product):
    product.environment["SSL_CERT_FILE"] = os.environ["SSL_CERT_FILE"]
    return product


def site_under(web, name, issuer, url):
    host = f"{name}.uni.test"
    return web.site(host, {"/": html("/a"), "*": html()}, tls=Certified(host, issuer, issuer_urls=[url]).context())


def test_one_polite_fetch_serves_every_site_and_a_forged_chain_is_still_refused(product, web, root):
    middle, stranger = Certified("Middle", root, authority=True), Certified("Middle", authority=True)
    files = {"/moved": moved("/middle"), "/middle": Answer(middle.der), "/stranger": Answer(stranger.der)}
    authority = web.site("ca.test", files)
    sound = [site_under(web, name, middle, authority.url("/moved")) for name in "abc"]
    forged = site_under(web, "forged", stranger, authority.url("/stranger"))
    product.crawl([site.url() for site in (*sound, forged)], DOWNLOAD_DELAY=0.2)
    assert ([site.paths for site in sound], forged.log) == ([["/", "/a"]] * 3, [])
    assert sorted(asked.path for asked in authority.log) == ["/middle", "/moved", "/stranger"]
    assert min(seconds for _, seconds in web.pauses(authority.address)) >= 0.2
    assert "add its authority to SSL_CERT_FILE" in product.pages()[forged.url()].error
    assert not any("ca.test" in url for url in product.outcomes())


def test_an_issuer_is_fetched_only_within_the_limits(product, web, root, certify):
    middle = Certified("Middle", root, authority=True)
    large = web.site("ca.test", {"*": Answer(middle.pem + b"\n" * 2**17)})
    secure = web.site("secure.test", {"*": Answer(middle.der)}, tls=certify("secure.test"))
    urls = {"large": large.url(), "secure": secure.url(), "file": "file:///nowhere"}
    sites = [site_under(web, name, middle, url) for name, url in urls.items()]
    product.crawl([site.url() for site in sites], code=None)
    assert [page.error.partition(" (")[0] for page in product.pages().values()] == ["its certificate is not valid"] * 3
    assert secure.log == []


def test_a_certificate_cannot_send_the_crawler_to_an_inner_address(product, web, root):
    middle = Certified("Middle", root, authority=True)
    inner = web.site("inner.test", {"*": Answer(middle.der)})
    site = site_under(web, "outside", middle, inner.url())
    del web.addresses[site.host]  # so only the proxy knows it, and no seed is on a loopback address
    with Tunnel(site) as proxy:
        product.environment["https_proxy"] = proxy.url("", "127.0.0.1")
        product.crawl(site.url(), code=None)
    assert product.pages()[site.url()].error.startswith("its certificate is not valid")
    assert inner.log == site.log == []


def test_an_authority_that_is_down_leaves_the_site_pending(product, web, root):
    middle, authority = Certified("Middle", root, authority=True), web.site("ca.test", {"*": Answer(status=503)})
    site = site_under(web, "a", middle, authority.url())
    assert "issuer could not be fetched" in product.crawl(site.url(), code=None).err
    assert product.outcomes() == {site.url(): "pending"}
    authority.routes["*"] = Answer(middle.der)
    product.crawl(site.url())
    assert site.paths == ["/", "/a"]


def test_a_site_may_change_its_authority_during_a_crawl(product, web, root):
    old, new = (Certified(name, root, authority=True) for name in ("Old", "New"))
    authority = web.site("ca.test", {"/old": Answer(old.der), "/new": Answer(new.der)})
    contexts = [
        Certified("a.uni.test", issuer, issuer_urls=[authority.url(path)]).context()
        for issuer, path in ((old, "/old"), (new, "/new"))
    ]
    site = web.site("a.uni.test", {"*": html("/a", headers={"Connection": "close"})}, tls=contexts[0])
    contexts[0].num_tickets = 0
    contexts[0].sni_callback = lambda connection, *_: setattr(connection, "context", contexts[bool(site.paths)])
    product.crawl(site.url(), CONCURRENT_REQUESTS=1)
    assert (site.paths, authority.paths) == (["/", "/a"], ["/old", "/new"])
