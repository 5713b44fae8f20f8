"""A plain search page in large type, over the kept pages of a crawl for children."""

import math

from flask import Blueprint, abort, request

from crawlproj.parsing.urls import host_of
from crawlproj.reading.verdicts import Verdict, cut_off
from crawlproj.report.site.context import asked_crawl, asked_offset, index_of, page, site
from crawlproj.search.filters import Filters
from crawlproj.search.results import search_for_children
from crawlproj.store.crawls import Crawl

PLACE = 25
RESULTS = 8  # on a page
blueprint = Blueprint("kids", __name__)


def menu(crawl: Crawl) -> list[tuple[str, str]]:
    return [("For children", "kids.results")] * ("max_grade" in crawl.arguments)


@blueprint.get("/kids")
def results() -> str:
    crawl = asked_crawl()
    if not menu(crawl):
        abort(404, f"The crawl {crawl.name!r} is not one for children: make one with the kids spider.")
    start, grades = asked_offset(), range(math.ceil(crawl.arguments["max_grade"]) + 1)
    most = request.args.get("max_grade", -1, type=int)
    most = most if most in grades else grades[-1]
    limit = None if most == grades[-1] else cut_off(most)  # a person may keep a page of any grade, or of none
    filters = Filters(max_grade=limit, verdict=Verdict.KEPT)
    found = search_for_children(site().database, index_of(crawl), request.args.get("q", ""), filters, RESULTS, start)
    # The index may be older than a page's verdict.
    kept = [r for r in found.results if r.verdict == Verdict.KEPT and (limit is None or (r.grade or 0) <= limit)]
    return page("kids", found=found, results=kept, grades=grades, most=most, start=start, step=RESULTS, host_of=host_of)
