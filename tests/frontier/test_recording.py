import csv
import json

import pyarrow.parquet as pq

from tests.support.web import Answer, html

SPIDER = """
import datetime
from crawlproj.spiders.domain import DomainSpider

class Own(DomainSpider):
    name = "own"

    def examine(self, page, document):
        page.author = "=Admissions"
        page.fields |= {"words": len(document.text.split()), "title": "mine", "day": datetime.date(2019, 3, 4)}
        page.fields |= {"share": 0.5, "open": page.author > "", "nothing": None, %s}
"""


def old_site(web, pages=12):
    """Pages laid out in a table, with a menu above their own links and a footer below."""

    def page(number):
        own = f'<a href="/p{(number + 1) % pages}">on to {number + 1}</a>'
        own += '<a href="/contact">write to the registrar</a>' * (number == 3)
        menu, footer = '<a href="/news">News</a>', '<a href="/contact">Contact</a>'
        return Answer(f"<table><tr><td>{menu}<tr><td>Page {number} {own}<tr><td>{footer}</table>")

    return web.site(routes={f"/p{n}": page(n) for n in range(pages)} | {"/news": html(), "/contact": html(text="Us")})


def regions_from(product, site, path, crawl="test"):
    links = product.links(crawl).items()
    return {target.removeprefix(site.origin): row.region for (source, target), row in links if source == site.url(path)}


def test_links_that_repeat_across_an_old_site_are_its_menu_and_footer_in_a_crawl_and_in_its_archive(product, web):
    site = old_site(web)
    product.crawl(site.url("/p0"), WARC_STORE="warcs")
    product.run("ingest", "copy", *(product.folder / "warcs").glob("*.warc.gz"))
    for crawl in ("test", "copy"):
        assert regions_from(product, site, "/p1", crawl) == {"/news": "nav", "/p2": "main", "/contact": "footer"}
        assert regions_from(product, site, "/p3", crawl)["/contact"] == "main"


def test_a_revisit_keeps_the_regions_and_finds_no_change(product, web):
    site = old_site(web)
    product.crawl(site.url("/p0"))
    product.crawl(site.url("/p0"), REVISIT_DAYS=0)
    assert {(page.visits, page.changes) for page in product.pages().values()} == {(2, 0)}
    assert regions_from(product, site, "/p1") == {"/news": "nav", "/p2": "main", "/contact": "footer"}


def test_a_page_that_many_cite_amid_their_text_is_not_in_a_menu(product, web):
    routes = {f"/{n}": html(f"/{(n + 1) % 20}", *["/popular"] * (n < 12), f"/{(n + 2) % 20}") for n in range(20)}
    product.crawl(web.site(routes=routes | {"/popular": html("/0")}).url("/0"))
    assert {link.region for link in product.links().values()} == {"main"}


def test_a_few_pages_that_share_a_link_do_not_make_a_menu(product, web):
    site = old_site(web, pages=3)
    product.crawl(site.url("/p0"))
    assert {link.region for link in product.links().values()} == {"main"}


def test_fields_from_code_are_an_object_in_json_and_typed_columns_elsewhere(product, web):
    site = web.site(routes={"/": html(head="<title>Home</title>", text="two words")})
    (product.folder / "own.py").write_text(SPIDER % "")
    product.crawl(site.url(), "own.py", command="runspider", FIELDS=json.dumps({"tags": ["title"]}))
    for name in ("pages.jsonl", "pages.csv", "pages.parquet"):
        product.run("export", "test", "pages", "-o", name)
    plain = {"author": "=Admissions", "words": 2, "day": "2019-03-04", "share": 0.5, "open": True}
    stored = plain | {"title": "mine", "tags": ["Home"]}
    assert json.loads((product.folder / "pages.jsonl").read_text())["fields"] == stored
    [row] = pq.read_table(product.folder / "pages.parquet").to_pylist()
    assert row.items() >= (plain | {"title": "Home", "field_title": "mine", "tags": '["Home"]'}).items()
    [row] = csv.DictReader((product.folder / "pages.csv").read_text().splitlines())
    assert (row["author"], row["words"], "fields" in row) == ("'=Admissions", "2", False)


def test_a_field_whose_name_is_unfit_for_a_column_stays_in_fields(product, web):
    site = web.site(routes={"/": html(text="Home")})
    (product.folder / "own.py").write_text(SPIDER % r""" "50% of it's \"x\"": "a\0b" """)
    product.crawl(site.url(), "own.py", command="runspider")
    product.run("export", "test", "pages", "-o", "pages.parquet")
    [row] = pq.read_table(product.folder / "pages.parquet").to_pylist()
    assert '50% of it\'s "x"' in json.loads(row["fields"])


def test_a_field_that_cannot_be_stored_is_named_and_its_page_stays_pending(product, web):
    site = web.site(routes={"/": html(text="Home")})
    (product.folder / "own.py").write_text(SPIDER % "'tree': document.tree")
    assert "The field 'tree'" in product.crawl(site.url(), "own.py", command="runspider", code=1).err.splitlines()[-1]
    assert product.outcomes() == {site.url(): "pending"}


def test_new_fields_are_read_from_a_page_that_has_not_changed(product, web):
    def home(asked):
        fresh = asked.headers["If-None-Match"] == '"1"'
        return Answer(status=304) if fresh else html(text="<h1>Home</h1>", headers={"ETag": '"1"'})

    site = web.site(routes={"/": home})
    product.crawl(site.url())
    for _ in range(2):
        product.crawl(site.url(), REVISIT_DAYS=0, FIELDS='{"heading": "h1"}')
    assert [asked.status for asked in site.log if asked.path == "/"] == [200, 200, 304]
    assert product.pages()[site.url()].fields == {"heading": "Home"}
