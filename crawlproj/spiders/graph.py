"""The base of spiders that keep a link graph."""

import inspect
from collections.abc import AsyncIterator
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from scrapy import Request, Spider
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from twisted.python.failure import Failure

from crawlproj.download.attempt import ATTEMPT, Attempt
from crawlproj.download.meta import AS_SERVED, BODY_POLICY, BodyPolicy, Collector
from crawlproj.errors import UserError
from crawlproj.formats.seeds import read_domains, read_seeds
from crawlproj.frontier.definition import Definition
from crawlproj.frontier.strategy import Strategy, StrategyContext
from crawlproj.items import Link, Page, StoredPage, Target
from crawlproj.parsing.directives import may_be_archived, text_may_be_kept
from crawlproj.parsing.html import Document, Extractor
from crawlproj.parsing.maintext import main_text
from crawlproj.parsing.mime import FEED_TYPES, HTML_TYPES, PDF, XML_TYPES

if TYPE_CHECKING:
    from crawlproj.engine.run import CrawlRun


class GraphSpider(Spider):
    """Yields a `Page` for each URL requested. The frontier follows its links, so it yields no requests.

    A subclass takes further arguments by naming them in its `__init__`.
    """

    bound_to_seeds: ClassVar[bool] = False  # without `domains`, stay within the seeds' own
    reads_sitemaps: ClassVar[bool] = False  # and feeds
    embedded: ClassVar[bool] = False  # count images, sounds and videos as links
    wanted_extensions: ClassVar[frozenset[str]] = frozenset()  # in spite of BINARY_EXTENSIONS

    def __init__(
        self, seeds: str | None = None, domains: str | None = None, crawl: str | None = None, **unknown: Any
    ) -> None:
        self._refuse([name for name in unknown if not name.startswith("_")])  # scrapyd adds `_job`
        super().__init__(**unknown)
        given = [] if seeds is None else read_seeds(seeds)
        self.seeds, self._bare_seeds = [seed.url for seed in given], frozenset(seed.url for seed in given if seed.bare)
        self.domains = None if domains is None else read_domains(domains)
        self.crawl = f"{self.name}-{self.seeds[0].split('/')[2]}" if crawl is None and self.seeds else crawl

    def priority(self, page: Page, link: Link) -> float:
        """Return how promising a link is. Highest goes first, and among equals the fewest clicks from a seed."""
        return 0.0

    async def work_ahead(self, page: Page, document: Document | None) -> None:
        """Await whatever `examine` will need that would hold up the event loop."""

    def examine(self, page: Page, document: Document) -> None:
        """Look at an HTML page, or a PDF in the form of one, before it is stored and its links are ranked."""

    def studies(self) -> list[Extractor[Any]]:
        """Return what will be asked of each document through `document.study`, for the parser processes to do."""
        return [main_text] if self._keeps_text else []

    def collector(self, target: Target) -> Collector | None:
        """Return what decides whether this URL's body is kept as a file."""
        return None

    def defining_arguments(self) -> dict[str, Any]:
        """Return the arguments that a later run of the same crawl may not change."""
        return {}

    def request_for(self, target: Target) -> Request:
        """Return the request for a URL whose turn has come."""
        accepts_304 = target.stored and not self.lacks_copy(target, target.stored)
        headers = target.conditions if accepts_304 else None
        if target.checked_despite:
            policy = BodyPolicy(only_html=True, truncate=True)  # an HTML page may be a soft 404
        else:
            policy = BodyPolicy(True, self.crawl_run.parser.further_types, collect=self.collector(target))
        meta = AS_SERVED | {BODY_POLICY: policy}
        return Request(target.url, self.parse, headers=headers, meta=meta, errback=self.parse_failure)

    def lacks_copy(self, target: Target, stored: StoredPage) -> bool:
        """Say whether this run keeps something of the page that is not stored, so that a 304 would not do."""
        parser = self.crawl_run.parser
        is_page = stored.mime in HTML_TYPES or (stored.mime == PDF and PDF in parser.further_types)
        if is_page and stored.extraction != parser.extraction:
            return True
        if stored.mime in (*XML_TYPES, *FEED_TYPES) and stored.extraction is None:  # it may be a feed that was not read
            return True
        if stored.mime in parser.further_types and not (stored.digest or stored.some_links):
            return True
        wants_text = self._keeps_text and is_page and text_may_be_kept(stored.robots, stored.verdict)
        if wants_text and not stored.text_sought:
            return True
        if stored.scripted is None and stored.mime in HTML_TYPES and self.settings["RENDER"] != "never":
            return True
        if (folder := self.settings["WARC_STORE"]) and may_be_archived(stored.robots, stored.verdict):
            return not (stored.warc_record and Path(folder, stored.warc_record.file).expanduser().exists())
        return False

    async def parse(self, response: Response) -> AsyncIterator[Page]:
        if parsed := await self.crawl_run.parser.parse(response):
            await self.work_ahead(*parsed)
            yield self.finish(*parsed)

    async def parse_failure(self, failure: Failure) -> AsyncIterator[Page]:
        """Yield a page with the `error` of a download that has failed for good."""
        request: Request = failure.request  # type: ignore[attr-defined]
        attempt: Attempt = request.meta.get(ATTEMPT) or Attempt()
        if failure.value is attempt.error:
            yield self.finish(*self.crawl_run.parser.parse_here(request, None))
        elif failure.value is not attempt.interruption and not isinstance(failure.value, IgnoreRequest):
            failure.raiseException()

    def finish(self, page: Page, document: Document | None) -> Page:
        """Add to a page what the spider makes of it, once the rules have reviewed it."""
        if document:
            if self._keeps_text:
                page.text = document.study(main_text)
                if page.download:
                    page.attach(replace(page.download, text_sought=True))
            self.examine(page, document)
        return page

    @cached_property
    def crawl_run(self) -> CrawlRun:
        from crawlproj.engine.run import run_of  # listing the spiders should not load the engine

        return run_of(self.crawler)

    @cached_property
    def _keeps_text(self) -> bool:
        return self.settings.getbool("KEEP_TEXT")

    @property
    def seeds_set_scope(self) -> bool:
        return self.bound_to_seeds and self.domains is None

    def definition(self) -> Definition:
        if self.crawl is None:
            raise UserError("A crawl needs somewhere to start: add -a seeds=URL, or -a crawl=NAME to carry one on.")
        arguments, bare = self.defining_arguments(), self._bare_seeds
        return Definition(
            self.crawl, self.name, self.seeds, self.domains, self.bound_to_seeds, arguments=arguments, bare_seeds=bare
        )

    def strategy(self, context: StrategyContext) -> Strategy:
        return Strategy(None if type(self).priority is GraphSpider.priority else self.priority)

    def _refuse(self, unknown: list[str]) -> None:
        if not unknown:
            return
        inits = (
            vars(cls)["__init__"]
            for cls in type(self).mro()
            if issubclass(cls, GraphSpider) and "__init__" in vars(cls)
        )
        parameters = [p for init in inits for p in list(inspect.signature(init).parameters.values())[1:]]
        known = sorted({p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)})
        if unknown[0].isupper():
            cure = "settings are given with -s"
        elif close := get_close_matches(unknown[0], known, 1):
            cure = f"the nearest is {close[0]}"
        else:
            cure = f"it takes {', '.join(known)}"
        raise UserError(f"The spider {self.name} has no argument {unknown[0]!r}: {cure}.")
