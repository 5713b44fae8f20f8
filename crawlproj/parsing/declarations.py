"""What a page says of itself: its canonical URL and its language."""

import re
from collections.abc import Sequence

from crawlproj.parsing.html import Document
from crawlproj.parsing.urls import LONGEST_URL, Base, from_header

_CANONICAL_HEADER = re.compile(r"""<([^<>]*)>[^<>]*?;\s*rel\s*=\s*["']?canonical\b""", re.I)
_LANGUAGE = re.compile(r"([a-z]{2,3})(?:-([a-z]{4}))?(?:-([a-z]{2}|[0-9]{3}))?(?:-[a-z0-9]{1,8})*")


def canonical_url(document: Document, link_headers: Sequence[bytes]) -> str | None:
    """Return the URL that the head or a Link header declares, unless they declare several."""
    urls = {
        document.base.resolve(attributes.get("href") or "")
        for node in document.elements["link"]
        if "canonical" in ((attributes := node.attributes).get("rel") or "").lower().split() and attributes.get("href")
    }
    for value in link_headers:
        urls.update(map(Base(document.url).resolve, _CANONICAL_HEADER.findall(from_header(value))))
    usable = [url for url in urls if url and len(url) <= LONGEST_URL]
    return usable[0] if len(usable) == 1 else None


def language_of(document: Document, language_headers: Sequence[bytes]) -> str | None:
    """Return the language that is declared, as a BCP 47 tag of language, script and region."""
    root = document.tree.root.attributes if document.tree.root else {}
    if tag := _language_tag(root.get("lang") or root.get("xml:lang") or ""):
        return tag
    declared = document.meta("http-equiv", "content-language") + document.meta("name", "dc.language", "language")
    declared += [value.decode("latin-1") for value in language_headers] + document.meta("property", "og:locale")
    return next(filter(None, map(_language_tag, declared)), None)


def _language_tag(written: str) -> str | None:
    found = _LANGUAGE.fullmatch(written[:100].strip().lower().replace("_", "-"))
    if not found or found[1] == "und":
        return None
    language, script, region = found.groups("")
    return "-".join(filter(None, (language, script.title(), region.upper())))
