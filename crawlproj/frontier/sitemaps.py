"""Sitemaps wait in the frontier like pages, so they share its manners and survive a crash. Here they are read."""

import asyncio
from itertools import batched

from crawlproj.download.attempt import Attempt
from crawlproj.frontier.enqueuer import Enqueuer
from crawlproj.frontier.recorder import Recorder
from crawlproj.frontier.scope import Scope
from crawlproj.frontier.writer import BatchWriter
from crawlproj.items import ORPHAN_DEPTH, Kind, Target
from crawlproj.parsing.bot_checks import bot_check
from crawlproj.parsing.pages import REDIRECTS, by_name, redirect_target
from crawlproj.parsing.sitemaps import Sitemap, read_sitemap
from crawlproj.parsing.urls import host_of
from crawlproj.store.crawling.batch import FETCHED
from crawlproj.store.encoding import storable

MOST_HOPS = 5  # redirects and indexes between robots.txt and a sitemap
PER_COMMIT = 5_000  # listed pages


class SitemapReader:
    def __init__(self, writer: BatchWriter, enqueuer: Enqueuer, recorder: Recorder, scope: Scope, retries: int) -> None:
        self._writer, self._enqueuer, self._recorder = writer, enqueuer, recorder
        self._scope, self._retries = scope, retries

    async def read(self, target: Target, attempt: Attempt) -> None:
        """Offer what a sitemap lists, and record its outcome."""
        if attempt.page_failed and target.tries < self._retries:
            self._recorder.retry(target, attempt.problem)
            return
        sitemap, enqueuer = await _parse(target.url, attempt), self._enqueuer
        sitemap.error = attempt.cut_short or sitemap.error
        if sitemap.sitemaps and target.hops >= MOST_HOPS:
            sitemap.sitemaps, sitemap.error = [], f"sitemaps lead to sitemaps more than {MOST_HOPS} times"
        redirected = attempt.response is not None and attempt.response.status in REDIRECTS
        for url in sitemap.sitemaps:
            # An index speaks for its own host and for those in scope, and for no stranger.
            if redirected or host_of(url) == host_of(target.url) or url in self._scope:
                enqueuer.offer(enqueuer.target(url, ORPHAN_DEPTH, kind=Kind.SITEMAP, hops=target.hops + 1), target.id)
        for urls in batched(sitemap.pages, PER_COMMIT, strict=False):
            for url in urls:
                enqueuer.offer(enqueuer.target(url, ORPHAN_DEPTH + 1, listed=True), target.id)
            await self._writer.flush()
        entries, batch = len(sitemap.pages) + len(sitemap.sitemaps), self._writer.batch
        batch.sitemaps[target.id] = {"id": target.id, "entries": entries, "error": storable(sitemap.error)}
        batch.settle(target, FETCHED)


async def _parse(url: str, attempt: Attempt) -> Sitemap:
    response = attempt.response
    if response and (check := bot_check(response.status, by_name(response.headers), response.body)):
        return Sitemap(error=check)
    if response and response.status in REDIRECTS and (moved := redirect_target(url, by_name(response.headers))):
        return Sitemap(sitemaps=[moved])
    if response and 200 <= response.status < 300:
        return await asyncio.to_thread(read_sitemap, url, response.body)
    return Sitemap(error=attempt.problem)
