"""WAT records: another parser's summary of a response. It is turned back into markup, so that our own rules apply."""

import re
from typing import Any, NamedTuple

import orjson

from crawlproj.formats.archives.records import DamagedError, Record
from crawlproj.formats.archives.responses import Response
from crawlproj.items import Page
from crawlproj.parsing.mime import HTML_TYPES

_PATH = re.compile(r"(A|AREA|LINK|FRAME|IFRAME)@/(href|src)$", re.I)
# Older files leave character references as they were written, and newer ones decode them.
_SPECIAL = re.compile(r"""[<"]|&(?!#?\w+;)""")


class Summary(NamedTuple):
    url: str | None
    date: str | None
    digest: str
    response: Response


def is_wat(record: Record) -> bool:
    return record.type == "metadata" and record.block.lstrip()[:1] == b"{" and b'"Envelope"' in record.block


def read_wat(record: Record) -> Summary | None:
    """Return the response that the record describes, or None if it describes something else."""
    try:
        envelope = orjson.loads(record.block.decode(errors="replace"))["Envelope"]
        described = envelope.get("Payload-Metadata", {}).get("HTTP-Response-Metadata")
        fields = envelope.get("WARC-Header-Metadata") or envelope.get("ARC-Header-Metadata") or {}
        if not described or fields.get("WARC-Type", "response") != "response":
            return None
        url = fields.get("WARC-Target-URI") or fields.get("Target-URI") or record.fields.get("warc-target-uri")
        # The record's own date is when the summary was made.
        date = fields.get("WARC-Date") or fields.get("Date") or record.fields.get("warc-date")
        digest = fields.get("WARC-Payload-Digest") or described.get("Entity-Digest") or ""
        response = _response(described)
        response.whole = "WARC-Truncated" not in fields
        return Summary(url, date, digest, response)
    except ValueError, KeyError, TypeError, AttributeError:
        raise DamagedError("it is not a valid WAT record") from None


def summary_of(page: Page, digest: str, whole: bool) -> bytes:
    """Return the block of a WAT record, which has an HTML page's title and links but not its text."""
    metas, links = [{"name": "robots", "content": ", ".join(page.robots)}], []
    for link in page.links:
        if link.tag == "refresh":
            metas.append({"http-equiv": "refresh", "content": f"0; url={link.target}"})
            continue
        path = f"{link.tag.upper()}@/{'src' if link.tag.endswith('frame') else 'href'}"
        relation = " ".join(dict.fromkeys([*(link.rel or "").split(), *["nofollow"] * link.nofollow]))
        links.append(
            {"path": path, "url": link.target, "text" if link.tag == "a" else "title": link.anchor, "rel": relation}
        )
    described = {
        "Response-Message": {"Status": str(page.status)},
        "Headers": {"Content-Type": page.mime},
        "Entity-Length": str(page.size),
        "Entity-Digest": digest,
        "HTML-Metadata": {"Head": {"Title": page.title or "", "Metas": metas}, "Links": links},
    }
    fields = {"WARC-Target-URI": page.url} | ({} if whole else {"WARC-Truncated": "disconnect"})
    return orjson.dumps(
        {"Envelope": {"WARC-Header-Metadata": fields, "Payload-Metadata": {"HTTP-Response-Metadata": described}}}
    )


def _response(described: dict[str, Any]) -> Response:
    response = Response(int(described["Response-Message"]["Status"]))
    if not 100 <= response.status <= 999:
        raise ValueError
    for name, values in described.get("Headers", {}).items():
        listed = values if isinstance(values, list) else [values]
        response.headers.setdefault(name.lower().encode(), []).extend(str(value).encode() for value in listed)
    length = str(described.get("Entity-Length", ""))
    response.size = int(length) if length.isdecimal() and len(length) < 19 else None
    if "HTML-Metadata" in described and response.may_be_read():
        mime = response.mime if response.mime in HTML_TYPES else "text/html"
        response.headers[b"content-type"] = [f"{mime}; charset=utf-8".encode()]
        response.body = _markup(described["HTML-Metadata"]).encode()
    return response


def _markup(summary: dict[str, Any]) -> str:
    head = summary.get("Head", {})
    parts = [f"<!doctype html><title>{_escaped(head.get('Title', ''))}</title>"]
    if base := head.get("Base"):
        parts.append(f'<base href="{_escaped(base)}">')
    parts += [
        f"<meta{_attributes(meta, 'name', 'property', 'http-equiv', 'content')}>" for meta in head.get("Metas", ())
    ]
    for link in (*head.get("Link", ()), *summary.get("Links", ())):
        if (path := _PATH.match(link.get("path", ""))) and (href := link.get("url") or link.get("href")):
            tag, more = path[1].lower(), _attributes(link, "rel", "alt", "title")
            text = _escaped(link.get("text", "")) if tag == "a" else ""
            # The parser ignores a frame outside a frameset.
            element = f'<{tag} {path[2]}="{_escaped(href)}"{more}>{text}</{tag}>'
            parts.append(f"<svg>{element}</svg>" if tag == "frame" else element)
    return "".join(parts)


def _attributes(element: dict[str, Any], *names: str) -> str:
    return "".join(f' {name}="{_escaped(element[name])}"' for name in names if name in element)


def _escaped(text: str) -> str:
    return _SPECIAL.sub(lambda found: f"&#{ord(found[0])};", text)
