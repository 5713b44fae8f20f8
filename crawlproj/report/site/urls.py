"""A page for each URL, with its links in and out."""

from flask import Blueprint, abort, request

from crawlproj.parsing.urls import normalise
from crawlproj.report.site.context import asked_crawl, asked_offset, page, site
from crawlproj.report.site.files import shown_file
from crawlproj.store.encoding import row_id
from crawlproj.store.queries.explain import click_path
from crawlproj.store.queries.lookups import add_lookup_indexes
from crawlproj.store.queries.neighbours import link_counts, links_of, node_record, page_record

PLACE = 30
LINKS = 50  # on a page, each way
blueprint = Blueprint("urls", __name__)


@blueprint.get("/url")
def details() -> str:
    crawl, database, typed = asked_crawl(), site().database, request.args.get("url", "")
    spellings = filter(None, [typed, normalise(typed)])
    record = next(filter(None, (page_record(database, row_id(crawl.id, url)) for url in spellings)), None)
    if record is None:
        abort(404, "No page that this crawl fetched links to that URL: search for it instead.")
    site().jobs.start("lookups", None, add_lookup_indexes)  # until they are there, links in are found by a scan
    totals = link_counts(database, crawl, url_id := row_id(crawl.id, record.url))
    # A list may have become shorter since the link to its later page was made.
    starts = {way: min(asked_offset(way), max(0, total - 1) // LINKS * LINKS) for way, total in totals.items()}
    return page(
        "url",
        record=record,
        node=node_record(database, crawl, record.url),
        path=click_path(database, crawl, record.url),
        links={way: links_of(database, crawl, url_id, way, LINKS, start) for way, start in starts.items()},
        starts=starts,
        totals=totals,
        file=shown_file(crawl, url_id) if record.collected else None,
        step=LINKS,
    )
