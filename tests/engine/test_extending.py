"""A researcher's own spiders, rules and pipelines work under the same rules. This also covers `internals`."""

import json
import re
import subprocess
import sys
from pathlib import Path

from tests.support.web import Answer, html, moved, plain

PLAIN_SPIDER = """
import scrapy

class Shop(scrapy.Spider):
    name = "shop"
    allowed_domains = ["uni.test"]

    async def start(self):
        yield scrapy.Request(self.seeds)

    def parse(self, response):
        for href in response.css("a.item::attr(href)").getall():
            yield response.follow(href, self.item, cb_kwargs={"shelf": 7}, errback=self.missed)
        yield scrapy.Request(response.urljoin("/search"), lambda r: [{"found": r.json()}], "POST", body="q=1")
        yield scrapy.Request("file:///etc/hostname")

    async def item(self, response, shelf):
        price = await scrapy.Request(response.urljoin("/price"))
        yield {"url": response.url, "shelf": shelf, "price": price.text}

    def missed(self, failure):
        yield {"missed": failure.request.url}
"""


def run_file(product, source, site, **options):
    (product.folder / "mine.py").write_text(source)
    return product.start(site.url(), "mine.py", "runspider", **options)


def test_a_plain_spider_gets_its_callbacks_under_the_same_manners(product, web):
    stranger = web.site("other.test", {"*": html()})
    items = "".join(f'<a class=item href="{href}">x</a>' for href in ("/old", "/flaky", "/gone", "/no", stranger.url()))
    answers = iter([Answer(status=503)])
    routes = {"/": html("/unasked", text=items), "/old": moved("/new"), "/new": html(), "/price": plain("9")}
    routes |= {"/flaky": lambda _: next(answers, html()), "/robots.txt": plain("User-agent: *\nDisallow: /no")}
    site = web.site(
        routes=routes | {"/search": lambda asked: Answer(f'"{asked.body.decode()}"', mime="application/json")}
    )
    feeds = json.dumps({"out.jsonl": {"format": "jsonlines"}})
    run_file(product, PLAIN_SPIDER, site, DOWNLOAD_DELAY=0.05, FEEDS=feeds).finish()

    got = [json.loads(line) for line in (product.folder / "out.jsonl").read_text().splitlines()]
    wanted = [{"url": site.url(path), "shelf": 7, "price": "9"} for path in ("/new", "/flaky")]
    assert sorted(got, key=str) == sorted([*wanted, {"missed": site.url("/gone")}, {"found": "q=1"}], key=str)
    assert min(pause for _, pause in web.pauses(site.address)) >= 0.05
    outcomes = product.outcomes()
    assert [outcomes[url] for url in (site.url("/no"), site.url("/unasked"), stranger.url())] == [
        *("robots.txt", "spider", "scope")
    ]
    assert (product.pages()[site.url("/old")].status, product.pages()[site.url("/new")].depth) == (302, 1)


def test_a_plain_spiders_requests_survive_a_restart(product, web):
    home = Answer("".join(f'<a class=item href="/{number}">x</a>' for number in range(4)))
    site = web.site(routes={"/": home, "*": html(), "/search": Answer("1", mime="application/json")})
    feeds = json.dumps({"out.jsonl": {"format": "jsonlines"}})
    run_file(product, PLAIN_SPIDER, site, CLOSESPIDER_PAGECOUNT=1).finish()
    run_file(product, PLAIN_SPIDER, site, FEEDS=feeds).finish()
    assert (product.folder / "out.jsonl").read_text().count('"shelf": 7') == 4
    assert site.paths.count("/") == 1
    assert product.outcomes()[site.url("/search")] == "lost"


OWN_PARTS = """
from scrapy import Request
from scrapy.exceptions import DropItem
from crawlproj.spiders.domain import DomainSpider

class Edit:
    def process_item(self, page):
        if page.url.endswith("/drop"):
            raise DropItem("unwanted")
        if page.url.endswith("/bug"):
            raise KeyError("oops")
        page.title = "edited \\0 \\ud800"
        return page

class LogIn:
    async def process_request(self, request):
        if request.url.endswith("/members"):
            await Request(request.url.replace("members", "login"))

class Mine(DomainSpider):
    name = "mine"
    custom_settings = {"ITEM_PIPELINES": {Edit: 100}, "DOWNLOADER_MIDDLEWARES": {LogIn: 100}}
"""


def test_own_pipelines_edit_and_drop_pages_and_a_middleware_may_fetch(product, web):
    site = web.site(routes={"/": html("/drop", "/members"), "/drop": html("/hidden"), "*": html()})
    run_file(product, OWN_PARTS, site).finish()
    titles = {url.removeprefix(site.origin): page.title for url, page in product.pages().items()}
    assert titles == {"/": "edited \ufffd ?", "/members": "edited \ufffd ?", "/drop": None}
    assert site.paths == ["/", "/drop", "/login", "/members"]


def test_a_file_that_a_pipeline_never_closes_is_still_written(product, web):
    (product.folder / "careless.py").write_text("""
class Titles:
    def open_spider(self):
        self.file = open("urls.txt", "w")

    def process_item(self, item):
        self.file.write(item.url)
        return item
""")
    site = web.site(routes={"/": html()})
    product.crawl(site.url(), ITEM_PIPELINES='{"careless.Titles": 1}')
    assert (product.folder / "urls.txt").read_text() == site.url()


def test_a_pipeline_that_fails_stops_the_crawl_and_leaves_the_page_pending(product, web):
    site = web.site(routes={"/": html("/bug"), "*": html()})
    assert "A pipeline failed ('oops')" in run_file(product, OWN_PARTS, site).finish(code=1).err
    assert product.outcomes()[site.url("/bug")] == "pending"


def test_each_rule_can_be_turned_off(product, web):
    other = web.site("other.test", {"*": html()})
    home = html("/a.pdf", other.url(), "/1", head='<meta name="robots" content="nofollow">')
    site = web.site(
        routes={"/robots.txt": plain("User-agent: *\nDisallow: /"), "/": home, "/1": html("/2"), "*": html()}
    )
    rules = ("scope.Scope", "depth.Depth", "extensions.Extension", "robotstxt.RobotsTxt", "robotsmeta.RobotsMeta")
    off = json.dumps({f"crawlproj.middlewares.{rule}Middleware": None for rule in rules})
    product.crawl(site.url(), DEPTH_LIMIT=1, SPIDER_MIDDLEWARES=off)
    assert sorted(web.urls) == sorted([other.url(), *map(site.url, ("/", "/a.pdf", "/1", "/2"))])


def example(name):
    manual = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
    return next(code for code in re.findall(r"```python\n(.*?)```", manual, re.S) if code.startswith(f"# {name}"))


def test_the_manuals_spider_ranks_links(product, web):
    site = web.site(routes={"/": html("/a", "/b", "/research", "/c"), "*": html()})
    run_file(product, example("keywords.py"), site, word="research").finish()
    assert site.paths[:2] == ["/", "/research"]


def test_the_manuals_rule_skips_urls_with_its_reason(product, web):
    site = web.site(routes={"/": html("/a", "/a?print=1"), "*": html()})
    (product.folder / "printable.py").write_text(example("printable.py"))
    product.crawl(site.url(), SPIDER_MIDDLEWARES=json.dumps({"printable.PrintViewRule": 135}))
    assert product.outcomes()[site.url("/a?print=1")] == "print view"
    assert site.paths == ["/", "/a"]


def test_the_manuals_measure_is_computed(product, web):
    site = web.site(routes={"/": html("/a", "/b", "/c"), "/a": html("/"), "*": html()})
    product.crawl(site.url())
    command = [sys.executable, "-c", example("dead_ends.py"), "test"]
    result = subprocess.run(command, env=product.environment, capture_output=True, text=True, check=True)
    assert result.stdout == "50% of the pages lead nowhere\n"
