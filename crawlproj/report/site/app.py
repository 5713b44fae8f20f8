"""The Flask application: its pages, its security headers, and its error pages."""

import pkgutil
from importlib import import_module
from ipaddress import ip_address
from urllib.parse import urlsplit

import psycopg2
from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from crawlproj.errors import UserError, one_line
from crawlproj.report import site
from crawlproj.report.site.context import Site, page
from crawlproj.report.site.jobs import BusyError

HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def make_app(database_url: str, host: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    modules = [import_module(f"{site.__name__}.{found.name}") for found in pkgutil.iter_modules(site.__path__)]
    pages = sorted((module for module in modules if hasattr(module, "blueprint")), key=lambda module: module.PLACE)
    for module in pages:
        app.register_blueprint(module.blueprint)
    app.extensions["site"] = Site(database_url, [module.menu for module in pages if hasattr(module, "menu")])

    @app.before_request
    def check_request() -> None:
        # Another site could point a name of its own at this address, and then read these pages.
        name = urlsplit(f"//{request.host}").hostname or ""
        if name not in ("localhost", host.lower()) and not _is_address(name):
            abort(400, "This site does not go by that name: open it by its address, or give the name as --host.")
        if any("\0" in value for value in request.args.values()):
            abort(400, "The address holds a NUL character: remove it.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    def message(heading: str, text: str | None, busy: bool = False) -> str:
        # A child must not be led from an error to the rest of the site.
        for_children = request.path.lower().startswith("/kids")
        return page("kids_message" if for_children else "message", heading=heading, text=text, busy=busy)

    @app.errorhandler(HTTPException)
    def http_error(error: HTTPException) -> tuple[str, int]:
        return message(error.name, error.description), error.code or 500

    @app.errorhandler(UserError)
    def user_error(error: UserError) -> tuple[str, int]:
        return message("That cannot be done", str(error)), 400

    @app.errorhandler(psycopg2.OperationalError)
    def database_error(error: psycopg2.OperationalError) -> tuple[str, int]:
        text = f"The database failed ({one_line(error)}): see to that, then load this page again."
        return message("No database", text), 503

    @app.errorhandler(BusyError)
    def busy(error: BusyError) -> tuple[str, int, dict[str, str]]:
        text = "For millions of pages this takes some minutes. The page loads by itself once it is ready."
        return message(f"{error}…", text, busy=True), 202, {"Refresh": "2"}

    return app


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
