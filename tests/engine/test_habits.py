"""What a Scrapy user does by habit works as Scrapy's manual says, or is refused aloud."""

import json
import re
from pathlib import Path

import pytest
import scrapy
from scrapy.settings import Settings, default_settings

import crawlproj
from crawlproj.engine.addon import REPLACED
from crawlproj.engine.unsupported_settings import advice_for, ineffective_settings
from tests.support.product import NO_DELAY
from tests.support.web import Answer, html, plain

PARTS = """
import asyncio, dataclasses, json, pickle, urllib.request
import scrapy
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.http import HtmlResponse
from crawlproj.spiders.domain import DomainSpider

def note(**facts):
    with open("notes.jsonl", "a") as file:
        print(json.dumps(facts, default=str), file=file)

def download(request):
    address = ADDRESSES[request.url.split("/")[2].split(":")[0]]
    url = request.url.replace(request.url.split("/")[2].split(":")[0], address)
    asking = urllib.request.Request(url, headers=request.headers.to_unicode_dict())
    with urllib.request.urlopen(asking) as answer:
        return HtmlResponse(request.url, headers=dict(answer.headers), body=answer.read(), request=request)

class Handler(BaseDownloadHandler):
    async def download_request(self, request):
        if request.url.endswith("/broken"):
            raise RuntimeError("no browser")
        return await asyncio.to_thread(download, request)

class Answering:
    async def process_request(self, request):
        return await asyncio.to_thread(download, request)

class Faulty:
    def process_request(self, request):
        if request.url.endswith("/1"):
            raise KeyError("oops")

class Ignoring:
    def process_request(self, request):
        if request.url.endswith("/1"):
            raise scrapy.exceptions.IgnoreRequest

class OtherHeader:
    def process_response(self, request, response):
        if response.status == 403:
            return request.replace(headers={"X-Try": "again"}, dont_filter=True)
        return response

class SharedLogin:
    '''Every request waits for one login, which the first of them asks for at another site.'''
    lock = asyncio.Lock()
    done = False

    async def process_request(self, request):
        if not request.url.endswith(("/login", "/robots.txt")):
            async with self.lock:
                if not self.done:
                    await asyncio.sleep(0.5)
                    for site in SITES:
                        await scrapy.Request(site + "/login")
                    self.done = True

class Retitle:
    async def process_spider_output(self, response, result):
        async for page in result:
            pickle.dumps(page), json.dumps(dataclasses.asdict(page), default=str)
            yield dataclasses.replace(page, title="seen")

class Listener:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        self.stats = crawler.stats
        for name in ("request_reached_downloader", "request_left_downloader", "response_downloaded"):
            crawler.signals.connect(lambda request, name=name: note(signal=name, url=request.url),
                                    getattr(scrapy.signals, name), weak=False)
        crawler.signals.connect(self.received, scrapy.signals.response_received)
        crawler.signals.connect(self.closed, scrapy.signals.spider_closed)
        return self

    def received(self, response):
        note(address=response.ip_address, protocol=response.protocol, latency=response.meta["download_latency"])

    def closed(self):
        note(responses=self.stats.get_value("downloader/response_count"))

class Overriding(DomainSpider):
    name = "overriding"

    async def parse(self, response):
        async for page in super().parse(response.replace(body=response.body.replace(b"/old", b"/new"))):
            yield page
        if response.url.endswith("/new"):
            yield response.follow("/extra", self.extra)

    def extra(self, response):
        note(extra=response.status)

    async def parse_failure(self, failure):
        note(failed=failure.request.url)
        async for page in super().parse_failure(failure):
            yield page
"""
TITLES = """
import scrapy

class Titles(scrapy.Spider):
    name = "titles"

    async def start(self):
        yield scrapy.Request(self.seeds)

    def parse(self, response):
        '''
        @url SEED
        @returns items 1 1
        '''
        yield {"url": response.url}
        if isinstance(response, scrapy.http.HtmlResponse):
            yield from response.follow_all(css="a", meta={"delay": float(getattr(self, "wait", 0))})
"""


@pytest.fixture
def site(web):
    return web.site(routes={"/robots.txt": plain(""), "/": html("/1", "/2"), "*": html()})


def write_parts(product):
    known = f"ADDRESSES = {product.web.addresses!r}\nSITES = {[site.origin for site in product.web.sites]!r}\n"
    (product.folder / "mine.py").write_text(known + PARTS)


def crawl_with(product, seeds, setting, part, key=100, **options):
    write_parts(product)
    entry = {key: f"mine.{part}"} if isinstance(key, str) else {f"mine.{part}": key}
    return product.crawl(seeds, **{setting: json.dumps(entry)}, **options)


def notes(product):
    return [json.loads(line) for line in (product.folder / "notes.jsonl").read_text().splitlines()]


def run_titles(product, site, source=TITLES, **options):
    (product.folder / "titles.py").write_text(source)
    feeds = json.dumps({"out.jsonl": {"format": "jsonlines", "overwrite": True}})
    product.start(site.url(), "titles.py", "runspider", FEEDS=feeds, **options).finish()
    lines = (product.folder / "out.jsonl").read_text().splitlines()
    return sorted(json.loads(line)["url"].removeprefix(site.origin) for line in lines)


def test_a_download_handler_is_used_behind_the_gate_and_under_our_name(product, web, site):
    site.routes["/1"] = html("/broken")
    crawl_with(product, site.url(), "DOWNLOAD_HANDLERS", "Handler", "http", DOWNLOAD_DELAY=0.2, CONTACT="me@lab.test")
    assert {asked.headers["Host"] for asked in site.log} == {f"{site.address}:{site.port}"}
    assert {asked.headers["User-Agent"] for asked in site.log} == {"crawlproj/0.1.0 (+me@lab.test)"}
    assert min(pause for _, pause in web.pauses(site.address)) >= 0.2
    assert (site.url(), site.url("/2")) in product.links()
    assert product.pages()[site.url("/broken")].error == "the download handler failed (no browser)"


def test_a_spiders_own_download_handler_may_need_the_twisted_reactor(product, web):
    site = web.site("127.0.7.9", {"/": html("/1"), "*": html()}, address="127.0.7.9")
    handler = "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler"
    spider = f"{TITLES}\n    custom_settings = {{'DOWNLOAD_HANDLERS': {{'http': '{handler}'}}}}"
    assert run_titles(product, site, spider) == ["/", "/1"]


def test_a_download_handler_that_cannot_be_loaded_stops_the_crawl(product, site):
    result = product.start(site.url(), DOWNLOAD_HANDLERS='{"http": "nowhere.Handler"}').finish(code=1)
    assert "DOWNLOAD_HANDLERS" in result.err.splitlines()[-1]
    assert product.outcomes() == {site.url(): "pending"}


def test_a_middleware_that_answers_requests_itself_keeps_the_pause(product, web, site):
    crawl_with(product, site.url(), "DOWNLOADER_MIDDLEWARES", "Answering", DOWNLOAD_DELAY=0.2)
    assert sorted(site.paths) == ["/", "/1", "/2"]
    assert min(pause for _, pause in web.pauses(site.address)) >= 0.2


def test_a_faulty_downloader_middleware_stops_the_crawl_and_leaves_the_page_pending(product, site):
    result = crawl_with(product, site.url(), "DOWNLOADER_MIDDLEWARES", "Faulty", code=1)
    assert "A downloader middleware failed ('oops')" in result.err
    assert product.outcomes()[site.url("/1")] == "pending"


def test_a_request_that_a_middleware_ignores_is_skipped(product, site):
    crawl_with(product, site.url(), "DOWNLOADER_MIDDLEWARES", "Ignoring")
    assert [product.outcomes()[site.url(path)] for path in ("/1", "/2")] == ["middleware", "fetched"]


def test_a_middlewares_own_retry_is_sent_as_it_made_it(product, site):
    site.routes["/1"] = lambda asked: html("/3") if asked.headers["X-Try"] else html(status=403)
    crawl_with(product, site.url(), "DOWNLOADER_MIDDLEWARES", "OtherHeader")
    assert {page.status for page in product.pages().values()} == {200}
    assert "/3" in site.paths


def test_requests_that_wait_for_each_other_in_a_middleware_do_not_deadlock(product, web, site):
    other = web.site("other.uni.test", {"*": html()})
    crawl_with(product, [site.url(), other.url()], "DOWNLOADER_MIDDLEWARES", "SharedLogin", DOWNLOAD_DELAY=0.1)
    assert (site.paths[:2], other.paths) == (["/login", "/"], ["/login", "/"])
    assert min(pause for each in (site, other) for _, pause in web.pauses(each.address)) >= 0.1


def test_a_spider_middleware_sees_every_page_and_may_copy_it(product, site):
    crawl_with(product, site.url(), "SPIDER_MIDDLEWARES", "Retitle")
    assert [page.title for page in product.pages().values()] == ["seen"] * 3


def test_the_downloaders_signals_stats_and_response_fields_are_there(product, site):
    crawl_with(product, site.url(), "EXTENSIONS", "Listener")
    heard = notes(product)
    assert [note["signal"] for note in heard if note.get("url") == site.url("/1")] == [
        *("request_reached_downloader", "response_downloaded", "request_left_downloader")
    ]
    fields = [(note["address"], note["protocol"], note["latency"] > 0) for note in heard if "address" in note]
    assert fields == [(site.address, "HTTP/1.1", True)] * 3
    assert heard[-1] == {"responses": 4}


def test_parse_reads_the_response_that_it_is_given_and_parse_failure_may_be_overridden(product, site):
    site.routes |= {"/": html("/old", "/mute", "/1"), "/mute": Answer(status=None)}
    write_parts(product)
    product.start(site.url(), "mine.py", "runspider").finish()
    assert set(site.paths) == {"/", "/new", "/extra", "/mute", "/1"}
    assert sorted(notes(product), key=str) == [{"extra": 200}, {"failed": site.url("/mute")}]
    assert product.links()[site.url("/new"), site.url("/extra")].tag == "request"


def test_download_slots_give_a_host_its_own_delay_and_not_its_neighbour(product, web, site):
    neighbour = web.site("quick.uni.test", {"/": html(*map(str, range(10))), "*": html()}, address=site.address)
    product.crawl([site.url(), neighbour.url()], DOWNLOAD_SLOTS=json.dumps({site.host: {"delay": 1}}))
    assert min(after.began - before.ended for before, after in zip(site.log, site.log[1:], strict=False)) >= 1
    assert web.log[-1].site is site


def test_a_plain_spider_follows_a_meta_refresh_and_gets_the_pdf_that_it_asks_for(product, site):
    site.routes |= {"/": html("/1", "/paper.pdf"), "/1": html(head='<meta http-equiv=refresh content="0; url=/2">')}
    site.routes["/paper.pdf"] = Answer("%PDF-1.4", mime="application/pdf")
    assert run_titles(product, site) == ["/", "/2", "/paper.pdf"]
    assert product.pages()[site.url("/2")].depth == 1


def test_a_requests_own_delay_is_kept(product, site):
    run_titles(product, site, wait=1)
    assert site.log[2].began - site.log[1].ended >= 1


def test_a_plain_spider_that_finished_starts_afresh_unless_its_crawl_is_named(product, site):
    assert run_titles(product, site, crawl=None, CLOSESPIDER_PAGECOUNT=1) == ["/"]
    assert run_titles(product, site, crawl=None) == ["/1", "/2"]
    assert run_titles(product, site, crawl=None) == ["/", "/1", "/2"]
    assert [len(product.pages(row.crawl)) for row in product.query("select crawl from crawls")] == [3, 3]
    assert [run_titles(product, site, crawl="named") for _ in range(2)] == [["/", "/1", "/2"], []]


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("fetch URL", "to /1"),
        ("shell URL -c response.status", "200"),
        ("parse URL --spider domain --pipelines", "to /1"),
        ("parse URL --spider best_first -a topic=birds", "to /1"),
        ("parse URL --spider titles", "url"),
        ("check titles", "OK"),
    ],
)
def test_the_commands_for_looking_fetch_one_page_and_store_nothing(product, web, site, words, shown):
    (product.folder / "titles.py").write_text(TITLES.replace("SEED", site.url()))
    (product.folder / "scrapy.cfg").write_text("[settings]\ndefault = crawlproj.settings\n")
    settings = NO_DELAY | {"DNS_OVERRIDES": json.dumps(web.addresses), "SPIDER_MODULES": "crawlproj.spiders,titles"}
    flags = [word for name, value in settings.items() for word in ("-s", f"{name}={value}")]
    if "check" in words:  # the spider loader is made before `-s` is read
        (product.folder / "own.py").write_text("from crawlproj.settings import *\nSPIDER_MODULES = ['titles']\n")
        product.environment["SCRAPY_SETTINGS_MODULE"] = "own"
    result = product.run(*words.replace("URL", site.url()).split(), *flags)
    assert shown in result.out + result.err
    assert [asked.path for asked in site.log] == ["/robots.txt", "/"]
    assert product.query("select * from crawls") == []


def test_fetch_obeys_robots_txt_and_says_so(product, web, site):
    site.routes["/robots.txt"] = plain("User-agent: *\nDisallow: /")
    result = product.run("fetch", site.url(), "-s", f"DNS_OVERRIDES={json.dumps(web.addresses)}", code=None)
    assert (site.paths, result.out) == ([], "")
    assert "robots.txt" in result.err


def test_the_shell_opens_a_local_file(product):
    (product.folder / "saved.html").write_text("<title>Saved</title>")
    assert "Saved" in product.run("shell", "./saved.html", "-c", "response.css('title::text').get()").out


def test_a_mistake_is_in_the_log_file_which_is_all_that_scrapyd_shows(product, site):
    product.crawl(site.url(), domain="uni.test", LOG_FILE="job.log", code=1)
    assert "no argument 'domain'" in (product.folder / "job.log").read_text()


def test_a_crawl_that_fails_to_start_leaves_nothing_behind(product, site):
    product.crawl(site.url(), URL_DENY="(", code=1)
    assert product.query("select * from crawls") == []


@pytest.mark.parametrize(
    "setting",
    [
        {"SCHEDULER": "scrapy.core.scheduler.Scheduler"},
        {"DOWNLOADER": "scrapy.core.downloader.Downloader"},
        {"ITEM_PIPELINES": '{"crawlproj.pipelines.postgres.PostgresPipeline": null}'},
        {"DOWNLOAD_SLOTS": '{"www.uni.test": 5}'},
    ],
)
def test_a_setting_that_would_break_the_crawl_is_refused(product, site, setting):
    assert re.search("cannot be|unusable", product.crawl(site.url(), code=1, **setting).complaint)
    assert site.log == []


def test_a_setting_without_effect_is_named_with_what_to_use_instead(product, site):
    assert "JOBDIR has no effect: every crawl can be carried on" in product.crawl(site.url(), JOBDIR="job").err
    settings = Settings()
    settings.setmodule("crawlproj.settings", "project")
    assert ineffective_settings(settings) == []
    settings.update({"AUTOTHROTTLE_ENABLED": True, "DOWNLOAD_SLOTS": {"a.test": {"concurrency": 4}}}, "spider")
    assert len(ineffective_settings(settings)) == 2


def test_each_of_scrapys_settings_is_read_by_something_that_runs_or_is_named():
    root = Path(scrapy.__file__).parent
    unused = [path.rpartition(".")[0].removeprefix("scrapy.").replace(".", "/") for path in REPLACED]
    unused += ["core/scheduler", "core/downloader/__init__", "core/downloader/tls"]
    unused += ["core/downloader/handlers/_a", "core/downloader/handlers/_b", "core/downloader/handlers/_h"]
    unused += ["core/downloader/handlers/http", "core/downloader/handlers/ftp", "core/downloader/contextfactory"]
    unused += ["core/http2", "core/_http2", "utils/ssl", "pqueues", "dupefilters", "resolver", "settings", "templates"]
    running = [path for path in root.rglob("*.py") if not str(path.relative_to(root)).startswith(tuple(unused))]
    running += [path for path in Path(crawlproj.__file__).parent.rglob("*.py") if path.stem != "unsupported_settings"]
    read = {name for path in running for name in re.findall(r"""["']([A-Z][A-Z0-9_]+)["']""", path.read_text())}
    names = [name.removesuffix("_BASE") for name in vars(default_settings) if name.isupper()]
    assert len(names) > 200
    read.add("COOKIES_DEBUG")  # by the class that ours extends
    read |= {name for name in names if name.endswith("_ACL")}  # the media pipelines put these names together
    assert sorted({name for name in names if name not in read and not advice_for(name)}) == []
