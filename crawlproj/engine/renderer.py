"""The step between the parse and the rules: a page that needs its scripts is rendered, and parsed again."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from scrapy.crawler import Crawler

from crawlproj.engine.render_backlog import RenderBacklog
from crawlproj.engine.settings_check import chromium_path
from crawlproj.engine.user_agent import user_agent
from crawlproj.items import NO_BROWSER, Page, Rendering, RenderReason, Target
from crawlproj.parsing.domains import within
from crawlproj.parsing.html import Document, Extractor
from crawlproj.parsing.routes import RouteBase, route_of
from crawlproj.parsing.scripts import Scripts, is_shell, lengths_of, scripts_of
from crawlproj.parsing.urls import host_of
from crawlproj.rendering import comparison
from crawlproj.rendering.cdp import BrowserError, NoBrowserError
from crawlproj.rendering.resources import Fetch, ResourceCache, UnavailableError, Wanted, longest_reuse
from crawlproj.rendering.sampler import Choice, Deferral, Sampler
from crawlproj.runtime.terminal import printable

if TYPE_CHECKING:
    from crawlproj.rendering.pool import BrowserPool

logger = logging.getLogger(__name__)

type ParseSettled = Callable[[bytes, list[Extractor[Any]]], Awaitable[tuple[Page, Document | None]]]


class Outcome(NamedTuple):
    page: Page
    document: Document | None
    rendering: Rendering | None = None
    failed: bool = False  # so that what an earlier visit stored should stand

    @property
    def body(self) -> bytes:
        """The settled page, if that took the place of the one that was served."""
        return self.rendering.body if self.rendering else b""

    @property
    def is_unseen(self) -> bool:
        """Whether it may lack what it needs its scripts for, and so is no evidence about its site."""
        return self.failed or (self.page.render_problem is not None and self.page.render_reason != RenderReason.SAMPLE)


class Renderer:
    def __init__(self, crawler: Crawler, fetch: Fetch) -> None:
        self._settings = settings = crawler.settings
        self.mode = settings["RENDER"]
        self._chromium = chromium_path(settings)
        self._chromium_domains = [name.strip().lower() for name in settings.getlist("RENDER_CHROMIUM_DOMAINS")]
        self._sampler = Sampler(2 * settings.getint("FRONTIER_SITES"))
        self._resources = ResourceCache(
            fetch, longest_reuse(settings.getbool("CONTINUOUS"), settings.getfloat("REVISIT_DAYS"))
        )
        self._pools: dict[str | None, BrowserPool] = {}  # by the path of Chromium
        self._warned = False
        self.studies: list[Extractor[Any]] = [is_shell if self.mode == "never" else scripts_of]
        self.backlog = RenderBacklog(crawler)

    async def close(self) -> None:
        await asyncio.gather(self._resources.close(), *(pool.close() for pool in self._pools.values()))

    async def process(self, target: Target, served: Outcome, parse: ParseSettled) -> Outcome:
        """Return the page as it is to be stored. Raises CloseSpider if the run is stopped meanwhile."""
        page, document = served.page, served.document
        assert document
        if self.mode == "never":
            if not document.study(is_shell):
                return served
            page.render_problem = f"{NO_BROWSER} is used, since RENDER is never"
            return _concluded(served, target, RenderReason.SHELL)
        if (scripts := document.study(scripts_of)) is None:
            return served
        reason, choice = self._choose(target, scripts)
        if not (reason or choice):
            page.render_reason = RenderReason.UNNEEDED
            return served
        work = self._try(target, served, scripts, reason, choice, parse)
        return await self.backlog.run(work, target.site_id, page.size or 0)

    def _choose(self, target: Target, scripts: Scripts) -> tuple[RenderReason | None, Choice]:
        """Return why the page is rendered whatever the samples say, and what the sampler makes of it."""
        sign = RenderReason.SHELL if scripts.is_shell else RenderReason.ROUTES if scripts.has_routes else None
        if route_of(target.url):
            return RenderReason.ROUTES, None
        if self.mode == "always":
            return sign or RenderReason.ALWAYS, None
        if target.stored and target.stored.scripted:
            return sign or RenderReason.ADDS, None
        if sign and (trial := self._sampler.consider_shell(target.url, scripts.traits)):
            return sign, trial
        return None, self._sampler.consider(target.url, scripts.traits)

    async def _try(
        self,
        target: Target,
        served: Outcome,
        scripts: Scripts,
        reason: RenderReason | None,
        choice: Choice,
        parse: ParseSettled,
    ) -> Outcome:
        trial = await choice.decided() if isinstance(choice, Deferral) else choice
        if not (reason or trial):
            served.page.render_reason = RenderReason.UNNEEDED
            return served
        outcome, added = served, False
        try:
            outcome, added = await self._render(served, scripts, bool(reason), bool(trial and trial.is_sample), parse)
        except BrowserError as error:
            served.page.render_problem, outcome = str(error), served._replace(failed=True)
            if isinstance(error, NoBrowserError) and not self._warned:
                self._warned = True
                logger.warning("Scripts are not run, since %s.", printable(str(error)))
        finally:
            if trial:  # a shell that could not be rendered says nothing of the next
                trial.end(None if reason and not added and outcome.page.render_problem else added)
        if reason == RenderReason.ADDS and not outcome.page.render_problem:  # that was at the last visit
            reason = None
        return _concluded(outcome, target, reason or (RenderReason.ADDS if added else RenderReason.SAMPLE))

    async def _render(
        self, served: Outcome, scripts: Scripts, needed: bool, is_sample: bool, parse: ParseSettled
    ) -> tuple[Outcome, bool]:
        """Return the outcome, and whether the scripts added anything. Raises BrowserError."""
        page, document = served.page, served.document
        assert document
        browsers = self._pool_for(page.url)
        if not browsers.failure:  # so that no browser is kept waiting at the gate for these
            await asyncio.gather(*(self._prefetch(url, page.url) for url in scripts.sources))
        rendering = await browsers.render(page.url, document.markup, is_sample)
        goal = rendering.navigation and RouteBase(page.url, page.url, False).resolve(rendering.navigation)
        if goal and (moved := comparison.with_navigation(page, goal)):
            moved.rendered, rendering.body, rendering.navigation = True, b"", goal
            return Outcome(moved, None if moved.redirect else document, rendering), True
        rendering.navigation = None
        if len(rendering.body) > (self._settings.getint("DOWNLOAD_MAXSIZE") or math.inf):
            raise BrowserError("its scripts made it larger than DOWNLOAD_MAXSIZE")
        added, problem = False, None
        if rendering.body:
            settled, shown = await parse(rendering.body, [lengths_of])
            if shown is None:
                raise BrowserError(f"once its scripts had run, {settled.error}")
            lengths = shown.study(lengths_of)
            both = page, scripts.text_length, settled, lengths.text
            lost = comparison.loses_something(*both)
            added = comparison.adds_something(*both) and not (lost and (rendering.unanswered or rendering.script_error))
            problem = comparison.problem_of(rendering, lengths, needed, added)
            if added or (needed and not lost):
                page, document = comparison.as_settled(page, settled), shown
            else:
                rendering.body = b""
        page.rendered, page.render_problem = True, problem
        return Outcome(page, document, rendering, rendering.passing_failure is not None), added

    async def _prefetch(self, url: str, page_url: str) -> None:
        with suppress(UnavailableError):
            await self._resources.get(Wanted.script(url, page_url))

    def _pool_for(self, url: str) -> BrowserPool:
        domains = self._chromium_domains
        chromium = self._chromium if not domains or within(host_of(url), domains) else None
        if chromium not in self._pools:
            from crawlproj.rendering.pool import BrowserPool  # a crawl that meets no scripts does not import it

            self._pools[chromium] = BrowserPool(chromium, user_agent(self._settings), self._resources.get)
        return self._pools[chromium]


def _concluded(outcome: Outcome, target: Target, reason: RenderReason) -> Outcome:
    page = outcome.page
    page.render_reason = reason
    if reason != RenderReason.SAMPLE or page.render_problem:
        page.etag = page.last_modified = None  # the data may change while the HTML does not
    if outcome.failed and target.stored and target.stored.scripted:
        page.error = page.render_problem
        return outcome
    return outcome._replace(failed=False)
