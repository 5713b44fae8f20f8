"""What kind of body a response has, by the WHATWG MIME Sniffing standard."""

import re

from xtractmime import extract_mime

HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
MEDIA_TYPES = ("image/", "audio/", "video/", "application/ogg")
SNIFFED_BYTES = 1445
_ESSENCE = re.compile(rb"(?:^|,)\s*([\w.+-]{1,60}/[\w.+-]{1,120})\s*(?=[;,]|$)")
_UNKNOWN = frozenset({"unknown/unknown", "application/unknown"})
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|!--|html|head|meta|link|base)", re.I)


def declared_type(content_type: bytes) -> str | None:
    """Return the type that a Content-Type header gives, in lower case and without parameters."""
    found = _ESSENCE.findall(content_type)
    declared: str | None = found[-1].decode().lower() if found else None
    return None if declared in _UNKNOWN else declared


def _by_content(start: bytes) -> str:
    try:
        return str(extract_mime(start).decode())
    except IndexError:  # xtractmime reads past the end of what it is given
        return "application/octet-stream"


def sniffed_type(declared: str | None, start: bytes) -> str | None:
    """Return the body's type, given its first bytes: as declared, unless that is missing or is plainly not HTML."""
    start = start[:SNIFFED_BYTES]
    if declared is None:
        return None if not start else "text/html" if _MARKUP.match(start) else _by_content(start)
    if declared in HTML_TYPES and (start.startswith(b"%PDF-") or b"\0" in start):
        found = _by_content(start)
        return declared if found.startswith("text/") or found == "application/octet-stream" else found
    return declared
