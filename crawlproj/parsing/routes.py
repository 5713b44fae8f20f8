"""Hash routes, such as `#/guide` and `#!guide`. They are pages only if a rendered page of their site names them."""

import re
from html import escape

import can_ada

from crawlproj.parsing.urls import Base, normalise, origin_of

SETTLED = b"<!doctype html><!--settled-->"  # opens the HTML that a browser has written out
_ROUTE = re.compile(r"/|!.")
_ROOT = re.compile(r"!?/?")
_HEADING = re.compile(r"\?id=[^&]*$")


def settled_body(html: str, base: str, url: str) -> bytes:
    """Return a rendered page for the parser. A script may have moved its `base` away from its URL."""
    moved = base.partition("#")[0] != url.partition("#")[0]
    return SETTLED + (f'<base href="{escape(base)}">' * moved + html).encode(errors="replace")


def route_of(href: str) -> str:
    """Return the href's fragment, with its `#`, if that is a route."""
    fragment = href.strip().partition("#")[2]
    return f"#{fragment}" if _ROUTE.match(fragment) and not _ROOT.fullmatch(fragment) else ""


def with_route(url: str) -> str | None:
    """As `normalise`, but keep a hash route."""
    bare, route = normalise(url), route_of(url)
    return str(can_ada.parse(bare + route).href) if bare and route else bare


class RouteBase(Base):
    """Resolves the links of a rendered page, and keeps the routes of its own site."""

    def __init__(self, url: str, page_url: str, id_is_heading: bool) -> None:
        """`id_is_heading` means that `#/guide?id=setup` is a place in `#/guide`, as in Docsify."""
        super().__init__(url)
        self._page_url, self._id_is_heading = page_url, id_is_heading

    def resolve(self, href: str) -> str | None:
        bare, mark, fragment = href.partition("#")
        target = super().resolve(bare + mark)
        if not (target and mark) or origin_of(target) != origin_of(self._page_url):
            return target
        if route := route_of(_HEADING.sub("", href) if self._id_is_heading else href):
            return with_route(target + route)
        return target if bare or fragment.startswith("/") or fragment == "!/" else self._page_url
