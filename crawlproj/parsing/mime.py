"""What kind of body a response has, by the WHATWG MIME Sniffing standard."""

import re
from typing import cast

from lxml import etree
from xtractmime import extract_mime

HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
XML_TYPES = frozenset({"application/xml", "text/xml"})  # a browser shows these as pages if they hold XHTML
RSS, ATOM, PDF = "application/rss+xml", "application/atom+xml", "application/pdf"
FEED_TYPES = frozenset({RSS, ATOM})
VAGUE_TYPES = frozenset({None, "application/octet-stream", "binary/octet-stream", "text/plain"})
MEDIA_TYPES = ("image/", "audio/", "video/", "application/ogg")
SNIFFED_BYTES = 1445
LONGEST_PROLOG = 16_384  # bytes of XML before its root element
_XHTML = "{http://www.w3.org/1999/xhtml}"
_ALIASES = {"application/x-pdf": PDF, "application/x-rss+xml": RSS, "application/x-atom+xml": ATOM}
_FEED_ROOTS = {"rss": RSS, "{http://www.w3.org/2005/Atom}feed": ATOM, "{http://purl.org/atom/ns#}feed": ATOM}
_FEED_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|rss|feed)")
_RDF = "application/rdf+xml"
_ESSENCE = re.compile(rb"(?:^|,)\s*([\w.+-]{1,60}/[\w.+-]{1,120})\s*(?=[;,]|$)")
_UNKNOWN = frozenset({"unknown/unknown", "application/unknown"})
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|!--|html|head|meta|link|base)", re.I)


def declared_type(content_type: bytes) -> str | None:
    """Return the type that a Content-Type header gives, in lower case and without parameters."""
    found = _ESSENCE.findall(content_type)
    declared: str | None = found[-1].decode().lower() if found else None
    return None if declared is None or declared in _UNKNOWN else _ALIASES.get(declared, declared)


def _by_content(start: bytes) -> str:
    try:
        return str(extract_mime(start).decode())
    except IndexError:  # xtractmime reads past the end of what it is given
        return "application/octet-stream"


def _root_element(start: bytes) -> str | None:
    parser = etree.XMLPullParser(["start"], recover=True, resolve_entities=False, no_network=True)
    # Fed by the slice, since a feed's root comes at once and the rest need not be parsed.
    for offset in range(0, min(len(start), LONGEST_PROLOG), 512):
        parser.feed(start[offset : offset + 512])
        for _, element in parser.read_events():
            return str(cast("etree._Element", element).tag)
    return None


def _feed_type(start: bytes) -> str | None:
    root = _root_element(start[:LONGEST_PROLOG].lstrip()) or ""
    is_rss_1 = root.endswith("}RDF") and b"http://purl.org/rss/1.0/" in start[:LONGEST_PROLOG]
    return RSS if is_rss_1 else _FEED_ROOTS.get(root)


def needs_more(declared: str | None, start: bytes) -> bool:
    """Say whether more of the body than `start` must be read before `sniffed_type` can tell its type."""
    if declared in XML_TYPES or declared == _RDF:
        return len(start) < LONGEST_PROLOG and _root_element(start.lstrip()) is None
    if declared and declared in VAGUE_TYPES:
        return len(start) < (512 if _FEED_START.match(start) else 8)
    return (declared is None or declared in HTML_TYPES) and len(start) < 512


def sniffed_type(declared: str | None, start: bytes) -> str | None:
    """Return the body's type, given its first bytes: as declared, unless that is missing or plainly wrong."""
    if declared in XML_TYPES or declared == _RDF:
        is_xhtml = (_root_element(start) or "").startswith(_XHTML)
        return "application/xhtml+xml" if is_xhtml else _feed_type(start) or declared
    if declared not in HTML_TYPES and declared not in VAGUE_TYPES:
        return declared
    start = start[:SNIFFED_BYTES]
    if start.startswith(b"%PDF-"):
        return PDF
    if _FEED_START.match(start) and (feed := _feed_type(start)):
        return feed
    if declared is None:
        return None if not start else "text/html" if _MARKUP.match(start) else _by_content(start)
    if declared in HTML_TYPES and b"\0" in start:
        found = _by_content(start)
        return declared if found.startswith("text/") or found == "application/octet-stream" else found
    return declared
