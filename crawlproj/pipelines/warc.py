"""With WARC_STORE, each page goes to a WARC file before it goes into the batch."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from http.client import responses as reasons
from pathlib import Path

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlproj import __version__
from crawlproj.download.attempt import is_cut_short
from crawlproj.engine.run import run_of
from crawlproj.engine.user_agent import robot_name_from, user_agent
from crawlproj.formats.archives.captures import (
    EMBEDDED_FIELD,
    ERROR_FIELD,
    NAVIGATION_FIELD,
    NOT_MODIFIED_FIELD,
    RENDERED_FIELD,
    REPLAY_FIELD,
    ROBOTS_FIELD,
    ROUTE_FIELD,
    SIZE_FIELD,
    TYPE_FIELD,
)
from crawlproj.formats.archives.responses import SETTLED_URN
from crawlproj.formats.archives.wat import summary_of
from crawlproj.formats.archives.writing import (
    FIELDS_TYPE,
    WarcFiles,
    digest_of,
    field_lines,
    new_record_id,
    packed_record,
    warc_date,
)
from crawlproj.items import Download, Page, WarcRecord
from crawlproj.parsing.directives import may_be_archived, read_directives
from crawlproj.parsing.routes import route_of
from crawlproj.pipelines.base import PagePipeline
from crawlproj.runtime.cache import RecentCache

NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
FRAMING = (b"transfer-encoding", b"content-encoding", b"content-length")  # untrue of the body as it is written

type Unpacked = tuple[str, dict[str, object], bytes]  # a record's type, fields and block


class WarcPipeline(PagePipeline):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings, record = crawler.settings, run_of(crawler).record
        if not settings["WARC_STORE"] or record is None:
            raise NotConfigured
        info = {"software": f"crawlproj/{__version__}", "isPartOf": record.crawl.name, "operator": settings["CONTACT"]}
        info |= {"http-header-user-agent": user_agent(settings)}
        info |= {"robots": "classic" if settings.getbool("ROBOTSTXT_OBEY") else "ignore"}
        folder = Path(settings["WARC_STORE"]).expanduser()
        self._files = WarcFiles(folder, record.crawl.name, settings.getint("WARC_MAXSIZE"), info)
        self._writer, self._agent = record.writer, robot_name_from(settings)
        self._embedded = getattr(crawler.spider, "embedded", False)
        self._written: RecentCache[tuple[str, datetime], bool] = RecentCache(10_000)  # scripts and data
        crawler.signals.connect(self._files.close, signals.spider_closed)

    def store(self, page: Page, download: Download) -> None:
        """Write the page, unless it may not be archived or was only checked."""
        if download.target.checked_despite:
            return
        response: Response | None = download.response
        # A page that could not be parsed has not been read for directives.
        directives = [*page.robots, *self._directives(response)]
        stored = download.target.stored if page.status == 304 else None
        if not may_be_archived(directives, page.verdict) or (
            stored and not may_be_archived(stored.robots, stored.verdict)
        ):
            return
        kind, fields, block = self._record(page, download, stored.warc_record if stored else None)
        record_id, digest = new_record_id(), fields.get("WARC-Payload-Digest") or ""
        unpacked = [(kind, fields | {"WARC-Record-ID": record_id}, block)]
        records = b""
        if kind == "response":
            unpacked = _with_rendering(page, download, unpacked[0])
            records = self._new_resources(download)
        if download.target.is_seed:
            unpacked.append(_notes(page, {"seed": "true"}))
        for record_type, fields, block in unpacked:
            records += packed_record(record_type, page.fetched_at, fields | _script_fields(page), block)
        record = WarcRecord(self._files.write(records), kind, record_id, warc_date(page.fetched_at), str(digest))
        page.attach(replace(download, warc_record=record))
        self._writer.sync_before_commit(self._files.sync)

    def _new_resources(self, download: Download) -> bytes:
        """Return the records of the page's scripts and data, less those that an earlier page shared."""
        records = []
        for url, resource in download.rendering.resources.items() if download.rendering else ():
            if self._written.get(key := (url, resource.fetched_at)):
                continue
            self._written[key] = True
            for response in resource.responses:
                if may_be_archived(self._directives(response), None):
                    fields = _response_fields(response.url, response) | {REPLAY_FIELD: "yes"}
                    records.append(packed_record("response", resource.fetched_at, fields, _http_message(response)))
        return b"".join(records)

    def _directives(self, response: Response | None) -> list[str]:
        tags = response.headers.getlist("X-Robots-Tag") if response else []
        return read_directives((tag.decode("latin-1") for tag in tags), self._agent)

    def _record(self, page: Page, download: Download, original: WarcRecord | None) -> Unpacked:
        response: Response | None = download.response
        if response is None:
            notes = {ERROR_FIELD: page.error, "status": page.status, "mime": page.mime, "size": page.size}
            return _notes(page, notes | {"lasting": None if download.failed else "yes"})
        if response.status == 304:
            return _not_modified(page, original)
        if response.body and page.verdict not in (None, "kept") and not page.redirect:
            # The spider does not store such a page's text. With a target, pywb would replay this JSON as the page.
            summary = summary_of(page, digest_of(response.body), whole=not is_cut_short(response))
            return "metadata", {"Content-Type": "application/json"}, summary
        return self._response(page, response)

    def _response(self, page: Page, response: Response) -> Unpacked:
        body, status = response.body, response.status
        fields = _response_fields(page.url, response)
        if body:
            fields[EMBEDDED_FIELD] = "yes" if self._embedded else None
            fields["WARC-Truncated"] = "unspecified" if is_cut_short(response) else None
        elif status != 204 and page.size != 0:  # the body was left unread
            fields |= {"WARC-Truncated": "unspecified", TYPE_FIELD: page.mime, SIZE_FIELD: page.size}
        if is_cut_short(response):
            fields["WARC-Truncated"] = "disconnect"
        return "response", fields, _http_message(response)


def _response_fields(url: str, response: Response) -> dict[str, object]:
    fields: dict[str, object] = {"WARC-Target-URI": url.partition("#")[0]}
    fields["Content-Type"] = "application/http; msgtype=response"
    if response.ip_address and not response.meta.get("proxy"):
        fields["WARC-IP-Address"] = response.ip_address
    return fields | {"WARC-Payload-Digest": digest_of(response.body) if response.body else None}


def _http_message(response: Response) -> bytes:
    lines = [f"HTTP/1.1 {response.status} {reasons.get(response.status, 'Unknown')}".encode()]
    for name, values in response.headers.items():
        lines += [b"%b: %b" % (name, b" ".join(v.splitlines())) for v in values if name.lower() not in FRAMING]
    if response.status != 204:
        lines.append(b"Content-Length: %d" % len(response.body))
    return b"\r\n".join([*lines, b"", response.body])


def _with_rendering(page: Page, download: Download, served: Unpacked) -> list[Unpacked]:
    """Return the response's record, and any that stands for the page in its place."""
    kind, fields, block = served
    for_replay = kind, fields | {REPLAY_FIELD: "yes"}, block
    if download.failed and page.render_problem:  # what an earlier visit saw stands
        return [for_replay, _notes(page, {ERROR_FIELD: page.render_problem, "status": page.status})]
    if (rendering := download.rendering) is None:
        return [served]
    if not rendering.body:
        return [(kind, fields | {NAVIGATION_FIELD: rendering.navigation}, block)]
    headers = download.response.headers.copy()
    headers.update({"Content-Type": "text/html; charset=utf-8", "X-Robots-Tag": page.robots})
    settled = Response(page.url, status=download.response.status, headers=headers, body=rendering.body)
    own = _response_fields(SETTLED_URN + page.url, settled)
    own |= {"WARC-Refers-To": fields["WARC-Record-ID"], SIZE_FIELD: page.size, EMBEDDED_FIELD: fields[EMBEDDED_FIELD]}
    return [for_replay, ("conversion", own, _http_message(settled))]


def _script_fields(page: Page) -> dict[str, object]:
    return {ROUTE_FIELD: route_of(page.url) or None, RENDERED_FIELD: page.render_reason if page.rendered else None}


def _not_modified(page: Page, original: WarcRecord | None) -> Unpacked:
    """A revisit record leaves the 304's headers out, since pywb would replay them in place of the original."""
    robots = ", ".join(page.robots) or None
    if original is None or original.type != "response":
        return _notes(page, {NOT_MODIFIED_FIELD: "yes", ROBOTS_FIELD: robots})
    fields: dict[str, object] = {"WARC-Target-URI": page.url, "WARC-Profile": NOT_MODIFIED, ROBOTS_FIELD: robots}
    fields |= {"WARC-Refers-To": original.id, "WARC-Refers-To-Target-URI": page.url}
    fields |= {"WARC-Refers-To-Date": original.date, "WARC-Payload-Digest": original.payload_digest or None}
    return "revisit", fields, b""


def _notes(page: Page, notes: Mapping[str, object]) -> Unpacked:
    return "metadata", {"WARC-Target-URI": page.url.partition("#")[0], "Content-Type": FIELDS_TYPE}, field_lines(notes)
