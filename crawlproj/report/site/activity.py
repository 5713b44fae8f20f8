"""What a crawl is doing, kept up to date: its hosts, its latest pages, and what it fetched from one host."""

from typing import Any

from flask import Blueprint, request

from crawlproj.analysis.activity import activity_of
from crawlproj.parsing.blocklist import read_host
from crawlproj.report.site.context import asked_crawl, asked_offset, page, site
from crawlproj.store.crawls import Crawl
from crawlproj.store.encoding import ARCHIVES, EDGE_LIST
from crawlproj.store.queries.hosts import changes_shaping, fetches_from, latest_fetches, require_host
from crawlproj.store.queries.status import counts
from crawlproj.store.setups import as_typed

PLACE = 40
ROWS = 100  # on a page
blueprint = Blueprint("activity", __name__)


def menu(crawl: Crawl) -> list[tuple[str, str]]:
    return [("Activity", "activity.whole")] * (crawl.spider not in (ARCHIVES, EDGE_LIST))


@blueprint.get("/activity")
def whole() -> str:
    return page("activity", **_shown())


@blueprint.get("/activity/now")
def now() -> str:
    return page("activity_now", **_shown())


def _shown() -> dict[str, Any]:
    crawl, database, start = asked_crawl(), site().database, asked_offset()
    host = read_host(typed) if (typed := request.args.get("host")) else None
    if host:
        require_host(database, crawl, host)
    return {
        "host": host,
        "activity": activity_of(database, crawl, host),
        "counts": counts(database, crawl.id),
        "fetches": fetches_from(database, crawl.id, host, ROWS, start) if host else latest_fetches(database, crawl.id),
        "changes": changes_shaping(database, crawl),
        "start": start,
        "step": ROWS,
        "as_typed": as_typed,
    }
