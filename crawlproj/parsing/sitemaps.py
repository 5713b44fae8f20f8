"""Sitemaps: XML, an index, plain text, or an RSS or Atom feed, compressed or not."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from urllib.parse import urljoin

from lxml import etree
from w3lib.encoding import html_to_unicode

from crawlproj.parsing.urls import LONGEST_URL, Base

SIZE_LIMIT = 50 * 2**20  # the protocol's, once unpacked
ENTRY_LIMIT = 200_000  # four times the protocol's, which real sites overstep
JUNK_LIMIT = 65_536  # bytes that a server's script may print before a gzip stream
CUT_SHORT = "it is cut short, so only its start was read"
_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?:(amp|lt|gt|quot|apos);|(?!#\d+;|#x[\da-fA-F]+;))", re.S)
_NUMBERED = {None: "&#38;", "amp": "&#38;", "lt": "&#60;", "gt": "&#62;", "quot": "&#34;", "apos": "&#39;"}
_ROOT = re.compile(r"<!--.*?(?:-->|\Z)|<((?:\w+:)?(?:urlset|sitemapindex|rss|feed|rdf|url|sitemap))[\s/>]", re.S | re.I)
_WEB_PAGE = re.compile(r"<(?:!doctype html|html|body)\b", re.I)
_URL_LINE = re.compile(r"(?:^|(?<=\r))[ \t\ufeff]*(https?://[^\r\n]+)", re.I | re.M)


@dataclass
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    error: str | None = None


class SitemapError(ValueError):
    """Raised after the entries that could be read."""


def read_sitemap(url: str, body: bytes) -> Sitemap:
    """Return the URLs that a sitemap lists. What can be read is kept, and `error` tells of the rest."""
    body, damage = _unpacked(body)
    if len(body) > SIZE_LIMIT:
        body, damage = body[:SIZE_LIMIT], f"it is larger than {SIZE_LIMIT >> 20} MiB, so only its start was read"
    sitemap, base, invalid, fault = Sitemap(), Base(url), 0, None
    try:
        for number, (href, is_sitemap) in enumerate(_entries(html_to_unicode(None, body)[1], whole=not damage)):
            if number == ENTRY_LIMIT:
                raise SitemapError(f"only its first {ENTRY_LIMIT:,} entries were read")
            if 0 < len(href.strip()) <= LONGEST_URL and (target := base.resolve(href)):
                (sitemap.sitemaps if is_sitemap else sitemap.pages).append(target)
            else:
                invalid += 1
    except SitemapError as error:
        fault = str(error)
    sitemap.error = damage or fault or (f"no http or https URL is in {invalid:,} of its entries" if invalid else None)
    return sitemap


def _unpacked(body: bytes) -> tuple[bytes, str | None]:
    """Return as much as can be unpacked, up to just past the limit, and what stopped it early."""
    start = body.find(b"\x1f\x8b\x08", 0, JUNK_LIMIT)
    if start < 0:
        return body, None
    stream, unpacked, damage = gzip.GzipFile(fileobj=BytesIO(body[start:])), BytesIO(), None
    try:
        while unpacked.tell() <= SIZE_LIMIT and unpacked.write(stream.read1(8192)):
            pass
    except EOFError:
        damage = CUT_SHORT
    except (gzip.BadGzipFile, zlib.error) as error:
        if not str(error).startswith("Not a gzipped file"):  # said of bytes after a whole stream
            damage = f"it is damaged ({error})"
    return unpacked.getvalue(), damage


def _entries(text: str, whole: bool) -> Iterator[tuple[str, bool]]:
    """Yield each href, and whether it is a sitemap's."""
    if root := next((found for found in _ROOT.finditer(text) if found[1]), None):
        yield from _xml_entries(text[root.start() :], root[1])
    elif _WEB_PAGE.search(text):
        raise SitemapError("it is a web page, not a sitemap")
    elif not _URL_LINE.search(text):
        raise SitemapError("it is not a sitemap" if text.strip() else "it is empty")
    else:
        # Half a line would be another URL.
        yield from ((line[1], False) for line in _URL_LINE.finditer(text) if whole or line.end() < len(text))


def _xml_entries(text: str, root: str) -> Iterator[tuple[str, bool]]:
    """Read from the root element to its end. Scripts print warnings before it, and caches their notes after it."""
    closing = text.rfind(f"</{root}")
    closed = closing >= 0 or text.partition(">")[0].endswith("/")
    last_tag = max(closing if closed else text.rfind("</"), 0)  # what follows may be half a URL
    text = text[: text.find(">", last_tag) + 1 or last_tag]
    # Sites leave & bare. And after any fault libxml2 drops named references, which would change the URLs.
    xml = _AMPERSAND.sub(lambda found: found[1] or _NUMBERED[found[2]], text).encode()
    options = {"recover": True, "resolve_entities": False, "no_network": True, "encoding": "utf-8"}
    # One more element round it all lets several sitemaps follow one another.
    elements = etree.iterparse(BytesIO(b"<file>%b</file>" % xml), **options)
    permalink: str | None = ""  # of the item so far; None once it has a link
    for _, element in elements:
        parent = element.getparent()
        if parent is None:
            continue
        place = _name(parent.tag), _name(element.tag)
        if place in (("url", "loc"), ("sitemap", "loc"), ("sitemapindex", "sitemap"), ("item", "link")):
            if element.text and element.text.strip():
                yield element.text, place[0].startswith("sitemap")
                permalink = None
        elif place == ("item", "guid") and permalink is not None and element.get("isPermaLink", "true") == "true":
            permalink = (element.text or "").strip()
        elif place[1] == "item":
            if permalink and permalink.startswith("http"):
                yield permalink, False
            permalink = ""
        elif place in (("entry", "link"), ("url", "link")) and element.get("rel", "alternate") == "alternate":
            yield _under_xml_base(element, element.get("href", "")), False
        while element.getprevious() is not None:
            del parent[0]
    if not closed:
        raise SitemapError(CUT_SHORT)
    if faults := elements.error_log.filter_from_fatals():
        raise SitemapError(f"its XML is faulty ({faults[0].message.strip()[:100]}), so entries may be missing")


def _under_xml_base(element: etree._Element, href: str) -> str:
    for each in (element, *element.iterancestors()):
        if href and (base := each.get("{http://www.w3.org/XML/1998/namespace}base")):
            with suppress(ValueError):
                href = urljoin(base, href)
    return href


def _name(tag: object) -> str:
    """Sites get the namespace wrong too often for it to count."""
    return str(tag).rpartition("}")[2].lower()
