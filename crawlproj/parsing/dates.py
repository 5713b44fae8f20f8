"""A page's date of publication. The date of its last change is not one, and nor is that of a page which it lists."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson
from dateutil import parser

from crawlproj.parsing.html import Document
from crawlproj.parsing.urls import path_of

# The names of meta tags, in the order in which they are believed.
_META_NAMES = (
    *("article:published_time", "datepublished", "og:published_time", "citation_publication_date", "citation_date"),
    *("dcterms.issued", "dc.date.issued", "prism.publicationdate", "parsely-pub-date", "pubdate", "publishdate"),
    *("publish_date", "publish-date", "publication_date", "dcterms.created", "dc.date.created", "dcterms.date"),
    *("dc.date", "date"),
)
_JSON_LD = re.compile(r"""application/ld\+json[^<>]{0,200}>([^<]*+(?:<(?!/script)[^<]*+)*+)""", re.I)
_MARKED = "[itemprop~=datePublished], time[pubdate], time.published, abbr.published, .dt-published, time.entry-date"
_MARK_HINTS = (b"<time", b"ublished")
_WRITTEN = (
    r"(?:\d{4}-\d\d-\d\d|\d\d?(?:st|nd|rd|th)? [A-Z][a-z]+\.?,? \d{4}|[A-Z][a-z]+\.? \d\d?(?:st|nd|rd|th)?,? \d{4})"
)
_BYLINE = re.compile(
    rf"P(?:ublished|osted)(?: by [^\n,]{{1,60}}?)?(?: on)?:?\s{{1,40}}(?:[A-Z][a-z]+day,? )?({_WRITTEN})"
)
_IN_PATH = re.compile(r"/((?:19|20)\d\d)[/-](\d\d)(?:[/-](\d\d))?[/-](?!page/|index\.|feed\b)[^/]*[^\W\d]")
_NUMERIC = re.compile(r"(\d\d?)([-/.])(\d\d?)\2\d{4}")
_NEVER = datetime(1970, 1, 1, tzinfo=UTC)  # what a program writes for a date that was left empty


def published_at(document: Document) -> datetime | None:
    return next(filter(None, map(read_date, _candidates(document))), None)


def read_date(written: str) -> datetime | None:
    """Return a past date, in UTC unless it has a zone. A year or a month means its start; 03/04/2019 is ambiguous."""
    written = written.strip()[:100]
    numeric = _NUMERIC.match(written)
    dotted = bool(numeric and numeric[2] == ".")  # with dots, the day always comes first
    if numeric and not dotted and numeric[1] != numeric[3] and max(int(numeric[1]), int(numeric[3])) <= 12:
        return None
    with suppress(ValueError, ArithmeticError):
        try:
            date = datetime.fromisoformat(written)
        except ValueError:
            if not re.search(r"\d{4}", written):
                return None
            start = datetime(1, 1, 1, tzinfo=UTC)
            date = parser.parse(written, default=start, dayfirst=dotted, tzinfos=lambda _, offset: offset or 0)
        date = date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
        if date.year >= 1450 and abs(date - _NEVER).days > 1 and date < datetime.now(UTC) + timedelta(days=1):
            return date
    return None


def _candidates(document: Document) -> Iterator[str]:
    """Yield dates as they are written, the most believable first. Each search is made only if a hint is there."""
    named = {
        (tag.get("property") or tag.get("name") or tag.get("itemprop") or "").strip().lower(): tag.get("content")
        for tag in reversed(document.meta_tags)
    }
    yield from (date for name in _META_NAMES if (date := named.get(name)))
    if any(hint in document.body for hint in _MARK_HINTS):
        yield from _if_single({date for code in _JSON_LD.findall(document.markup) for date in _linked_data(code)})
        nodes = document.tree.css(_MARKED)
        if not nodes and len(articles := document.tree.css("article")) == 1:
            nodes = articles[0].css("header time:not(.updated), footer time:not(.updated)")
        marked = ((node.attributes, node) for node in nodes)
        yield from _if_single({a.get("datetime") or a.get("content") or a.get("title") or n.text() for a, n in marked})
    if "Posted" in document.text or "Published" in document.text:
        yield from _if_single(set(_BYLINE.findall(document.text)))
    if found := _IN_PATH.search(path_of(document.url)):
        yield "-".join(found.groups("01"))


def _if_single(dates: set[str]) -> set[str]:
    """Several dates are those of a list's entries."""
    return dates if len(dates) == 1 else set()


def _linked_data(code: str) -> list[str]:
    """Return the dates of the things that a JSON-LD script describes, and not of their comments or parts."""
    try:
        data: Any = orjson.loads(code)
    except ValueError:
        return []
    things = data.get("@graph", data) if isinstance(data, dict) else data
    dates = [
        thing.get("datePublished")
        for thing in (things if isinstance(things, list) else [things])
        if isinstance(thing, dict) and thing.get("@type") not in ("Comment", "WebSite", "ImageObject")
    ]
    return [date for date in dates if isinstance(date, str)]
