"""The HTTP response that a record holds, as the crawler's own client would have handed it on."""

import base64
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from crawlproj.formats.archives.bodies import dechunked, decompressed
from crawlproj.formats.archives.records import DamagedError, Record
from crawlproj.items import WALL, Page
from crawlproj.parsing.bot_checks import bot_check
from crawlproj.parsing.html import Document
from crawlproj.parsing.http_heads import HEADER_END, list_items, read_fields, stated_length
from crawlproj.parsing.mime import HTML_TYPES, XML_TYPES, declared_type, sniffed_type
from crawlproj.parsing.pages import PageReader, content_type_of
from crawlproj.parsing.urls import LONGEST_URL, from_header, normalise

CUT_SHORT = "the archive holds only the start of it"
SETTLED_URN = "urn:rendered:"  # before the URL of a rendered page, so that pywb does not replay it as the page
_BASE32 = re.compile("[A-Za-z2-7]{1,200}")
_AS_DIGITS = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "0123456789abcdefghijklmnopqrstuv")
_DIGEST_SIZES = {"md5": 16, "sha1": 20, "sha256": 32, "sha512": 64}
_STATUS = re.compile(rb"\s*(?:HTTP/[\d.]*|HTTP|ICY) +([1-9]\d\d)(?!\d)", re.I)


@dataclass
class Response:
    status: int
    headers: dict[bytes, list[bytes]] = field(default_factory=dict)
    body: bytes = b""
    size: int | None = None
    whole: bool = True
    error: str | None = None  # why there is no body

    @property
    def mime(self) -> str | None:
        return declared_type(content_type_of(self.headers))

    def may_be_read(self, further_types: frozenset[str] = frozenset()) -> bool:
        return self.mime is None or self.mime in HTML_TYPES or self.mime in XML_TYPES or self.mime in further_types

    @property
    def stated_size(self) -> int | None:
        return stated_length(self.headers.get(b"content-length", []))

    def codings(self, name: bytes) -> list[bytes]:
        return list_items(self.headers.get(name, []))

    def read(self, reader: PageReader, url: str) -> tuple[Page, Document | None]:
        page, document = reader.read(url, self.status, self.headers, self.body)
        is_read = page.mime in HTML_TYPES or (page.mime in reader.further_types and bool(self.body))
        cut = not self.whole and is_read and 200 <= self.status < 300
        page.size, page.error = self.size, self.error or page.error or (CUT_SHORT if cut else None)
        if bot_check(self.status, self.headers, self.body):
            page.placeholder = WALL
        return page, document


def target_of(written: str | None) -> str | None:
    """Return a record's URL in our spelling, or None if it has another scheme, such as dns."""
    if not written:
        raise DamagedError("it names no URL")
    written = written[1:-1] if written[0] + written[-1] == "<>" else written  # as wget writes it
    if not re.match(r"https?:", written, re.I):
        return None
    url = normalise(from_header(written.encode(errors="surrogateescape")))
    if url is None or len(url) > LONGEST_URL:
        raise DamagedError(f"its URL, {written[:80]!a}, is not valid")
    return url


def date_of(written: str | None) -> datetime:
    text = written or ""
    if text.isdigit() and len(text) >= 12:  # an ARC's
        text = f"{text[:8]}T{text[8:14]}"
    try:
        date = datetime.fromisoformat(text + "-01-01"[len(text) - 4 :] if len(text) in (4, 7) else text.upper())
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        raise DamagedError(f"its date, {text[:40]!a}, is not valid") from None


def split_response(block: bytes) -> Response | None:
    """Return the response with its body as it was stored, or None if the block has no status line."""
    while status := _STATUS.match(block):
        end = HEADER_END.search(block, status.end())
        head, block = (block[: end.start()], block[end.end() :]) if end else (block, b"")
        if int(status[1]) < 200 and _STATUS.match(block):  # such as 100 Continue
            continue
        response = Response(int(status[1]), body=block)
        for name, value in read_fields(head[status.end() :]):
            response.headers.setdefault(name.lower(), []).append(value)
        return response
    return None


def read_response(record: Record, limit: int, only_html: bool, further_types: frozenset[str] = frozenset()) -> Response:
    """Return what a response or resource record holds.

    With `only_html`, a body that is neither HTML nor of the further types is measured but not unpacked.
    """
    response = _stored(record)
    stored, unread = response.body, record.length - len(record.block)
    transfer, content = response.codings(b"transfer-encoding"), response.codings(b"content-encoding")
    if b"chunked" in transfer:
        response.body, response.whole = dechunked(stored)
    payloads = [stored, response.body]
    wanted = not only_html or response.may_be_read(further_types)
    for coding in reversed(content + transfer) if wanted and not unread else ():
        response.body, whole = decompressed(response.body, coding, limit)
        response.whole &= whole
    # A length that was stated for a packed body says nothing of one that the writer has unpacked.
    short = not (transfer or content) and len(stored) + unread < (response.stated_size or 0)
    response.whole &= not short and "warc-truncated" not in record.fields
    if not unread and (wanted or "warc-block-digest" in record.fields):
        check_digests(record, [*payloads, response.body])
    response.size = len(response.body) + unread
    if not response.whole and (response.stated_size or not response.size):
        response.size = response.stated_size
    if only_html and response.mime in XML_TYPES:
        wanted = sniffed_type(response.mime, response.body) in HTML_TYPES | further_types
    if wanted and len(response.body) + unread > limit:
        response.body, response.error = b"", f"it is larger than the limit of {limit:,} bytes"
    return response


def _stored(record: Record) -> Response:
    content_type = record.fields.get("content-type", "")
    if record.type != "resource" and (response := split_response(record.block)):
        return response
    if content_type.lower().startswith("application/http"):
        if not record.block.lstrip().startswith(b"<"):
            raise DamagedError("it holds no HTTP response")
        content_type = ""
    # HTTP/0.9 had no headers, and a resource record has none.
    return Response(200, {b"content-type": [content_type.encode(errors="replace")]}, record.block)


def read_digest(written: str | None) -> tuple[str, bytes] | None:
    """Return a digest's algorithm and value, which writers spell in base 16, 32 or 64, or None if it is unknown."""
    label, _, text = (written or "").partition(":")
    size = _DIGEST_SIZES.get(algorithm := label.lower().replace("-", ""))
    return next(((algorithm, value) for value in _decodings(text.rstrip("=")) if len(value) == size), None)


def _decodings(text: str) -> Iterator[bytes]:
    with suppress(ValueError):
        yield bytes.fromhex(text)
    if _BASE32.fullmatch(text):  # base64.b32decode takes as long as the hash itself
        size, spare = divmod(5 * len(text), 8)
        yield (int(text.upper().translate(_AS_DIGITS), 32) >> spare).to_bytes(size)
    with suppress(ValueError):
        yield base64.urlsafe_b64decode(text + "==")


def check_digests(record: Record, payloads: list[bytes]) -> None:
    """Writers disagree on which form of the body is the payload, and wget has counted a byte too many in a block."""
    if digest := read_digest(record.fields.get("warc-block-digest")):
        forms = [record.block, record.block.removesuffix(b"\r")]
    elif "warc-truncated" not in record.fields and (digest := read_digest(record.fields.get("warc-payload-digest"))):
        forms = payloads
    else:
        return
    if not any(hashlib.new(digest[0], form, usedforsecurity=False).digest() == digest[1] for form in forms):
        raise DamagedError("its content does not match its digest")
