"""Reports of one small university at several moments and in several cuts, made once for the tests that read them."""

import json
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from crawlproj.api import Study
from crawlproj.report.document import build_report
from crawlproj.report.subject import Subject
from crawlproj.store.crawls import get_crawl
from crawlproj.store.database import Database
from tests.spiders.test_kids import page
from tests.support.product import Product
from tests.support.texts import EASY, HARD, MIDDLING
from tests.support.web import Answer, Web, html, moved

FIELDS = {"author": "meta[name=author]::attr(content)", "price": ".price::text"}
SHELL = """<div id=root></div><script>
    root.innerHTML = '<h1>Timetable</h1><a href="/monday">Monday</a> <a href="/tuesday">Tuesday</a>'</script>"""
FAILING = """class Pipeline:
    def process_item(self, item):
        raise RuntimeError("the catalogue is locked")
"""
MANY = 105  # more than a table of the report holds


def article(title, *hrefs, author="Office", year=2020):
    head = f'<title>{title}</title><meta name=author content="{author}">'
    head += f'<meta property="article:published_time" content="{year}-03-04T10:00:00Z">'
    return html(*hrefs, head=head, text=f"<p>{title}. {MIDDLING}</p>")


def lay_out(web):
    """Twelve lists cite two sets of waders, a partner and a broken URL. One seed needs a browser, and one is dead."""
    www, birds = web.site(), web.site("birds.uni.test")
    app = web.site("app.uni.test", {"/": Answer(SHELL), "/monday": article("Monday"), "/tuesday": article("Tuesday")})
    for n in range(12):
        birds.routes[f"/{n}"] = article(f"Wader {n}", www.url(), author="<b>Birds</b>", year=2021)
        cited = [birds.url(f"/{n // 6 * 6 + (n + step) % 6}") for step in range(3)]
        www.routes[f"/list{n}"] = article(f"List {n}", *cited, "/gone", f"http://partner.test/{n // 6}")
    www.routes["/"] = article("University", *www.routes, "/old", "/")
    www.routes["/old"] = moved("/list0")
    return www, birds, [www.url(), app.url(), "http://dead.uni.test/"]


def lay_out_forbidding(web):
    """Pages that cite each other. Those that may not be shown have "secret" in their titles and anchors."""
    rules = {"open": "all", "noserve": "noserve", "noindex": "noindex", "expired": "unavailable_after: 2001-01-01"}
    site = web.site("notes.test", {"/": page(EASY, {f"/{name}{n}": "Note" for name in rules for n in "01"})})
    for name, rule in rules.items():
        for n in "01":
            words = "Heron" if name == "open" else "Secret"
            head = f'<title>{words} notes</title><meta name=robots content="{rule}">'
            links = "".join(f'<a href="/{other}0">{words}ive {other}</a> ' for other in rules)
            site.routes[f"/{name}{n}"] = html(head=head, text=f"<p>{EASY} {name} {n}</p>{links}")
    return site


def lay_out_for_children(web):
    rude = web.site("rude.test", {"/": page(f"{EASY} Shit.", title="Rude hen"), "/old": moved("/")})
    hens = web.site("hens.test", {"/": page(EASY, title="Red hen"), "/river": page(MIDDLING, title="The river")})
    links = {hens.url(): "One", hens.url("/river"): "Two", rude.url("/old"): "Three", "/law": "Law"}
    return web.site("www.dir.test", {"/": page(HARD, links, title="Directory"), "/law": page(HARD, title="Law")})


@pytest.fixture(scope="session")
def reports(cluster, tmp_path_factory):
    """`uri` has each report's address, by what it is of."""
    folder, url = tmp_path_factory.mktemp("reports"), cluster.url.replace("/postgres?", "/reports?")
    with closing(cluster.connect()) as connection:
        connection.autocommit = True
        connection.cursor().execute("create database reports")
    environment, uri = {"CRAWLPROJ_DATABASE_URL": url, "PYTHONPATH": folder}, {}
    with Web() as web, Product(folder, web, **environment) as product, Database(url) as database:

        def report(name, crawl="test", **options):
            summary = Study(crawl, database, progress=False, analysis=name if options else None).analyze(**options)
            path = folder / f"{name}.html"
            path.write_text(build_report(Subject(database, get_crawl(database, crawl), summary)))
            uri[name] = path.as_uri()

        www, birds, seeds = lay_out(web)
        product.crawl(seeds, domains="uni.test", FIELDS=json.dumps(FIELDS))
        status = json.loads(product.run("status", "test", "--json").out)
        report("first")
        (folder / "groups.csv").write_text(f"prefix,group\n{www.url()},Centre\n{birds.url()},Biology\n")
        report("groups", groups=folder / "groups.csv", outside=True)
        report("outside", outside=True, exclude="list11")

        product.crawl(seeds, REVISIT_DAYS=0)
        report("unchanged")
        www.routes["/island"] = article("Island")
        product.crawl([*seeds, www.url("/island")], REVISIT_DAYS=0)
        report("new page")
        moment = datetime.now(UTC)
        birds.routes["/3"] = article("Wader 3", www.url(), *(f"http://partner.test/new{n}" for n in range(MANY)))
        del birds.routes["/4"]
        product.crawl(seeds, REVISIT_DAYS=0)
        report("changed")
        report("earlier", as_of=moment)

        (folder / "failing.py").write_text(FAILING)
        product.crawl(www.url(), crawl="failed", code=1, ITEM_PIPELINES='{"failing.Pipeline": 1}')
        product.crawl(www.url(), crawl="short", CLOSESPIDER_PAGECOUNT=3)
        product.crawl(lay_out_for_children(web).url(), "kids", crawl="kids", max_grade=8)
        product.crawl(lay_out_forbidding(web).url(), crawl="forbidding")
        for name in ("failed", "short", "kids", "forbidding"):
            report(name, name)
        yield SimpleNamespace(uri=uri, product=product, www=www, birds=birds, status=status)
