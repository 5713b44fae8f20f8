"""What the site's pages share: a connection, the crawl that is asked for, its index, and the page's frame."""

import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from flask import abort, current_app, g, request, url_for

from crawlproj.errors import UserError
from crawlproj.report.rendering import render
from crawlproj.report.site.jobs import Jobs
from crawlproj.search.indexing import fresh_index
from crawlproj.store.crawls import Crawl, find_crawl
from crawlproj.store.database import Database
from crawlproj.store.search.documents import Index, stored_index

QUICK_SECONDS = 3  # a running crawl's index is updated in the background if its last update took longer

type Menu = Callable[[Crawl], list[tuple[str, str]]]


class Site:
    def __init__(self, database_url: str, menus: list[Menu]) -> None:
        self.jobs, self.menus = Jobs(database_url), menus
        self._url, self._own = database_url, threading.local()

    @property
    def database(self) -> Database:
        """This thread's connection, made again if it was lost."""
        known: Database | None = getattr(self._own, "database", None)
        if known is None or known.connection.closed:
            known = self._own.database = Database(self._url)
        return known


def site() -> Site:
    found: Site = current_app.extensions["site"]
    return found


def asked_crawl() -> Crawl:
    name = request.args.get("crawl", "")
    crawl = find_crawl(site().database, name)
    if crawl is None:
        abort(404, f"There is no crawl named {name[:200]!r}: choose one from the list of crawls.")
    g.crawl = crawl
    return crawl


def asked_number(name: str) -> float | None:
    text = request.args.get(name, "").strip()
    try:
        return float(text) if text else None
    except ValueError:
        raise UserError(f"{name} cannot be {text[:40]!r}: give a number.") from None


def asked_offset(name: str = "start") -> int:
    return min(max(0, request.args.get(name, 0, type=int)), 2**31)


def index_of(crawl: Crawl) -> Index:
    index, jobs = stored_index(site().database, crawl.id), site().jobs
    if index and not index.is_due(crawl):
        return index
    job = ("index", crawl.id), (crawl.updated_at, index), lambda database: fresh_index(database, crawl, progress=False)
    if index and crawl.running and (index.built_at - index.read_at).total_seconds() > QUICK_SECONDS:
        jobs.start(*job)
        return index
    return jobs.result(*job, "Building the search index")


def menu_of(crawl: Crawl) -> list[tuple[str, str]]:
    return [entry for menu in site().menus for entry in menu(crawl)]


def page(template: str, **variables: Any) -> str:
    """Render templates/site/TEMPLATE.html. In it, `here(start=10)` is this page's URL with that argument changed."""

    def here(**changes: Any) -> str:
        return f"{request.path}?{urlencode(request.args.to_dict() | changes)}"

    shared = {"crawl": g.get("crawl"), "menu_of": menu_of, "url_for": url_for, "here": here, "request": request}
    return render(f"site/{template}.html", **shared | variables)
