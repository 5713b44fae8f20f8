"""A crawl that is carried on keeps how it was set up, and says what has changed."""

import json

import pytest
from scrapy.settings import Settings

from crawlproj.engine.setting_changes import lifts
from crawlproj.engine.setting_kinds import is_secret, stored_value
from crawlproj.engine.settings_check import DEFAULTS
from tests.support.product import whole_database
from tests.support.web import Answer, html, plain


def carry_on(product, *settings, spider="domain"):
    return product.run("crawl", spider, "-a", "crawl=test", *(word for each in settings for word in ("-s", each))).err


def test_the_name_alone_carries_a_crawl_on_as_it_was_set_up(product, web):
    robots = plain("User-agent: labbot\nDisallow: /no")
    site = web.site(routes={"/robots.txt": robots, "/": html("/no", *"abcdef"), "*": html("/deep")})
    limits = {"DEPTH_LIMIT": 1, "HOST_PAGE_BUDGET": 5, "CLOSESPIDER_PAGECOUNT": 2, "REVISIT_DAYS": 0}
    product.crawl(
        site.url(), USER_AGENT="labbot/1", WARC_STORE="warcs", RETRY_ERRORS=True, ACCEPT_SITES="all", **limits
    )
    warcs, product.folder = product.folder / "warcs", product.folder / "elsewhere"
    product.folder.mkdir()
    said = carry_on(product)
    assert len(site.paths) == len(set(site.paths) - {"/no", "/deep"}) == 5
    assert {asked.headers["User-Agent"] for asked in site.log} == {"labbot/1"}
    assert len(list(warcs.glob("*.warc.gz"))) == 2
    assert "DEPTH_LIMIT=1, " in said
    assert [word for word in ("Changed", "lifts", "RETRY_ERRORS", "ACCEPT_SITES", "CLOSESPIDER") if word in said] == []


def test_a_run_says_what_it_lifts_and_a_setting_can_be_dropped(product, web):
    site = web.site(routes={"/": html("/a", "/b"), "*": html("/deep")})
    product.crawl(site.url(), URL_DENY="/a", DEPTH_LIMIT=1)
    said = carry_on(product, "URL_DENY=/b")
    assert "Changed since the last run: URL_DENY goes from /a to /b." in said
    assert "lifts a restriction: URL_DENY no longer has /a." in said
    assert "keeps no setting DEPTH:" in product.run("steer", "test", "--drop", "DEPTH", code=1).complaint
    product.run("steer", "test", "--drop", "depth_limit")
    assert "lifts a restriction: DEPTH_LIMIT goes from 1 to 15." in carry_on(product)
    assert site.paths == ["/", "/b", "/a", "/deep"]
    assert "Changed" not in carry_on(product, "REVISIT_DAYS=0")


def test_a_later_edit_to_the_settings_file_takes_effect_even_over_a_kept_value(product, web):
    site, file = web.site(routes={"/": html()}), product.folder / "own_settings.py"
    product.environment |= {"SCRAPY_SETTINGS_MODULE": "own_settings", "PYTHONPATH": str(product.folder)}
    file.write_text("from crawlproj.settings import *\nCONTACT = 'a@lab.test'\n")
    product.crawl(site.url(), USER_AGENT="typed/1", DEPTH_LIMIT=3)
    file.write_text("from crawlproj.settings import *\nCONTACT = 'b@lab.test'\nUSER_AGENT = 'edited/1'\n")
    said = carry_on(product, "REVISIT_DAYS=0")
    assert site.log[-1].headers["User-Agent"] == "edited/1 (+b@lab.test)"
    assert "DEPTH_LIMIT=3" in said
    assert "CONTACT goes from a@lab.test to b@lab.test" in said


def test_a_preset_replaces_kept_pauses(product, web):
    product.crawl(web.site(routes={"/": html()}).url())
    assert "DOWNLOAD_DELAY goes from 0 to 10" in carry_on(product, "PRESET=gentle")


def test_settings_that_a_spider_reads_early_are_kept_when_the_seeds_name_the_crawl(product, web):
    site = web.site(routes={"/": html(text='<img src="/a.png">'), "/a.png": Answer(b"picture", mime="image/png")})
    product.crawl(site.url(), "media", crawl=None, FILES_STORE="mine", MEDIA_TIMEOUT=77, CLOSESPIDER_PAGECOUNT=1)
    assert "Changed" not in product.crawl(site.url(), "media", crawl=None).err
    assert [path.read_bytes() for path in (product.folder / "mine").rglob("*.png")] == [b"picture"]


def test_secrets_are_neither_kept_nor_shown_and_the_next_run_misses_them(product, web):
    headers = json.dumps({"Authorization": "Bearer hunter2"})
    first = product.crawl(web.site(routes={"/": html()}).url(), DEFAULT_REQUEST_HEADERS=headers, MY_API_KEY="hunter2")
    said = carry_on(product)
    assert "was given DEFAULT_REQUEST_HEADERS" in said
    assert "was given MY_API_KEY" in said
    assert "hunter2" not in first.err + said + whole_database(product)


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("AWS_SECRET_ACCESS_KEY", "x", True),
        ("MAIL_PASS", "x", True),
        ("HTTPAUTH_PASS", "x", True),
        ("PROXIES", ["http://me:x@proxy.test:3128"], True),
        ("MY_DB", "host=db password=hunter2", True),
        ("MY_OPTIONS", '{"headers": {"X-Api-Key": "x"}}', True),
        ("DEFAULT_REQUEST_HEADERS", {"Cookie": "a=b"}, True),
        ("DEFAULT_REQUEST_HEADERS", {"Accept-Language": "de"}, False),
        ("DOWNLOADER_MIDDLEWARES", {"mine.auth.TokenMiddleware": 500}, False),
        ("URL_DENY", ["token=abcd"], False),
        ("CONTACT", "mailto:me@lab.test", False),
        ("CONTACT", "https://social.test/@lab", False),
    ],
)
def test_a_secret_is_known_by_its_name_or_its_value(name, value, secret):
    assert is_secret(name, value) == secret


def test_none_of_our_own_defaults_is_taken_for_a_secret():
    assert [name for name in DEFAULTS if is_secret(name, stored_value(Settings(DEFAULTS), name))] == []


@pytest.mark.parametrize(
    ("strict", "loose", "words"),
    [
        ({"HOST_PAGE_BUDGET": 5}, {}, "from 5 to 0"),
        ({}, {"DOWNLOAD_DELAY": 0.5}, "from 1 to 0.5"),
        ({"URL_ALLOW": ["/a"]}, {}, "no longer keeps the crawl to /a"),
        ({"URL_ALLOW": ["/a"]}, {"URL_ALLOW": ["/a", "/b"]}, "also allows /b"),
        ({"DOWNLOAD_SLOTS": {"a.test": {"delay": 9}}}, {}, "a.test falls from 9 s to 1 s"),
        ({}, {"ROBOTSTXT_OBEY": False}, "no longer obeyed"),
        ({}, {"SPIDER_MIDDLEWARES": {"a.Rule": None}}, "a.Rule is turned off"),
    ],
)
def test_loosening_is_a_lift_and_tightening_is_none(strict, loose, words):
    [lifted] = lifts(DEFAULTS | strict, DEFAULTS | loose)
    assert words in lifted
    assert list(lifts(DEFAULTS | loose, DEFAULTS | strict)) == []


def test_a_kept_download_handler_gets_the_reactor_that_it_needs(product, web):
    site = web.site("127.0.7.1", {"/": html("/a"), "/a": html()})
    handlers = json.dumps({"http": "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler"})
    product.crawl(site.url(), DOWNLOAD_HANDLERS=handlers, CLOSESPIDER_PAGECOUNT=1)
    assert "Changed" not in carry_on(product)
    assert site.paths == ["/", "/a"]
