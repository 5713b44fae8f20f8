"""From a response, or a failed download, to a page that the rules have reviewed."""

import asyncio
import re
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import HtmlResponse, Response

from crawlproj.download.attempt import ATTEMPT, Attempt, is_cut_short
from crawlproj.download.meta import PREFIX
from crawlproj.engine.interfaces import YieldsPages
from crawlproj.engine.page_reader import page_reader
from crawlproj.engine.renderer import Outcome, Renderer
from crawlproj.engine.site_trouble import JUDGEMENT, TARGET, Judgement, judge
from crawlproj.frontier.answers import Answer, Health, answer_of_page
from crawlproj.frontier.enqueuer import new_target
from crawlproj.frontier.link_checks import as_check
from crawlproj.frontier.monitor import Decision
from crawlproj.frontier.rules import Rules
from crawlproj.frontier.writer import BatchWriter
from crawlproj.items import ORPHAN_DEPTH, WALL, Download, Page, Target
from crawlproj.parsing.html import Document, Extractor
from crawlproj.parsing.mime import HTML_TYPES
from crawlproj.parsing.pages import Headers, by_name
from crawlproj.parsing.pool import ParserPool
from crawlproj.parsing.urls import normalise, origin_of

PARSED = f"{PREFIX}parsed"  # its key in `Request.meta`
PARSED_AT_ONCE = 32
SITE_SHARE = 64_000  # bytes that one site may have waiting for the parser
_MAY_HAVE_SCRIPTS = re.compile(rb"<(?i:script|body[^<>]*onload)")

type Parsed = tuple[Page, Document | None]


class ResponseParser:
    def __init__(
        self, crawler: Crawler, rules: Rules, writer: BatchWriter | None, crawl_id: int, renderer: Renderer
    ) -> None:
        settings, spider = crawler.settings, crawler.spider if isinstance(crawler.spider, YieldsPages) else None
        reader = page_reader(settings, bool(spider and spider.embedded), bool(spider and spider.reads_sitemaps))
        self.extraction, self.further_types = reader.extraction, reader.further_types
        self._reader = replace(reader, further_types=frozenset())  # this process has no limits to read a PDF within
        self._pool = ParserPool(reader, spider.studies() if spider else ())
        self._rules, self._writer, self._crawl_id = rules, writer, crawl_id
        self.renderer = renderer
        self._most_redirects = settings.getint("REDIRECT_MAX_TIMES") if settings.getbool("REDIRECT_ENABLED") else 0
        self._at_once = asyncio.Semaphore(PARSED_AT_ONCE)
        self._waiting = 0
        self._read_early: WeakKeyDictionary[Response, Outcome] = WeakKeyDictionary()  # for a plain spider
        self._backlogs: dict[int, dict[asyncio.Event, int]] = {}  # by site, the size of each body that waits

    @property
    def overloaded(self) -> bool:
        return self._waiting > 2 * PARSED_AT_ONCE

    def start(self) -> None:
        """Start a parser process now, so that it is ready for the first page."""
        self._pool.start()

    async def close(self) -> None:
        await asyncio.gather(self._pool.close(), self.renderer.close())

    async def parse(self, response: Response) -> Parsed | None:
        """Return the page, and its document if it is HTML. Return None if it may be its site's trouble, not a page."""
        request = response.request or Request(response.url)
        request.meta[PARSED] = True
        if not response.body or response.status >= 300 or _bot_check(request):
            return self.parse_here(request, response)
        try:
            outcome, answer = await self.read(_target(request), response)
        except CloseSpider as stop:
            request.meta[ATTEMPT] = replace(_attempt(request), interruption=stop)  # so its URL stays pending
            return None
        if judge(request, answer) is Decision.POSTPONE:
            return None
        return self._reviewed(request, response, outcome)

    async def read(self, target: Target, response: Response) -> tuple[Outcome, Answer]:
        """Parse a body that was served with success, and say what the page suggests about its site.

        A page that needs its scripts is rendered first. Raises CloseSpider if the run is stopped meanwhile.
        """
        headers, studies = by_name(response.headers), self._rules.studies(target)

        async def parse_settled(body: bytes, further: list[Extractor[Any]]) -> Parsed:
            as_utf8 = {**headers, b"content-type": [b"text/html; charset=utf-8"]}
            return await self._pool.read(target.url, response.status, as_utf8, body, studies + further)

        outcome = Outcome(*await self._read_served(target, response, headers, studies + self.renderer.studies))
        if target.checked_despite or outcome.page.mime not in HTML_TYPES:
            return outcome, Answer(Health.SOUND)
        if outcome.document and not is_cut_short(response):
            outcome = await self.renderer.process(target, outcome, parse_settled)
        if outcome.document is None or outcome.is_unseen:
            return outcome, Answer(Health.SOUND)
        return outcome, answer_of_page(
            self._crawl_id, target, outcome.page, outcome.document, outcome.body or response.body
        )

    async def for_callback(self, request: Request, response: Response) -> Response | Request:
        """Return what a plain spider gets: the settled page if it needs its scripts, or the request that they lead to.

        Raises CloseSpider if the run is stopped meanwhile.
        """
        is_page = isinstance(response, HtmlResponse) and response.status == 200 and request.method == "GET"
        if not is_page or _bot_check(request) or not _MAY_HAVE_SCRIPTS.search(response.body):
            return response
        attempt = _attempt(request)
        try:
            outcome, _ = await self.read(_target(request), response)
        except CloseSpider as stop:
            request.meta[ATTEMPT] = replace(attempt, interruption=stop)
            raise
        self._read_early[response] = outcome
        may_follow = _target(request).hops < self._most_redirects and not request.meta.get("dont_redirect")
        if outcome.page.redirect and may_follow:
            request.meta[ATTEMPT] = replace(attempt, replaced=True)
            return _redirected(request, outcome.page.redirect.target)
        return response.replace(body=outcome.body, encoding="utf-8") if outcome.body else response

    async def _read_served(
        self, target: Target, response: Response, headers: Headers, studies: list[Extractor[Any]]
    ) -> Parsed:
        backlog = self._backlogs.setdefault(target.site_id, {})
        backlog[done := asyncio.Event()] = len(response.body)
        self._waiting += 1
        try:
            async with self._at_once:
                if self._writer:  # a body is far smaller than the offers that it gives rise to, so it is what waits
                    await self._writer.wait_for_room()
                return await self._pool.read(target.url, response.status, headers, response.body, studies)
        finally:
            self._waiting -= 1
            done.set()
            del backlog[done]
            if not backlog:
                del self._backlogs[target.site_id]

    def parse_here(self, request: Request, response: Response | None) -> Parsed:
        """As `parse`, in this process. Without a response, return the page that says why the download failed."""
        request.meta[PARSED] = True
        if response is None or _bot_check(request):
            return self._reviewed(request, None, Outcome(bare_page(request), None))
        if outcome := self._read_early.pop(response, None):
            return self._reviewed(request, response, outcome)
        page, document = self._reader.read(
            _target(request).url, response.status, by_name(response.headers), response.body
        )
        if not response.body and (transfer := _attempt(request).transfer):
            page.mime, page.size, page.file = transfer.mime, transfer.size, transfer.file
        return self._reviewed(request, response, Outcome(page, document))

    async def wait_for_share(self, site_id: int) -> None:
        """Wait while the site has more than its share waiting for the parser, so that large pages hold up no others."""
        while len(backlog := self._backlogs.get(site_id, {})) > 1 and sum(backlog.values()) > SITE_SHARE:
            await next(iter(backlog)).wait()
        await self.renderer.backlog.wait_for_share(site_id)

    def _reviewed(self, request: Request, response: Response | None, outcome: Outcome) -> Parsed:
        target, attempt, page, document = _target(request), _attempt(request), outcome.page, outcome.document
        if target.checked_despite:
            page, document = as_check(page), None
        page.error = attempt.cut_short or page.error
        if self.renderer.mode != "never":
            page.rendered = bool(page.rendered)
        page.depth = target.depth if target.depth < ORPHAN_DEPTH else None
        failed = may_pass(request) or outcome.failed
        page.attach(Download(target, response, failed, rendering=outcome.rendering, extraction=self.extraction))
        self._rules.review(page, document, target)
        return page, document


def bare_page(request: Request) -> Page:
    """Return what the download alone tells of a page: its status, type and size, or its error."""
    attempt, page = _attempt(request), Page(_target(request).url)
    if transfer := attempt.transfer:
        page.status, page.mime, page.size = transfer.status, transfer.mime, transfer.size
    if attempt.response:
        page.status, page.error = attempt.response.status, _bot_check(request) or attempt.cut_short
        page.placeholder = WALL if _bot_check(request) else None
    else:
        page.error = attempt.problem
    return as_check(page) if _target(request).checked_despite else page


def _redirected(request: Request, url: str) -> Request:
    """Another site gets none of the request's headers or cookies."""
    if origin_of(url) == origin_of(request.url):
        return request.replace(url=url)
    for_proxy = {name: values for name, values in request.headers.items() if name == b"Proxy-Authorization"}
    return request.replace(url=url, headers=for_proxy, cookies={})


def may_pass(request: Request) -> bool:
    """Say whether the request failed in a way that may pass, so that it erases nothing and is made again soon."""
    attempt, judgement = _attempt(request), request.meta.get(JUDGEMENT)
    if judgement and judgement.decision is not Decision.RECORD:
        return judgement.decision is Decision.PROVISIONAL
    unanswered = attempt.response is None and attempt.transfer is None
    return attempt.page_failed or unanswered or bool(judgement and judgement.answer.health >= Health.FAILED)


def _bot_check(request: Request) -> str | None:
    judgement: Judgement | None = request.meta.get(JUDGEMENT)
    return judgement.answer.problem if judgement and judgement.answer.health == Health.BOT_CHECK else None


def _target(request: Request) -> Target:
    """A request that did not come from the frontier, as under the command `parse`, stands for a seed."""
    target: Target | None = request.meta.get(TARGET)
    return target or new_target(0, normalise(request.url) or request.url, 0)


def _attempt(request: Request) -> Attempt:
    attempt: Attempt | None = request.meta.get(ATTEMPT)
    return attempt or Attempt()
