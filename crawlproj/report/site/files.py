"""Collected files, for the gallery's img, audio and video elements. None is ever a page of the site."""

from flask import Blueprint, Response, abort, request, send_from_directory

from crawlproj.report.site.context import asked_crawl, site
from crawlproj.store.queries.neighbours import collected_file

PLACE = 40
blueprint = Blueprint("files", __name__)


@blueprint.get("/file")
def collected() -> Response:
    crawl = asked_crawl()
    found = collected_file(site().database, crawl, request.args.get("id", 0, type=int))
    if found is None or not crawl.settings.get("FILES_STORE"):
        abort(404, "This crawl has no such file to show.")
    # An SVG image may hold scripts. Opened by itself it is only downloaded, and in any case runs with no rights.
    response = send_from_directory(crawl.settings["FILES_STORE"], found.file, mimetype=found.mime, as_attachment=True)
    response.headers["Content-Security-Policy"] = "sandbox; default-src 'none'; style-src 'unsafe-inline'"
    return response
