"""The list of crawls, which keeps itself up to date."""

from datetime import datetime
from functools import lru_cache
from typing import Any

from flask import Blueprint

from crawlproj.report.site.context import page, site
from crawlproj.store.crawling.workers import live_workers
from crawlproj.store.crawls import Crawl, all_crawls
from crawlproj.store.queries import status

PLACE = 0
blueprint = Blueprint("crawls", __name__)


@blueprint.get("/")
def listing() -> str:
    return page("crawls", crawls=_progress())


@blueprint.get("/progress")
def progress() -> str:
    return page("progress", crawls=_progress())


def _progress() -> list[tuple[Crawl, status.Counts, int, list[Any]]]:
    crawls = sorted(all_crawls(site().database), key=lambda crawl: not crawl.running)
    return [
        (crawl, *_counts(crawl.id, crawl.updated_at, crawl.running), live_workers(site().database, crawl.id))
        for crawl in crawls
    ]


@lru_cache(1024)
def _counts(crawl_id: int, updated_at: datetime, running: bool) -> tuple[status.Counts, int]:
    """Return the crawl's counts and, while it has work left, the pages of its last run.

    Counting millions of rows takes a second, so it is done again only once the crawl has been written to.
    """
    counts = status.counts(site().database, crawl_id)
    return counts, status.fetched_in_run(site().database, crawl_id) if counts.pending else 0
