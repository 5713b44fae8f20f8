"""Sitemaps: XML, an index, plain text, or an RSS or Atom feed, compressed or not."""

import gzip
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO

from lxml import etree
from w3lib.encoding import html_to_unicode

from crawlproj.parsing.pages import LONGEST_URL
from crawlproj.parsing.urls import Base

SIZE_LIMIT = 50 * 2**20  # the protocol's, once unpacked
ENTRY_LIMIT = 200_000  # four times the protocol's, which real sites overstep
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)", re.S)


@dataclass
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    error: str | None = None


def read_sitemap(url: str, body: bytes) -> Sitemap:
    """Return the URLs that a sitemap lists. What comes before any damage is kept."""
    sitemap, base = Sitemap(), Base(url)
    try:
        if body.startswith(b"\x1f\x8b"):
            body = gzip.GzipFile(fileobj=BytesIO(body)).read(SIZE_LIMIT + 1)
        if len(body) > SIZE_LIMIT:
            return Sitemap(error=f"it is larger than {SIZE_LIMIT >> 20} MiB")
        for number, (href, is_sitemap) in enumerate(_entries(body)):
            if number == ENTRY_LIMIT:
                sitemap.error = f"only its first {ENTRY_LIMIT:,} entries were read"
                break
            if 0 < len(href.strip()) <= LONGEST_URL and (target := base.resolve(href)):
                (sitemap.sitemaps if is_sitemap else sitemap.pages).append(target)
    except (OSError, EOFError, zlib.error, etree.XMLSyntaxError) as error:
        sitemap.error = f"it is damaged ({error})"
    return sitemap


def _entries(body: bytes) -> Iterator[tuple[str, bool]]:
    text = html_to_unicode(None, body)[1].lstrip()
    if not text.startswith("<"):
        yield from ((line[0], False) for line in re.finditer(r"(?im)(?:^|(?<=\r))[ \t]*https?://[^\r\n]+", text))
        return
    xml = _BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", text.encode())
    options = {"recover": True, "resolve_entities": False, "no_network": True, "encoding": "utf-8"}
    for _, element in etree.iterparse(BytesIO(xml), **options):
        parent = element.getparent()
        if parent is None:
            continue
        place = _name(parent.tag), _name(element.tag)
        if place in (("url", "loc"), ("sitemap", "loc"), ("sitemapindex", "sitemap"), ("item", "link")):
            if element.text and element.text.strip():
                yield element.text, place[0].startswith("sitemap")
        elif place in (("entry", "link"), ("url", "link")) and element.get("rel", "alternate") == "alternate":
            yield element.get("href", ""), False
        while element.getprevious() is not None:
            del parent[0]


def _name(tag: object) -> str:
    """Sites get the namespace wrong too often for it to count."""
    return str(tag).rpartition("}")[2].lower()
