"""What a crawl says of one host, and deleting it."""

import json
import time

from crawlproj.report.site.app import make_app
from crawlproj.store import host_deletion
from tests.fleet.test_fleet import endless
from tests.support.product import wait_until, whole_database
from tests.support.web import Answer, html, plain


def two_hosts(web):
    """All that the shop alone serves has the word zebra in it."""
    shop, site = web.site("shop.uni.test"), web.site()
    pictures = '<img src="/zebra.png" alt="zebra"><img src="/logo.png">'
    shop.routes |= {
        "/robots.txt": plain(f"# zebra\nSitemap: {shop.url('/zebra.xml')}"),
        "/zebra.xml": Answer(f"<urlset><url><loc>{shop.url('/zebra-listed')}</loc></url></urlset>", mime="text/xml"),
        "/": lambda _: html("/zebra", site.url("/b"), head=f"<title>zebra {len(web.log)}</title>", text=pictures),
        "/zebra": lambda _: html(f"/zebra-{len(web.log)}", text="<p>A zebra is for sale here, as ever.</p>"),
        "/zebra.png": Answer(b"zebra", mime="image/png"),
    }
    site.routes |= {"/": html(shop.url(), "/a", text='<p>Welcome.</p><img src="/logo.png">'), "*": html("/")}
    site.routes["/logo.png"] = shop.routes["/logo.png"] = Answer(b"logo", mime="image/png")
    return shop, site


def test_every_table_is_known_to_the_deletion_of_a_host(database):
    """Add a new table to ROWS if it holds anything that a host served, and otherwise to UNTOUCHED."""
    tables = set(database.column("select tablename from pg_tables where schemaname = 'store'"))
    assert len(tables) > 30
    assert tables - {*host_deletion.ROWS, *host_deletion.STEPS, *host_deletion.UNTOUCHED} == set()


def test_deleting_a_host_leaves_no_trace_but_the_links_to_it(product, web):
    shop, site = two_hosts(web)
    product.crawl(site.url(), "media", domains="uni.test", KEEP_TEXT=True, FILES_STORE="files", WARC_STORE="warcs")
    product.crawl(None, "media", REVISIT_DAYS=0)
    product.run("analyze", "test", "--analysis", "named")
    assert shop.url() in product.run("search", "test", "zebra").out
    assert "1 collected file\n" in product.run("delete", "test", "--host", shop.host, "--dry-run").out
    assert "nearest it has: shop.uni.test" in product.run("delete", "test", "--host", "shp.uni.test", code=1).complaint
    assert product.run("delete", "test", "--dry-run", code=2)
    assert "zebra" in whole_database(product)

    before, after = product.run("delete", "test", "--host", shop.host).out.split("Not removed:")
    assert "every stored analysis (named)" in before
    assert "WARC files" in after
    assert "1 collected file that another host" in after
    left = whole_database(product).splitlines()
    assert [row for row in left if "zebra" in row or row.startswith("search.")] == []
    assert [path.read_bytes() for path in (product.folder / "files").rglob("*.png")] == [b"logo"]
    assert {url for url in product.pages() if shop.host in url} == set()
    assert (site.url(), shop.url()) in product.links()
    assert product.pages()[site.url("/b")].orphan

    web.log.clear()
    product.crawl(None, "media", REVISIT_DAYS=0)
    assert shop.log == []
    product.run("steer", "test", "--unblock", f"{shop.host}/")
    product.crawl(None, "media")
    assert shop.url("/zebra") in product.pages()


def test_a_host_is_deleted_from_a_focused_crawl_and_from_archives_and_other_crawls_are_named(product, web):
    shop, site = two_hosts(web)
    product.crawl(site.url(), "best_first", topic="animals for sale", WARC_STORE="warcs")
    product.run("ingest", "loaded", *(product.folder / "warcs").glob("*.gz"))
    assert "in other crawls: loaded" in product.run("delete", "test", "--host", shop.host).out
    assert shop.url() in product.pages("loaded")
    assert "in the archives" in product.run("delete", "loaded", "--host", shop.host).out
    assert [row for row in whole_database(product).splitlines() if "zebra" in row] == []
    assert product.outcomes("loaded")[shop.url()] == "not archived"


def test_a_host_is_deleted_while_a_slow_response_of_its_is_on_the_way(product, web):
    seeds, stop = endless(web, 2)
    gone = web.site("gone.uni.test", {"/": html("/slow"), "/slow": html("/next", text="zebra", wait=8), "*": html()})
    crawl = product.start([*seeds, gone.url()], domains="uni.test", DOWNLOAD_DELAY=0.2, DEPTH_LIMIT=0, KEEP_TEXT=True)
    wait_until(lambda: "/slow" in gone.paths)
    assert "on their way" not in product.run("delete", "test", "--host", gone.host).out
    deleted = time.monotonic()
    wait_until(lambda: web.log[-1].began > deleted + 1)
    stop.append(True)
    crawl.finish()
    assert [url for url in product.outcomes() if gone.host in url] == [gone.url()]
    assert [url for url in product.pages() if gone.host in url] == []


def test_status_and_the_site_show_each_host_and_what_was_fetched_from_it(product, web, database_url):
    slow = web.site("slow.uni.test", {"/": html("/missing", "/a", "/b", "/c"), "/a": html()})
    quick = web.site(routes={"/": html(*map(str, range(20))), "*": html()})
    product.crawl(slow.url(), domains="uni.test", CLOSESPIDER_PAGECOUNT=2, DEPTH_LIMIT=4)
    product.run("steer", "test", "--delay", f"{slow.host}=600", "--seed", quick.url(), "--reason", "<b>asked</b>")
    errors = int("/missing" in slow.paths or "/a" not in slow.paths)

    shown = " ".join(product.run("status", "test").out.split())
    assert "slow.uni.test needs at least 30 min for its 3 pending URLs" in shown
    assert f"slow.uni.test 2 3 {errors} 10 min 20" in shown
    assert "DEPTH_LIMIT kept 4" in shown
    assert slow.url() in shown.partition("Latest pages")[2]
    assert "RETRY_TIMES" in product.run("status", "test", "--settings").out
    assert json.loads(product.run("status", "test", "--json").out)["hosts"][1]["pending"] == 1

    answer = product.run("status", "test", "--host", slow.url()).out
    assert {line.split()[-1] for line in answer.splitlines() if "http://" in line} == {a.url for a in slow.log}
    assert len(json.loads(product.run("status", "test", "--host", slow.host, "--json").out)["fetches"]) == 3

    client = make_app(database_url, "localhost").test_client()
    page = client.get("/activity?crawl=test").text
    assert 'data-live="/activity/now?crawl=test' in page
    assert "slow.uni.test, needs at least 30 min" in page
    assert "&lt;b&gt;asked" in page
    assert slow.url("/robots.txt") in client.get(f"/activity/now?crawl=test&host={slow.host}").text
    assert client.get("/activity?crawl=test&host=other.test").status_code == 400


def test_a_hosts_links_are_deleted_from_an_edge_list(product):
    pairs = [("a.test/", "b.test/"), ("b.test/", "a.test/"), ("b.test/x", "a.test/")]
    (product.folder / "links.csv").write_text("".join(f"http://{source},http://{target}\n" for source, target in pairs))
    product.run("ingest", "test", "links.csv")
    product.run("delete", "test", "--host", "b.test")
    assert list(product.links()) == [("http://a.test/", "http://b.test/")]
    assert sorted(product.outcomes()) == ["http://a.test/", "http://b.test/"]
