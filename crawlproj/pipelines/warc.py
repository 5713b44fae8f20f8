"""With WARC_STORE, each page goes to a WARC file before it goes into the batch.

It is no item pipeline, since it also serves spiders that yield no pages, and must see what every pipeline decided.
"""

import asyncio
from collections.abc import Awaitable
from http.client import responses as reasons
from pathlib import Path

from scrapy import Spider, signals
from scrapy.http import Response

from crawlproj import __version__
from crawlproj.download.fetch import Fetch
from crawlproj.download.handlers.http import user_agent
from crawlproj.formats.archives.captures import EMBEDDED_FIELD, ERROR_FIELD
from crawlproj.formats.archives.wat import summary_of
from crawlproj.formats.archives.writing import FIELDS_TYPE, WarcFiles, digest_of, field_lines, packed_record
from crawlproj.frontier.frontier import Frontier
from crawlproj.items import Page, Target
from crawlproj.parsing.directives import read_directives
from crawlproj.parsing.robots import robot_name

NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"


class WarcRecorder:
    def __init__(self, spider: Spider, frontier: Frontier, embedded: bool) -> None:
        settings, name = spider.settings, frontier.crawl.name
        info = {"software": f"crawlproj/{__version__}", "isPartOf": name, "operator": settings["CONTACT"]}
        info |= {"http-header-user-agent": user_agent(settings)}
        info |= {"robots": "classic" if settings.getbool("ROBOTSTXT_OBEY") else "ignore"}
        folder = Path(settings["WARC_STORE"]).expanduser()
        self._files = WarcFiles(folder, name, settings.getint("WARC_MAXSIZE"), info)
        self._frontier, self._embedded, self._agent = frontier, embedded, robot_name(settings["USER_AGENT"])
        self._sync_due = False
        spider.crawler.signals.connect(self._files.close, signals.spider_closed)

    def add(self, target: Target, fetch: Fetch, page: Page) -> None:
        """Write a page that the pipelines have kept, unless it may not be archived."""
        response = fetch.response
        # The page of a failed fetch has not been read for directives.
        tags = response.headers.getlist("X-Robots-Tag") if response else []
        directives = [*page.robots, *read_directives((tag.decode("latin-1") for tag in tags), self._agent)]
        if "noarchive" in directives or page.verdict == "offensive":
            return
        if fetch.error or response is None:
            lasting = "yes" if not fetch.failed else None
            notes = {ERROR_FIELD: page.error, "status": page.status, "mime": page.mime, "size": page.size}
            records = _metadata(page, notes | {"lasting": lasting})
        elif response.body and page.verdict not in (None, "kept") and not page.redirect:
            # The spider does not store such a page's text.
            fields = {"WARC-Target-URI": page.url, "Content-Type": "application/json"}
            records = packed_record("metadata", page.fetched_at, fields, summary_of(page, digest_of(response.body)))
        else:
            records = self._response(page, fetch, response)
        self._files.write(records + (_metadata(page, {"seed": "true"}) if target.is_seed else b""))
        if not self._sync_due:
            self._sync_due = True
            # The ledger works in the order of its calls, so this precedes the commit of the page, even at the end.
            self._frontier.spawn(_see_through(asyncio.shield(self._frontier.ledger.call(self._flush))))

    def _flush(self, *_: object) -> None:
        self._sync_due = False
        self._files.sync()

    def _response(self, page: Page, fetch: Fetch, response: Response) -> bytes:
        body, status = response.body, response.status
        unread = not body and status not in (204, 304) and fetch.size != 0
        # The client has undone chunking and compression.
        stale = {b"transfer-encoding", b"content-encoding"} | (set() if unread else {b"content-length"})
        lines = [f"HTTP/1.1 {status} {reasons.get(status, 'Unknown')}".encode()]
        for name, values in response.headers.items():
            lines += [b"%b: %b" % (name, b" ".join(v.splitlines())) for v in values if name.lower() not in stale]
        if not unread and status not in (204, 304):
            lines.append(b"Content-Length: %d" % len(body))
        fields: dict[str, object] = {"WARC-Target-URI": page.url, "Content-Type": "application/http; msgtype=response"}
        if fetch.route and not fetch.route.proxy:
            fields["WARC-IP-Address"] = fetch.route.server
        if status == 304:
            fields["WARC-Profile"] = NOT_MODIFIED
        elif unread:
            fields |= {"WARC-Truncated": "unspecified", "WARC-Identified-Payload-Type": page.mime}
        else:
            fields |= {"WARC-Payload-Digest": digest_of(body), EMBEDDED_FIELD: "yes" if self._embedded else None}
        block = b"\r\n".join([*lines, b"", body])
        return packed_record("revisit" if status == 304 else "response", page.fetched_at, fields, block)


async def _see_through(work: Awaitable[None]) -> None:
    await work


def _metadata(page: Page, notes: dict[str, object]) -> bytes:
    fields = {"WARC-Target-URI": page.url, "Content-Type": FIELDS_TYPE}
    return packed_record("metadata", page.fetched_at, fields, field_lines(notes))
