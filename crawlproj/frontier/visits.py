"""Requests that the engine is working on, from the hand-over until their page is in the batch."""

import asyncio
import logging
from dataclasses import dataclass, field, replace

from scrapy import Request, Spider
from scrapy.settings import BaseSettings

from crawlproj.download.fetch import Fetch
from crawlproj.engine.downloader import OWN_REQUEST
from crawlproj.engine.request_storage import RequestShelf, identity
from crawlproj.frontier.frontier import Frontier
from crawlproj.items import ORPHAN_DEPTH, Link, Page, Skip, Target
from crawlproj.middlewares.rule import Rule, hooks
from crawlproj.parsing.html import Document
from crawlproj.parsing.pages import REDIRECTS, PageReader, by_name
from crawlproj.parsing.pool import ParserPool
from crawlproj.parsing.robots import robot_name
from crawlproj.parsing.urls import normalise
from crawlproj.spiders.graph import GraphSpider
from crawlproj.store.encoding import row_id

logger = logging.getLogger(__name__)
PARSED_AT_ONCE = 32
SHARE_OF_PARSER = 64_000  # bytes
NOT_REQUESTED = Skip("spider", "the spider did not ask for it")


@dataclass(slots=True, eq=False)
class Visit:
    target: Target
    fetch: Fetch
    page: Page | None = None  # as read
    kept: Page | None = None  # as it reached the PostgreSQL pipeline
    repeat: bool = False
    children: list[tuple[Request, str]] = field(default_factory=list)  # plain requests that it led to, with their URLs


class Visits:
    def __init__(self, settings: BaseSettings, spider: Spider, frontier: Frontier, rules: list[Rule]) -> None:
        self._spider, self._frontier, self._reviews = spider, frontier, hooks(rules, "review")
        self._graph_spider = spider if isinstance(spider, GraphSpider) else None
        embedded = bool(self._graph_spider and self._graph_spider.embedded)
        self._reader = PageReader(robot_name(settings["USER_AGENT"]), settings.getint("LINK_LIMIT"), embedded)
        self.parsers = ParserPool(self._reader, self._graph_spider.studies() if self._graph_spider else ())
        self._parsing = asyncio.Semaphore(PARSED_AT_ONCE)
        self._backlogs: dict[int, dict[asyncio.Event, int]] = {}  # by site, the size of each page that waits
        self._shelf = RequestShelf(spider)
        self._by_request: dict[int, Visit] = {}
        self._by_url: dict[str, Visit] = {}
        self.fetched = self.answered = self.errors = self.unparsed = 0
        self._warc = None
        if settings["WARC_STORE"]:
            from crawlproj.pipelines.warc import WarcRecorder

            self._warc = WarcRecorder(spider, frontier, embedded)
        if self._graph_spider:
            self._graph_spider.read_page = self.read

    def __len__(self) -> int:
        return len(self._by_request)

    def begin(self, target: Target, fetch: Fetch) -> Request | None:
        """Return the request for a URL whose turn has come."""
        if target.request is None and self._graph_spider:
            spider = self._graph_spider
            conditions = {"If-None-Match": target.etag, "If-Modified-Since": target.last_modified}
            headers = {name: value for name, value in conditions.items() if value} if target.revisit else None
            request = Request(target.url, spider.parse, headers=headers, meta=OWN_REQUEST, errback=spider.parse_failure)
            fetch.only_html, fetch.collect = True, spider.collector(target)
        elif target.request is None:
            request = Request(target.url, meta={"dont_retry": True, "verbatim_url": True})
        elif unpacked := self._shelf.unpack(target):
            request = unpacked
        else:
            self._frontier.batch.settle(target, Skip("lost", "its request could not be stored, and the run ended"))
            return None
        self._by_request[request.id] = Visit(target, fetch)
        return request

    async def read(self, request: Request) -> tuple[Page, Document | None]:
        """Return the page that a request gave, once the rules have reviewed it."""
        visit = self._by_request[request.id]
        url, response = visit.target.url, visit.fetch.response
        if visit.fetch.error or response is None or not response.body or response.status >= 300:
            return self._read_here(visit)
        headers = by_name(response.headers)
        self.unparsed += 1
        backlog = self._backlogs.setdefault(visit.target.site_id, {})
        backlog[parsed_event := asyncio.Event()] = len(response.body)
        try:
            # A body is far smaller than the offers that it gives rise to, so it is the body that waits.
            async with self._parsing:
                await self._frontier.room_in_batch()
                page, document = await self.parsers.read(url, response.status, headers, response.body)
        finally:
            self.unparsed -= 1
            parsed_event.set()
            del backlog[parsed_event]
            if not backlog:
                del self._backlogs[visit.target.site_id]
        return self._reviewed(visit, page, document)

    async def caught_up(self, site_id: int) -> None:
        """Wait while the site has more than its share waiting for the parser, so that large pages hold up no others."""
        while len(backlog := self._backlogs.get(site_id, {})) > 1 and sum(backlog.values()) > SHARE_OF_PARSER:
            await next(iter(backlog)).wait()

    def keep(self, page: Page) -> None:
        if visit := self._by_url.get(page.url):
            visit.kept = page

    def repeat(self, url: str) -> None:
        """Fetch a URL once more, after any visit to it that is under way."""
        under_way = [visit for visit in self._by_request.values() if visit.target.url == url]
        if under_way:
            under_way[0].repeat = True
        else:
            self._frontier.intake.fetch_again(self._frontier.intake.target(url, 0))

    def enqueue(self, request: Request) -> bool:
        """Take a plain request: with the page that it came from, or else as a seed."""
        if request.id in self._by_request and self._by_request[request.id].fetch.retrying:
            return True
        url = normalise(request.url)
        if url is None:
            logger.warning("Only http and https are fetched, so %s is dropped.", request)
        elif parent := self._by_request.get(request.id) or self._by_request.get(request.parent_id or 0):
            parent.children.append((request, url))
        else:
            self._frontier.add_seed(url)
            self._offer(request, url, 0, 0, None)
        return url is not None

    def end(self, request: Request, abandoned: bool) -> None:
        """Record what came of a request. An abandoned one stays pending for the next run."""
        visit = self._by_request.get(request.id)
        if visit is None:
            return
        if not (abandoned or visit.fetch.retrying):
            self._record(visit)
        del self._by_request[request.id]
        site = self._frontier.sites.get(visit.target.site_id)
        if site and not site.window.targets:
            self._frontier.hurry()  # it may have nothing to do but follow this page's links
        self._by_url.pop(visit.target.url, None)

    def _record(self, visit: Visit) -> None:
        target, fetch = visit.target, visit.fetch
        self._shelf.discard(target.id)
        hops = target.hops + 1 if fetch.status in REDIRECTS or not fetch.sent else 0
        children = [
            self._offer(child, url, target.depth + (not hops), hops, target.id) for child, url in visit.children
        ]
        if fetch.response is None and fetch.error is None:
            if not (fetch.sent and self._stopping()):
                self._frontier.batch.settle(target, Skip("middleware", "a downloader middleware turned it away"))
            return
        if visit.page is None:
            page = self._read_here(visit)[0]
            for link in page.links:
                link.skip = link.skip or NOT_REQUESTED
        else:
            # A page that a pipeline dropped was requested all the same.
            page = visit.kept or replace(visit.page, title=None, links=[])
        if children:
            links = {link.target: link for link in page.links}
            for child in children:
                if child.url != page.url:
                    links.setdefault(child.url, Link(child.url, tag="request")).skip = None
            page.links = list(links.values())
        if self._warc and (visit.kept or page is visit.page):  # not if a pipeline dropped it
            self._warc.add(target, fetch, page)
        failed = fetch.failed or page.status is None
        self._frontier.intake.add_page(target, page, failed, offered={child.url: child.id for child in children})
        if visit.repeat:
            self._frontier.intake.fetch_again(target)
        self.fetched += 1
        self.answered += fetch.answered
        self.errors += bool(page.error or (page.status or 0) >= 400)

    def _stopping(self) -> bool:
        return not self._spider.crawler.engine.running

    def _offer(self, request: Request, url: str, depth: int, hops: int, parent: int | None) -> Target:
        intake = self._frontier.intake
        target = intake.target(url, depth, priority=request.priority, hops=hops)
        target.id = row_id(self._frontier.crawl.id, identity(request, url))
        target.request = self._shelf.pack(request, target.id)
        intake.offer(target, parent)
        if request.dont_filter:
            intake.fetch_again(target)
        return target

    def _read_here(self, visit: Visit) -> tuple[Page, Document | None]:
        url, fetch, response = visit.target.url, visit.fetch, visit.fetch.response
        if fetch.error or response is None:
            return self._reviewed(visit, Page(url, fetch.status, fetch.mime, fetch.size, error=fetch.trouble), None)
        page, document = self._reader.read(url, response.status, by_name(response.headers), response.body)
        if fetch.sent and not response.body:
            page.mime, page.size, page.file = fetch.mime, fetch.size, fetch.file
        return self._reviewed(visit, page, document)

    def _reviewed(self, visit: Visit, page: Page, document: Document | None) -> tuple[Page, Document | None]:
        page.depth = visit.target.depth if visit.target.depth < ORPHAN_DEPTH else None
        for review in self._reviews:
            review(page, document, visit.target)
        visit.page, self._by_url[page.url] = page, visit
        return page, document
