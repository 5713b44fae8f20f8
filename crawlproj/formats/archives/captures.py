"""Turn the records of an archive into captures for the store. This runs in the parser processes."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

import orjson
from xxhash import xxh3_64_intdigest

from crawlproj.formats.archives.records import DamagedError, Record, read_fields
from crawlproj.formats.archives.responses import (
    CUT_SHORT,
    SETTLED_URN,
    Response,
    check_digests,
    date_of,
    read_digest,
    read_response,
    split_response,
    target_of,
)
from crawlproj.formats.archives.tofrom import Listing
from crawlproj.formats.archives.wat import is_wat, read_wat
from crawlproj.items import Link, Page, RenderReason
from crawlproj.parsing.directives import obey_directives
from crawlproj.parsing.html import ANCHOR_LIMIT, merge_link, squeezed
from crawlproj.parsing.maintext import main_text
from crawlproj.parsing.pages import PageReader
from crawlproj.parsing.routes import SETTLED, with_route
from crawlproj.parsing.urls import LONGEST_URL, normalise, origin_of, path_of
from crawlproj.rendering.comparison import with_navigation
from crawlproj.store.crawling.pages import page_row
from crawlproj.store.encoding import row_id
from crawlproj.store.importing.captures import Capture, Mention

# Fields in the WARC files that a crawl writes.
EMBEDDED_FIELD, ERROR_FIELD = "Crawlproj-Embedded-Links", "fetchError"
TYPE_FIELD, SIZE_FIELD = "Crawlproj-Unread-Type", "Crawlproj-Unread-Size"  # of a body that was left unread
NOT_MODIFIED_FIELD, ROBOTS_FIELD = "notModified", "Crawlproj-Robots"  # a 304, and its directives
REPLAY_FIELD = "Crawlproj-Replay-Only"  # a script, its data, or HTML whose settled form follows
RENDERED_FIELD, NAVIGATION_FIELD = "Crawlproj-Rendered", "Crawlproj-Navigation"  # why, and where a script went
ROUTE_FIELD = "Crawlproj-Route"  # the page's hash route, which is no part of the URL that was requested
NO_ORIGINAL = "its content is in an archive that has not been loaded"
CACHED_IDS = 100_000  # URLs; forgetting one costs only a row that the store ignores


class Fidelity(IntEnum):
    """Of two captures of a page at one instant, the higher counts."""

    WAITING = 0
    LISTED = 1
    SUMMARY = 2
    FULL = 3
    WITH_TEXT = 4


class Repeat(NamedTuple):
    """A revisit record, with the record at another URL whose payload it repeats."""

    url: str
    date: datetime
    head: bytes
    original: Record


class Seed(NamedTuple):
    url: str


@dataclass
class CaptureReader:
    crawl_id: int
    reader: PageReader
    size_limit: int
    keep_text: bool
    _ids: dict[str, int] = field(default_factory=dict)  # of the URLs that an earlier capture has mentioned

    def __call__(self, item: object) -> Capture | Seed | None:
        match item:
            case Listing():
                return self._from_listing(item)
            case Repeat():
                return self._from_response(item.url, item.date, item.original, split_response(item.head))
            case Record() if item.type == "metadata":
                return self._from_wat(item) if is_wat(item) else self._from_metadata(item)
            case Record() if REPLAY_FIELD.lower() in item.fields:
                return None
            case Record() if item.type in ("response", "resource", "revisit", "conversion"):
                if not (url := _url_of(item)):
                    return None
                if "warc-segment-number" in item.fields:
                    raise DamagedError("it is split into segments, which are not joined")
                read = self._from_revisit if item.type == "revisit" else self._from_response
                return read(url, date_of(item.fields.get("warc-date")), item)
            case Record() if not item.type:
                raise DamagedError("it has no type")
        return None

    def _from_response(self, url: str, date: datetime, record: Record, again: Response | None = None) -> Capture:
        if not record.length and record.type == "response":
            return self._capture(Page(url, error="the response was empty", fetched_at=date), Fidelity.FULL)
        fields, response = record.fields, read_response(record, self.size_limit, True, self.reader.further_types)
        if again:
            response.status, response.headers = again.status, again.headers
        if not response.body and not response.whole:
            if mime := fields.get(TYPE_FIELD.lower()) or fields.get("warc-identified-payload-type"):
                response.headers[b"content-type"] = [mime.encode(errors="replace")]
            response.size = _size_in(fields) or response.size or None
        reader = replace(self.reader, embedded=True) if EMBEDDED_FIELD.lower() in fields else self.reader
        page, document = response.read(reader, url)
        page.fetched_at = date
        if reason := fields.get(RENDERED_FIELD.lower()):
            page = _as_rendered(page, reason, fields)
        if document and self.keep_text and not page.redirect:
            page.text = main_text(document)
        digest = fields.get("warc-payload-digest") or f"sha1:{hashlib.sha1(response.body).hexdigest()}"
        keys = _keys(digest, fields.get("warc-record-id"), url, date)
        return self._capture(page, Fidelity.WITH_TEXT if self.keep_text else Fidelity.FULL)._replace(keys=keys)

    def _from_revisit(self, url: str, date: datetime, record: Record) -> Capture:
        fields, own = record.fields, split_response(record.block)
        if "server-not-modified" in fields.get("warc-profile", ""):
            return self._not_modified(url, date, fields, own)
        response = own or Response(200)
        response.body, response.size = b"", response.stated_size
        page = response.read(self.reader, url)[0]
        page.fetched_at = date
        if not (200 <= response.status < 300 and response.may_be_read(self.reader.further_types)):
            return self._capture(page, Fidelity.SUMMARY)  # the headers say all that is kept
        page.error = NO_ORIGINAL
        earlier_url = target_of(fields.get("warc-refers-to-target-uri") or url)
        earlier_date = date_of(written) if (written := fields.get("warc-refers-to-date")) else None
        keys = _keys(fields.get("warc-payload-digest"), fields.get("warc-refers-to"), earlier_url, earlier_date)
        return self._capture(page, Fidelity.WAITING)._replace(keys=keys, head=record.block if own else b"")

    def _not_modified(self, url: str, date: datetime, fields: Mapping[str, str], own: Response | None) -> Capture:
        tags = own.headers.get(b"x-robots-tag", []) if own else []
        tags += [fields.get(ROBOTS_FIELD.lower(), "").encode(errors="replace")]
        page = Response(304, {b"x-robots-tag": tags}).read(self.reader, url)[0]
        page.fetched_at = date
        return self._capture(page, Fidelity.SUMMARY)

    def _from_wat(self, record: Record) -> Capture | None:
        check_digests(record, [record.block])
        if not ((summary := read_wat(record)) and (url := _url_of(record, summary.url))):
            return None
        if RENDERED_FIELD.lower() in record.fields:
            summary.response.body = SETTLED + summary.response.body
        page = summary.response.read(replace(self.reader, fields=()), url)[0]
        page.fetched_at = date_of(summary.date)
        if page.digest and summary.digest:
            page.digest = _hashed(summary.digest)
        return self._capture(page, Fidelity.SUMMARY)

    def _from_metadata(self, record: Record) -> Capture | Seed | None:
        """Heritrix marks its seeds in metadata records. So does a crawl of ours, and the fetches that failed too."""
        if not record.fields.get("content-type", "").startswith("application/warc-fields"):
            return None
        notes = read_fields(record.block)
        error, not_modified = notes.get(ERROR_FIELD.lower()), NOT_MODIFIED_FIELD.lower() in notes
        if not (error or not_modified or "seed" in notes):
            return None
        if not (url := _url_of(record)):
            return None
        if not_modified:
            return self._not_modified(url, date_of(record.fields.get("warc-date")), notes, None)
        if not error:
            return Seed(url)
        status, size = (int(notes[name]) if name in notes else None for name in ("status", "size"))
        page = Page(url, status, notes.get("mime"), size, error=error)
        page.fetched_at = date_of(record.fields.get("warc-date"))
        return self._capture(page, Fidelity.FULL, failed="lasting" not in notes)

    def _from_listing(self, listing: Listing) -> Capture | None:
        if not (url := _page_url(listing.source)):
            return None
        links: dict[str, Link] = {}
        for destination, anchor in listing.links:
            if (target := normalise(destination)) and target != url and len(target) <= LONGEST_URL:
                merge_link(links, Link(target, squeezed(anchor, ANCHOR_LIMIT), region="main", unmarked=True))
        page = Page(url, 200, "text/html", fetched_at=listing.date, digest=_hashed(listing.digest))
        page.links = list(links.values())
        # Of a page that the archive held twice, the later one counts.
        return self._capture(page, Fidelity.LISTED)._replace(rank=Fidelity.LISTED << 60 | listing.offset, partial=True)

    def _capture(self, page: Page, fidelity: Fidelity, failed: bool = False) -> Capture:
        obey_directives(page)
        status = page.status or 999
        # Neither a server's bad moment nor part of a page should replace what an earlier capture showed.
        failed = failed or (page.status or 0) >= 500 or status in (408, 429) or page.error in (CUT_SHORT, NO_ORIGINAL)
        if len(self._ids) > CACHED_IDS:
            self._ids.clear()
        ids, page_id, mentions = self._ids, row_id(self.crawl_id, page.url), []
        for link in page.links:
            if link.target not in ids:
                ids[link.target] = row_id(self.crawl_id, link.target)
                mentions.append(Mention(ids[link.target], self._site(link.target), link.target, page_id))
        state = orjson.dumps(page_row(page_id, page, [ids[link.target] for link in page.links], failed))
        quality = 0 if page.error else 3 if status < 300 else 2 if page.redirect else 1
        content = page.digest or _hashed(f"{status} {page.size} {page.redirect and page.redirect.target}")
        rank = fidelity << 60 | quality << 58 | content >> 5
        url = Mention(page_id, self._site(page.url), page.url, None)
        return Capture(url, page.fetched_at, rank, page.status, state, mentions)

    def _site(self, url: str) -> int:
        return row_id(self.crawl_id, origin_of(url))


def _page_url(written: str | None) -> str | None:
    url = target_of(written)
    return None if url is None or path_of(url) == "/robots.txt" else url


def _url_of(record: Record, written: str | None = None) -> str | None:
    """Return the URL of the page that the record stands for. `written` takes the place of the record's target."""
    url = _page_url(written or record.fields.get("warc-target-uri", "").removeprefix(SETTLED_URN))
    return with_route(url + route) if url and (route := record.fields.get(ROUTE_FIELD.lower())) else url


def _as_rendered(page: Page, reason: str, fields: Mapping[str, str]) -> Page:
    """Add what a crawl of ours noted when it ran the page's scripts."""
    if target := with_route(fields.get(NAVIGATION_FIELD.lower(), "")):
        page = with_navigation(page, target) or page
    if (size := _size_in(fields)) is not None:
        page.size = size
    if reason in RenderReason:
        page.rendered, page.render_reason = True, reason
    return page


def _size_in(fields: Mapping[str, str]) -> int | None:
    size = fields.get(SIZE_FIELD.lower(), "")
    return int(size) if size.isdecimal() and len(size) < 19 else None


def _keys(digest: str | None, record_id: str | None, url: str | None, date: datetime | None) -> list[int]:
    """Return the names by which a revisit record and its original know each other."""
    names = [read_digest(digest) or digest, (record_id or "").strip("<>"), date and (url, date.isoformat())]
    return [_hashed(repr(name)) for name in names if name]


def _hashed(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="replace")) >> 1
