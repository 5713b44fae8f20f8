"""Sites that want their cookie back."""

import itertools

import pytest

from crawlproj.parsing.cookies import as_received, for_cookie_jar
from tests.support.web import Answer, html, moved

either_setting = pytest.mark.parametrize("enabled", [False, True])


@either_setting
@pytest.mark.parametrize("way", [["/"], ["/set", "/"], ["/check", "/set", "/"]])
def test_a_site_that_redirects_until_it_gets_its_cookie_is_entered(product, web, way, enabled):
    def onward(path):
        sets = path == ("/set" if "/set" in way else "/")
        return moved(
            way[way.index(path) + 1] if path != "/" else way[0], **{"Set_Cookie": "ok=1; Path=/"} if sets else {}
        )

    site = web.site(routes={path: onward(path) for path in way})
    site.routes["/"] = lambda asked: html("/inside") if asked.headers["Cookie"] == "ok=1" else onward("/")
    site.routes["/inside"] = Answer(headers={"Set-Cookie": "tracker=1"}, body="<a href=/last>x</a>")
    product.crawl(site.url(), COOKIES_ENABLED=enabled)
    assert site.paths == ["/", *way, "/inside", "/last"]
    assert site.log[-1].headers["Cookie"] == ("ok=1; tracker=1" if enabled else "ok=1")
    assert (product.pages()[site.url()].status, product.pages()[site.url()].changes) == (200, 0)


def guarded(refusal, cookie="ok=1"):
    return {"/": lambda asked: html("/in") if asked.headers["Cookie"] == cookie else refusal, "/in": html()}


@either_setting
def test_a_page_that_sets_a_cookie_and_refreshes_to_itself_is_asked_again(product, web, enabled):
    cookie = {"Set-Cookie": "ok=1"}
    refusals = [
        html(head="<meta http-equiv=Refresh content=0>", headers=cookie),
        html(head='<meta http-equiv="refresh" content="2; URL=./">', headers=cookie),
        html(headers=cookie | {"Refresh": "1"}),
        html(headers=cookie | {"Refresh": "0;url=/"}, status=403),
    ]
    sites = [web.site(f"www.s{n}.test", guarded(refusal)) for n, refusal in enumerate(refusals)]
    news = web.site("news.test", guarded(html(head="<meta http-equiv=refresh content=300>", headers=cookie)))
    for days in (30, 0):
        web.log.clear()
        product.crawl([site.url() for site in (*sites, news)], COOKIES_ENABLED=enabled, REVISIT_DAYS=days)
        assert [sorted(site.paths) for site in sites] == [["/", "/", "/in"]] * 4
        assert news.paths == ["/"]
    assert {(page.status, page.visits, page.changes) for page in product.pages().values()} == {(200, 2, 0)}


@either_setting
def test_a_cookie_goes_back_byte_for_byte(product, web, enabled):
    cookies = {"a=caf\xe9": "a=caf\xe9", "\xff=caf\xc3\xa9": "\xff=caf\xc3\xa9", "a=1; Max-Age=x; Domain=": "a=1"}
    routes = [guarded(moved("/", Set_Cookie=[sent, "b=\x01"]), back) for sent, back in cookies.items()]
    sites = [web.site(f"www.s{n}.test", each) for n, each in enumerate(routes)]
    product.crawl([site.url() for site in sites], COOKIES_ENABLED=enabled)
    assert [site.paths for site in sites] == [["/", "/", "/in"]] * 3


@pytest.mark.parametrize(
    ("header", "kept"),
    [
        (b"a=\xe9\xc3\xa9; Port=9; Path=/; secure", b"a=\xe9\xc3\xa9; Path=/; secure"),
        (b"=v", b"v"),
        (b"a=x\x7fy", None),
        (b"; Path=/", None),
    ],
)
def test_a_cookie_is_kept_or_refused_as_by_chromium(header, kept):
    value = for_cookie_jar(header)
    assert (value and as_received(value.decode().encode())) == kept


@either_setting
def test_ever_new_cookies_do_not_make_a_loop_endless(product, web, enabled):
    serial = itertools.count()
    routes = {"/": html("/x", "/y"), "/x": lambda asked: moved("/x", Set_Cookie=f"c{next(serial)}=1")}
    routes["/y"] = lambda asked: html(headers={"Refresh": "0", "Set-Cookie": f"c={next(serial)}"})
    site = web.site(routes=routes)
    product.crawl(site.url(), COOKIES_ENABLED=enabled)
    assert sorted(site.paths) == ["/", *["/x"] * 3, *["/y"] * 3]


def test_no_suffix_list_is_downloaded_for_cookies(product, web):
    site, proxy = web.site(routes=guarded(moved("/", Set_Cookie="ok=1; Domain=uni.test"))), web.site("proxy.test")
    cache = product.folder / "suffixes"  # where tldextract would keep the list, even after failing to get it
    product.environment |= {"https_proxy": f"http://{proxy.address}:{proxy.port}", "TLDEXTRACT_CACHE": str(cache)}
    product.crawl(site.url(), COOKIES_ENABLED=True)
    assert (site.paths, cache.exists()) == (["/", "/", "/in"], False)
