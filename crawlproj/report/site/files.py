"""Collected files: each one's bytes, for img, audio and video elements, and a page that shows its stored copy."""

from pathlib import Path

from flask import Blueprint, Response, abort, request, send_from_directory

from crawlproj.report.site.context import asked_crawl, index_of, page, site
from crawlproj.store.crawls import Crawl
from crawlproj.store.search.documents import stored_index
from crawlproj.store.search.matches import MatchDetails, match_details

PLACE = 40
blueprint = Blueprint("files", __name__)


@blueprint.get("/file")
def collected() -> Response:
    crawl = asked_crawl()
    found = _asked_file(crawl)
    # An SVG image may hold scripts. Opened by itself it is only downloaded, and in any case runs with no rights.
    folder = crawl.settings["FILES_STORE"]
    response = send_from_directory(folder, str(found.file), mimetype=found.mime, as_attachment=True)
    response.headers["Content-Security-Policy"] = "sandbox; default-src 'none'; style-src 'unsafe-inline'"
    return response


@blueprint.get("/copy")
def copy() -> str:
    found = _asked_file(asked_crawl())
    if not found.opens:
        abort(404, "A page that shows this image says NOIMAGECLICK: see it on that page.")
    return page("copy", file=found)


def withheld(crawl: Crawl, file: MatchDetails) -> str | None:
    """Say why no copy of the file is shown, unless one is."""
    if not file.has_copy:
        return "No copy is shown: its page says NOARCHIVE." if file.no_copy else "No copy was collected."
    folder = crawl.settings.get("FILES_STORE")
    return None if folder and Path(folder, str(file.file)).is_file() else "Its copy is missing from FILES_STORE."


def shown_file(crawl: Crawl, file_id: int) -> MatchDetails | None:
    """Return the file, if its copy may be shown."""
    if not (crawl.running and stored_index(site().database, crawl.id)):
        index_of(crawl)  # which knows the pages that show it
    found = match_details(site().database, crawl.id, [file_id]).get(file_id) if file_id.bit_length() < 64 else None
    return found if found and not withheld(crawl, found) else None


def _asked_file(crawl: Crawl) -> MatchDetails:
    return shown_file(crawl, request.args.get("id", 0, type=int)) or abort(404, "This crawl has no such file to show.")
