"""The name under which the crawler reads what sites ask of it."""

import pytest

from tests.support.web import html, plain

BROWSER_LIKE = "Mozilla/5.0 (compatible; unibot/1.0)"


@pytest.mark.parametrize(
    "settings",
    [{"USER_AGENT": BROWSER_LIKE}, {"USER_AGENT": "Survey/1.0", "ROBOTSTXT_USER_AGENT": "UniBot"}],
    ids=["implied", "named"],
)
def test_one_name_serves_for_robots_txt_tags_headers_explain_and_ingest(product, web, settings):
    routes = {
        "/robots.txt": plain("User-agent: *\nDisallow: /ok\nUser-agent: unibot\nDisallow: /no"),
        "/": html("/no", "/ok", head="<meta name=unibot content=nosnippet>"),
        "/ok": html("/unseen", headers={"X-Robots-Tag": "unibot: nofollow"}),
    }
    site = web.site(routes=routes)
    product.crawl(site.url(), WARC_STORE="warcs", **settings)
    assert site.paths == ["/", "/ok"]
    assert {asked.headers["User-Agent"] for asked in site.log} == {settings["USER_AGENT"]}
    assert "line 4 says Disallow: /no" in product.run("explain", "test", site.url("/no")).out
    product.run("ingest", "again", "warcs", *(word for pair in settings.items() for word in ("-s", "=".join(pair))))
    for crawl in ("test", "again"):
        assert sorted(page.robots for page in product.pages(crawl).values()) == ["nofollow", "nosnippet"]
