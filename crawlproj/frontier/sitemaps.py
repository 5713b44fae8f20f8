"""Sitemaps wait in the frontier like pages, so they share its manners and survive a crash. Here they are read."""

import asyncio
from typing import TYPE_CHECKING

from crawlproj.download.fetch import Fetch
from crawlproj.items import ORPHAN_DEPTH, Kind, Target
from crawlproj.parsing.pages import REDIRECTS, by_name, redirect_target
from crawlproj.parsing.sitemaps import SIZE_LIMIT, Sitemap, read_sitemap
from crawlproj.parsing.urls import host_of
from crawlproj.store.crawling.batch import FETCHED
from crawlproj.store.encoding import storable

if TYPE_CHECKING:
    from crawlproj.frontier.frontier import Frontier

MOST_HOPS = 5  # redirects and indexes between robots.txt and a sitemap
SLICE = 5_000


async def fetch_sitemap(frontier: Frontier, target: Target, fetch: Fetch) -> None:
    fetch.size_limit = SIZE_LIMIT
    await frontier.downloader.chore(target.url, fetch)
    if fetch.retrying:
        return
    sitemap, intake = await _read(target.url, fetch), frontier.intake
    if sitemap.sitemaps and target.hops >= MOST_HOPS:
        sitemap.sitemaps, sitemap.error = [], f"sitemaps lead to sitemaps more than {MOST_HOPS} times"
    for url in sitemap.sitemaps:
        # An index speaks for its own host and for those in scope, and for no stranger.
        if fetch.status in REDIRECTS or host_of(url) == host_of(target.url) or frontier.in_scope(url):
            intake.offer(intake.target(url, ORPHAN_DEPTH, kind=Kind.SITEMAP, hops=target.hops + 1), target.id)
    for start in range(0, len(sitemap.pages), SLICE):
        for url in sitemap.pages[start : start + SLICE]:
            intake.offer(intake.target(url, ORPHAN_DEPTH + 1, listed=True), target.id)
        await frontier.committed()
    entries = len(sitemap.pages) + len(sitemap.sitemaps)
    frontier.batch.sitemaps[target.id] = {"id": target.id, "entries": entries, "error": storable(sitemap.error)}
    frontier.batch.settle(target, FETCHED)


async def _read(url: str, fetch: Fetch) -> Sitemap:
    response = None if fetch.error else fetch.response
    if response and response.status in REDIRECTS and (moved := redirect_target(url, by_name(response.headers))):
        return Sitemap(sitemaps=[moved])
    if response and 200 <= response.status < 300:
        return await asyncio.to_thread(read_sitemap, url, response.body)
    return Sitemap(error=fetch.trouble)
