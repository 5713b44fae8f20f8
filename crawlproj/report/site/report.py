"""A crawl's report, to read or to download."""

from flask import Blueprint, Response, request

from crawlproj.api import Study
from crawlproj.report.document import build_report, current_summary, file_name
from crawlproj.report.site.context import asked_crawl, page, site
from crawlproj.report.subject import Subject
from crawlproj.store.analysis.names import stored_summary
from crawlproj.store.crawls import Crawl, get_crawl
from crawlproj.store.database import Database

PLACE = 10
MENU_SLOT = "<!-- menu -->"
blueprint = Blueprint("report", __name__)


def menu(crawl: Crawl) -> list[tuple[str, str]]:
    return [("Report", "report.report")]


@blueprint.get("/report")
def report() -> Response:
    crawl, name = asked_crawl(), request.args.get("analysis", "")
    # A running crawl is always ahead of its analysis. Its report is that of the last analysis, and says so.
    analysed = (stored_summary(site().database, crawl, name) or {}).get("analysed_at")
    renew = not crawl.running

    def work(database: Database) -> str:
        study = Study(crawl.name, database, progress=False, analysis=name or None)
        summary = current_summary(study, renew)
        return build_report(Subject(database, get_crawl(database, crawl.name), summary))

    version = analysed, renew and crawl.updated_at
    text = site().jobs.result(("report", crawl.id, name), version, work, "Analysing the crawl and drawing its report")
    if "download" not in request.args:
        return Response(text.replace(MENU_SLOT, page("menu", download=True), 1))
    response = Response(text)
    response.headers.set("Content-Disposition", "attachment", filename=file_name(crawl.name))
    return response
