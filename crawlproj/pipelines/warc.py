"""With WARC_STORE, each page goes to a WARC file before it goes into the batch."""

from http.client import responses as reasons
from pathlib import Path

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlproj import __version__
from crawlproj.engine.run import run_of
from crawlproj.engine.user_agent import robot_name_from, user_agent
from crawlproj.formats.archives.captures import EMBEDDED_FIELD, ERROR_FIELD
from crawlproj.formats.archives.wat import summary_of
from crawlproj.formats.archives.writing import FIELDS_TYPE, WarcFiles, digest_of, field_lines, packed_record
from crawlproj.items import Download, Page
from crawlproj.parsing.directives import read_directives
from crawlproj.pipelines.base import PagePipeline

NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"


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
        crawler.signals.connect(self._files.close, signals.spider_closed)

    def store(self, page: Page, download: Download) -> None:
        """Write the page, unless it may not be archived."""
        response: Response | None = download.response
        # A page that could not be parsed has not been read for directives.
        tags = response.headers.getlist("X-Robots-Tag") if response else []
        directives = [*page.robots, *read_directives((tag.decode("latin-1") for tag in tags), self._agent)]
        if "noarchive" in directives or page.verdict == "offensive":
            return
        if response is None:
            notes = {ERROR_FIELD: page.error, "status": page.status, "mime": page.mime, "size": page.size}
            records = _metadata(page, notes | {"lasting": None if download.failed else "yes"})
        elif response.body and page.verdict not in (None, "kept") and not page.redirect:
            # The spider does not store such a page's text.
            fields = {"WARC-Target-URI": page.url, "Content-Type": "application/json"}
            records = packed_record("metadata", page.fetched_at, fields, summary_of(page, digest_of(response.body)))
        else:
            records = self._response(page, response)
        self._files.write(records + (_metadata(page, {"seed": "true"}) if download.target.is_seed else b""))
        self._writer.sync_before_commit(self._files.sync)

    def _response(self, page: Page, response: Response) -> bytes:
        body, status = response.body, response.status
        unread = not body and status not in (204, 304) and page.size != 0
        # The client has undone chunking and compression.
        stale = {b"transfer-encoding", b"content-encoding"} | (set() if unread else {b"content-length"})
        lines = [f"HTTP/1.1 {status} {reasons.get(status, 'Unknown')}".encode()]
        for name, values in response.headers.items():
            lines += [b"%b: %b" % (name, b" ".join(v.splitlines())) for v in values if name.lower() not in stale]
        if not unread and status not in (204, 304):
            lines.append(b"Content-Length: %d" % len(body))
        fields: dict[str, object] = {"WARC-Target-URI": page.url, "Content-Type": "application/http; msgtype=response"}
        if response.ip_address and not response.meta.get("proxy"):
            fields["WARC-IP-Address"] = response.ip_address
        if status == 304:
            fields["WARC-Profile"] = NOT_MODIFIED
        elif unread:
            fields |= {"WARC-Truncated": "unspecified", "WARC-Identified-Payload-Type": page.mime}
        else:
            fields |= {"WARC-Payload-Digest": digest_of(body), EMBEDDED_FIELD: "yes" if self._embedded else None}
        block = b"\r\n".join([*lines, b"", body])
        return packed_record("revisit" if status == 304 else "response", page.fetched_at, fields, block)


def _metadata(page: Page, notes: dict[str, object]) -> bytes:
    fields = {"WARC-Target-URI": page.url, "Content-Type": FIELDS_TYPE}
    return packed_record("metadata", page.fetched_at, fields, field_lines(notes))
