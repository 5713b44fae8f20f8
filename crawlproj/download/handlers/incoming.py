"""A response as it comes in: decompress its body, and keep as much as is wanted, within the limits."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

from pydispatch.dispatcher import getAllReceivers
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers
from scrapy.settings import BaseSettings

from crawlproj.download.errors import CUT_SHORT, CutShortError, FetchError
from crawlproj.download.files import Draft
from crawlproj.download.handlers.deadline import Deadline
from crawlproj.download.meta import BODY_POLICY, TRANSFER, BodyPolicy, Transfer
from crawlproj.parsing.http_bodies import LAYERS, DecompressionError, Decompressor
from crawlproj.parsing.http_heads import Fields, list_items, read_fields, read_status_line, stated_length
from crawlproj.parsing.mime import HTML_TYPES, VAGUE_TYPES, declared_type, needs_more, sniffed_type

logger = logging.getLogger(__name__)

LONGEST_HEAD = 256 * 1024  # as in Chromium
DRAINED_BYTES = 16_384  # reading so little costs the server less than a new connection
NEEDLESS_BODY_SECONDS = 2.0  # the wait for a redirect's body, or for one that is only drained
NOT_DECOMPRESSED = "the body could not be unpacked"
_READ_ALL = BodyPolicy()


class EnoughError(Exception):
    """No more of the body is wanted."""


def invalid_response(why: str) -> FetchError:
    return FetchError(f"the response is not valid HTTP ({why})")


@dataclass(frozen=True, slots=True)
class BodySettings:
    size_limit: int
    warning_size: int
    fail_on_dataloss: bool
    decompress: bool
    most_codings: int

    @classmethod
    def of(cls, settings: BaseSettings) -> Self:
        return cls(
            settings.getint("DOWNLOAD_MAXSIZE"),
            settings.getint("DOWNLOAD_WARNSIZE"),
            settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS"),
            settings.getbool("COMPRESSION_ENABLED"),
            settings.getint("COMPRESSION_MAX_ENCODINGS"),
        )


class Incoming:
    """Call `begin` with the head, `feed` with each part of the body, then `finish`, and in any case `close`."""

    def __init__(self, request: Request, crawler: Crawler, settings: BodySettings, deadline: Deadline) -> None:
        self._request, self._crawler, self._settings, self._deadline = request, crawler, settings, deadline
        self._policy: BodyPolicy = request.meta.get(BODY_POLICY) or _READ_ALL
        self.status, self.protocol = 0, ""
        self.headers = Headers()
        self._by_name: dict[bytes, list[bytes]] = {}  # in lower case, which is quicker to look up
        self.mime: str | None = None
        self.stated_size: int | None = None
        self.chunked = self.bodiless = self.dataloss = False
        self.stop: StopDownload | None = None
        self.pieces: list[bytes] = []
        self._fields: Fields = []
        self._decompressor: Decompressor | None = None
        self._write: Callable[[bytes], object] | None = None  # None until the type is known
        self._draft: Draft | None = None
        self._file: BinaryIO | None = None
        self._limit: int = request.meta.get("download_maxsize", settings.size_limit)
        self._start, self._arrived, self._received = b"", 0, 0
        self._unread = self._announce_bytes = False

    def begin(self, head: bytes) -> None:
        if len(head) > LONGEST_HEAD or b"\0" in head:
            raise invalid_response("its headers are too long" if len(head) > LONGEST_HEAD else "a header holds a NUL")
        protocol, status = read_status_line(head)
        self._fields = read_fields(head)
        by_name, as_spelt = self._by_name, {}
        for name, value in self._fields:
            if (lower := name.lower()) in by_name:
                by_name[lower].append(value)
            else:
                by_name[lower] = as_spelt[name] = [value]
        self.chunked = b"transfer-encoding" in by_name and b"chunked" in list_items(by_name[b"transfer-encoding"])
        self._refuse_contradictions(status)
        self.status, self.protocol, meta = status, protocol, self._request.meta
        meta["download_latency"] = self._deadline.elapsed()
        self.bodiless = status in (204, 304) or self._request.method == "HEAD"
        self.stated_size = None if self.chunked else stated_length(by_name.get(b"content-length", []))
        self.mime = declared_type(b",".join(by_name.get(b"content-type", ())))
        dict.update(self.headers, as_spelt)  # its own `update` takes a sixth of a request's time to do the above
        self._announce_bytes = self._is_heard(signals.bytes_received)
        if self._is_heard(signals.headers_received):
            self._signal(signals.headers_received, headers=self.headers.copy(), body_length=self.stated_size)
        if b"content-encoding" in by_name:
            self._prepare_decompression(list_items(by_name[b"content-encoding"]))
        if 300 <= status < 400 and b"location" in by_name:
            self._deadline.shorten(NEEDLESS_BODY_SECONDS)
        # Plain text or bytes are worth a look only if a feed or a PDF would be read.
        if not needs_more(self.mime, b"") or (
            self.mime and self.mime in VAGUE_TYPES and not self._policy.further_types
        ):
            self._choose_destination()

    def feed(self, data: bytes) -> None:
        self._arrived += len(data)
        self._deadline.note_progress()
        if self._unread:
            return
        if self._decompressor is None:
            self._take(data)
        else:
            self._decompress(self._decompressor, data)
        if self._announce_bytes:
            self._signal(signals.bytes_received, data=data)

    async def finish(self, error: FetchError | None, ended: bool) -> None:
        """Settle what came of the body, given any fault, and whether it was read to its end. Raises what counts."""
        if self._decompressor and self._decompressor.finished and not (error and error.permanent):
            error = None  # the stream's own end outweighs a wrong length
        elif self._decompressor and ended and self._arrived and not error:
            error = CutShortError(CUT_SHORT)
        try:
            if self._write is None and not (error and error.permanent):
                self._sniff()
        except EnoughError:
            pass
        except FetchError as late:
            error = late
        error = None if self._unread or self.stop else error
        self.dataloss = error is not None
        error = error if self.status < 300 else None  # a redirect or a refusal means the same without its body
        counted = not (self._unread or self.dataloss or self.stop or self._request.method == "HEAD")
        strict = self._request.meta.get("download_fail_on_dataloss", self._settings.fail_on_dataloss)
        file = await asyncio.to_thread(self._draft.finish) if self._draft and not (error or self.stop) else None
        size = self._received if counted else self.stated_size
        self._request.meta[TRANSFER] = Transfer(
            self.status, self.mime, size, self._received, file, str(error) if error else None
        )
        if error and (strict or error.permanent or self._draft or not self._received):
            raise error
        self._warn_if_large()

    def close(self) -> None:
        if file := self._draft or self._file:
            file.close()

    def _refuse_contradictions(self, status: int) -> None:
        """Browsers refuse these, since they are the marks of a response that an attacker has split."""
        if status < 200:
            raise invalid_response(f"its status is {status}")
        for name in (b"location", b"content-disposition", b"content-length"):
            values = self._by_name.get(name)
            if values and name == b"content-length":
                values = None if self.chunked else b",".join(values).replace(b" ", b"").split(b",")
            if values and len(values) > 1 and len(set(values)) > 1:
                raise invalid_response(f"it gives more than one {name.decode().title()}")

    def _prepare_decompression(self, codings: list[bytes]) -> None:
        if self._request.meta.get("body_file") or not (self._settings.decompress or self._policy is not _READ_ALL):
            return  # Scrapy leaves these as they were sent
        del self.headers[b"Content-Encoding"]
        known = [coding for coding in reversed(codings) if coding in LAYERS]  # servers also name character sets here
        if known and not self.bodiless:
            if len(known) > (most := self._settings.most_codings):
                raise FetchError(f"it is compressed more than COMPRESSION_MAX_ENCODINGS={most} times", permanent=True)
            self._decompressor = Decompressor([LAYERS[coding]() for coding in known], self._limit)

    def _decompress(self, decompressor: Decompressor, data: bytes) -> None:
        try:
            for piece in decompressor.feed(data):
                self._take(piece)
                if self._unread:
                    return
        except DecompressionError:
            raise CutShortError(NOT_DECOMPRESSED) from None
        if 0 < self._limit < self._arrived - DRAINED_BYTES:  # a stream can go on for ever and hold nothing
            raise EnoughError if decompressor.finished else self._too_large()
        if decompressor.finished and self._arrived < self._received == self.stated_size:
            raise EnoughError  # the length was taken before compression, so no more will come

    def _take(self, piece: bytes) -> None:
        if self._write is None:
            self._start += piece
            if not needs_more(self.mime, self._start):
                self._sniff()
            return
        self._write(piece)
        self._received += len(piece)
        if 0 < self._limit < self._received:
            raise EnoughError if self._policy.truncate else self._too_large()

    def _sniff(self) -> None:
        self.mime = sniffed_type(self.mime, self._start)
        self._choose_destination()
        if not self._unread:
            self._take(self._start)

    def _choose_destination(self) -> None:
        policy, self._write = self._policy, self.pieces.append
        if policy.collect and self.status == 200 and (draft := policy.collect(self.mime, self._fields)):
            self._draft, self._write, self._limit, self.mime = draft, draft.write, draft.size_limit, draft.mime
        elif path := self._request.meta.get("body_file"):
            self._file = Path(path).open("wb")  # noqa: SIM115
            self._write = self._file.write
        elif policy.only_html and self.mime not in HTML_TYPES and self.mime not in policy.further_types:
            self._unread = True
            if not self.bodiless:
                if self.stated_size is None or self.stated_size > DRAINED_BYTES:
                    raise EnoughError
                self._deadline.shorten(NEEDLESS_BODY_SECONDS)
            return
        if 0 < self._limit < (self.stated_size or 0) and not (policy.truncate or self.bodiless):
            raise self._too_large()

    def _too_large(self) -> FetchError:
        return FetchError(f"it is larger than the limit of {self._limit:,} bytes", permanent=True)

    def _warn_if_large(self) -> None:
        meta = self._request.meta
        size = meta.get("download_warnsize", 0 if "download_maxsize" in meta else self._settings.warning_size)
        if 0 < size < self._received and not self._draft:
            logger.warning("%s is larger than the warning size of %s bytes.", self._request.url, f"{size:,}")

    def _is_heard(self, signal: object) -> bool:
        return any(getAllReceivers(self._crawler, signal))

    def _signal(self, signal: object, **details: Any) -> None:
        crawler = self._crawler
        for _, result in crawler.signals.send_catch_log(
            signal, request=self._request, spider=crawler.spider, **details
        ):
            if isinstance(stop := getattr(result, "value", None), StopDownload):
                self.stop = stop
                raise EnoughError
