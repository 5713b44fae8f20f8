import asyncio
from typing import Any

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlproj.items import FEED, Kind, Page, Skip, Target
from crawlproj.middlewares.rule import Rule, rule_context
from crawlproj.parsing.fingerprints import fingerprint, fingerprint_across_hosts
from crawlproj.parsing.html import Document, Extractor
from crawlproj.parsing.mime import HTML_TYPES
from crawlproj.parsing.sessions import SessionIds
from crawlproj.parsing.traps import TrapDetector
from crawlproj.parsing.url_shapes import repetition


class TrapMiddleware(Rule):
    """Cuts endless sites short, as `parsing.traps` says, and drops the session ids that `parsing.sessions` learns."""

    reason = "trap"

    def __init__(self, crawler: Crawler) -> None:
        if not (credit := crawler.settings.getint("TRAP_CREDIT")):
            raise NotConfigured
        self.setup = {"credit": credit}
        self._store = rule_context(crawler).store
        self._detector = TrapDetector(credit)
        self._sessions = SessionIds(self._store.save_session_id if self._store else lambda *_: None)
        self._loading, self._loaded = asyncio.Lock(), False

    def judge(self, target: Target) -> Skip | None:
        if not (target.is_seed or target.listed):
            if part := repetition(target.url):
                return Skip(self.reason, f"it keeps repeating {part[:100]}")
            if not (target.revisit or target.request) and (name := self._sessions.repeated(target.url)):
                return Skip(self.reason, f"the same page was fetched under another value of the session id {name}")
        return self._detector.judge(target.url) if target.kind == Kind.SUSPECT and not target.revisit else None

    async def clear(self, target: Target) -> None:
        """Before the first fetch, take in what earlier runs have learnt."""
        if self._store and not self._loaded:
            async with self._loading:
                for row in () if self._loaded else await self._store.session_ids():
                    self._sessions.add(row.origin, row.name)
                self._loaded = True

    def studies(self, target: Target) -> list[Extractor[Any]]:
        return [fingerprint if self._detector.is_original(target.url) else fingerprint_across_hosts]

    def review(self, page: Page, document: Document | None, target: Target) -> None:
        if page.role == FEED and target.kind == Kind.SUSPECT:  # or each page's feed would vouch for the next page
            for link in page.links:
                link.kind = Kind.SUSPECT
        if document and page.mime in HTML_TYPES:
            found = document.study(
                fingerprint_across_hosts if fingerprint_across_hosts in document.findings else fingerprint
            )
            self._sessions.review(page, found.digest if found else None)
            if found and not target.revisit:  # on a revisit, a page repeats itself
                self._detector.review(page, found, target.kind == Kind.SUSPECT)
