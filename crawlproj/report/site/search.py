"""Search with snippets, and the gallery of collected media."""

from typing import Any

from flask import Blueprint, request

from crawlproj.errors import UserError
from crawlproj.report.site.context import asked_crawl, asked_number, asked_offset, index_of, page, site
from crawlproj.report.site.files import withheld
from crawlproj.search.filters import VERDICTS, Filters
from crawlproj.search.results import search
from crawlproj.store.crawls import Crawl

PLACE = 20
RESULTS, PICTURES = 10, 48  # on a page
blueprint = Blueprint("search", __name__)


def menu(crawl: Crawl) -> list[tuple[str, str]]:
    return [("Search", "search.results"), *[("Media", "search.gallery")] * (crawl.spider == "media")]


@blueprint.get("/search")
def results() -> tuple[str, int]:
    return _searched("search", RESULTS, files=False)


@blueprint.get("/media")
def gallery() -> tuple[str, int]:
    return _searched("gallery", PICTURES, files=True)


def _searched(template: str, step: int, files: bool) -> tuple[str, int]:
    index, asked, start = index_of(asked_crawl()), request.args.get, asked_offset()
    shown: dict[str, Any] = {"index": index, "start": start, "step": step, "verdicts": VERDICTS, "fault": None}
    shown["withheld"] = withheld
    try:
        numbers = asked_number("max_grade"), asked_number("min_relevance")
        filters = Filters(asked("host"), asked("type"), numbers[0], asked("verdict"), numbers[1], files)
        return page(template, found=search(site().database, index, asked("q", ""), filters, step, start), **shown), 200
    except UserError as error:
        return page(template, found=None, **shown | {"fault": str(error)}), 400
