"""The one parse: a response's status, headers and body become a page with its links."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from zlib import crc32

from xxhash import xxh3_64_intdigest

from crawlproj.items import FEED, WALL, Link, Page
from crawlproj.parsing.dates import published_at
from crawlproj.parsing.declarations import canonical_url, language_of
from crawlproj.parsing.directives import read_directives
from crawlproj.parsing.fields import Field, extract_fields
from crawlproj.parsing.html import Document, TooDeepError, merge_link, refresh_href
from crawlproj.parsing.limits import ParseError
from crawlproj.parsing.mime import FEED_TYPES, HTML_TYPES, PDF, declared_type, sniffed_type
from crawlproj.parsing.placeholders import placeholder_of
from crawlproj.parsing.sitemaps import read_sitemap
from crawlproj.parsing.urls import LONGEST_URL, Base, from_header

REDIRECTS = frozenset({301, 302, 303, 307, 308})
UTF8_HTML = "text/html; charset=utf-8"

Headers = Mapping[bytes, Sequence[bytes]]  # by name, in lower case


@dataclass(frozen=True)
class PageReader:
    agent: str = "crawlproj"  # the robot's name, in lower case
    link_limit: int = 50_000
    embedded: bool = False  # whether images, sounds and videos count as links
    fields: tuple[Field, ...] = ()
    further_types: frozenset[str] = frozenset()  # that are read besides HTML: FEED_TYPES, PDF

    @property
    def extraction(self) -> int:
        """A hash of what is read from a page on request. A page that was read under another is read again."""
        return crc32(repr([tuple(field) for field in self.fields]).encode()) >> 1

    def read(self, url: str, status: int, headers: Headers, body: bytes) -> tuple[Page, Document | None]:
        """Return the page, and its document if it is HTML or a PDF that was served with success."""
        content_type = content_type_of(headers)
        page = Page(url, status, sniffed_type(declared_type(content_type), body), len(body))
        page.etag, page.last_modified = _validator(headers, b"etag"), _validator(headers, b"last-modified")
        in_headers = [value.decode("latin-1") for value in headers.get(b"x-robots-tag", ())]
        in_tags: list[str] = []
        document = None
        if status in REDIRECTS:
            target = redirect_target(url, headers)
            if target is None or len(target) > LONGEST_URL:
                page.error = "it redirects, but not to an http or https URL"
            elif target == url:
                page.error = "it redirects to itself"
            else:
                page.links = [Link(target, tag="redirect")]
        elif 200 <= status < 300 and page.mime in HTML_TYPES:
            document = Document(url, body, content_type.decode("latin-1"))
            try:
                page.title, page.digest = document.title, document.digest
            except TooDeepError as error:
                page.error, document = str(error), None
            else:
                in_tags = document.meta("name", "robots", self.agent) + document.meta("http-equiv", "x-robots-tag")
                self._add_links(page, document, headers)
                self._add_facts(page, document, headers)
                page.placeholder = placeholder_of(document)
        elif 200 <= status < 300 and page.mime in FEED_TYPES:
            page.role = FEED
            if body and page.mime in self.further_types:
                self._add_entries(page, body)
        elif 200 <= status < 300 and page.mime == PDF and body and PDF in self.further_types:
            document = self._read_pdf(page, headers, body)
        elif status == 401:
            page.placeholder = WALL
        if in_headers or in_tags:
            page.robots = read_directives(in_headers + in_tags, self.agent)
        if in_headers:
            page.meta_robots = read_directives(in_tags, self.agent)
        return page, document

    def _read_pdf(self, page: Page, headers: Headers, body: bytes) -> Document | None:
        from crawlproj.parsing.pdfs import pdf_as_html  # only a crawl that meets a PDF loads PDFium

        try:
            markup, page.error = pdf_as_html(body)
        except ParseError as error:
            page.error = str(error)
            return None
        document = Document(page.url, markup, UTF8_HTML)
        # Two scans have the same text, which is none.
        page.title, page.digest = document.title, xxh3_64_intdigest(body) >> 1
        self._add_links(page, document, headers)
        self._add_facts(page, document, headers)
        return document

    def _add_entries(self, page: Page, body: bytes) -> None:
        feed = read_sitemap(page.url, body)
        page.error = feed.error and feed.error.replace("a sitemap", "a feed")
        self._keep_links(page, {url: Link(url, tag="entry") for url in feed.pages if url != page.url})

    def _add_facts(self, page: Page, document: Document, headers: Headers) -> None:
        page.canonical = canonical_url(document, headers.get(b"link", ()))
        page.language = language_of(document, headers.get(b"content-language", ()))
        page.published = published_at(document)
        if self.fields:
            page.fields = extract_fields(document, self.fields)

    def _add_links(self, page: Page, document: Document, headers: Headers) -> None:
        links = document.links(self.embedded)
        for value in headers.get(b"refresh", ()):
            target = Base(page.url).resolve(refresh_href(from_header(value)) or "")
            if target and target != page.url:
                merge_link(links, Link(target, tag="refresh", region="head"))
        self._keep_links(page, links)

    def _keep_links(self, page: Page, links: dict[str, Link]) -> None:
        page.links = [link for link in islice(links.values(), self.link_limit) if len(link.target) <= LONGEST_URL]
        if len(links) > self.link_limit:
            page.error = f"it has {len(links):,} links, of which LINK_LIMIT keeps the first {self.link_limit:,}"


def content_type_of(headers: Headers) -> bytes:
    return b",".join(headers.get(b"content-type", ()))


def by_name(headers: dict[bytes, list[bytes]]) -> Headers:
    return {name.lower(): values for name, values in dict.items(headers)}


def redirect_target(url: str, headers: Headers) -> str | None:
    locations = headers.get(b"location")
    return Base(url).resolve(from_header(locations[0])) if locations else None


def _validator(headers: Headers, name: bytes) -> str | None:
    """Return a header that will be sent back on a revisit, if it is fit for that."""
    value = headers[name][0].decode("latin-1") if headers.get(name) else ""
    return value if 0 < len(value) <= 200 and value.isascii() and value.isprintable() else None
