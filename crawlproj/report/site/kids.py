"""A plain search page in large type, over the kept pages of a crawl for children."""

import math
from typing import Any

from flask import Blueprint, abort, request

from crawlproj.errors import UserError
from crawlproj.parsing.urls import host_of
from crawlproj.reading.verdicts import Verdict
from crawlproj.report.site.context import asked_crawl, asked_number, asked_offset, index_of, page, site
from crawlproj.search.results import search
from crawlproj.store.crawls import Crawl
from crawlproj.store.search.matches import Filters

PLACE = 25
RESULTS = 8  # on a page
blueprint = Blueprint("kids", __name__)


def menu(crawl: Crawl) -> list[tuple[str, str]]:
    return [("For children", "kids.results")] * ("max_grade" in crawl.arguments)


@blueprint.get("/kids")
def results() -> tuple[str, int]:
    crawl = asked_crawl()
    if not menu(crawl):
        abort(404, f"The crawl {crawl.name!r} is not one for children: make one with the kids spider.")
    index, start = index_of(crawl), asked_offset()
    grades = range(1, math.ceil(crawl.arguments["max_grade"]))
    shown: dict[str, Any] = {"grades": grades, "start": start, "step": RESULTS, "host_of": host_of}
    try:
        most = asked_number("max_grade")
        filters = Filters(max_grade=most, verdict=Verdict.KEPT)
        found = search(site().database, index, request.args.get("q", ""), filters, RESULTS, start)
    except UserError:
        return page("kids", most=None, results=[], total=0, **shown), 400
    # The index may be older than a page's verdict.
    kept = [r for r in found.results if r.verdict == Verdict.KEPT and (most is None or (r.grade or 0) <= most)]
    return page("kids", most=most, results=kept, total=found.total, **shown), 200
