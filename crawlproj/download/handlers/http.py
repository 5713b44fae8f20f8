"""HTTP, on aiohttp: connect to the address that was checked, and read no more of a body than is wanted."""

import asyncio
import os
import ssl
import time
from collections.abc import Callable
from contextlib import closing
from contextvars import ContextVar
from dataclasses import replace
from functools import cached_property, lru_cache
from ipaddress import ip_address
from typing import Any, ClassVar

import aiohttp
import certifi
from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Headers, HtmlResponse, Response
from scrapy.responsetypes import responsetypes
from yarl import URL

from crawlproj.download.errors import ConnectError, FetchError, PermitExpiredError
from crawlproj.download.meta import BODY_POLICY, PERMIT, TRANSFER, BodyPolicy, Permit, Transfer
from crawlproj.errors import one_line
from crawlproj.parsing.mime import HTML_TYPES, declared_type, sniffed_type
from crawlproj.parsing.urls import host_of

DRAINED_BYTES = 16_384  # reading so little costs the server less than a new connection
STALL_SECONDS = 60.0


class Connector(aiohttp.TCPConnector):
    """Checks the turn at the last moment before a request is written, since connecting can take long."""

    permit: ClassVar[ContextVar[Permit | None]] = ContextVar("permit", default=None)

    async def connect(self, *args: Any, **kwargs: Any) -> aiohttp.connector.Connection:
        connection = await super().connect(*args, **kwargs)
        if (permit := self.permit.get()) and not permit.is_valid():
            connection.close()
            raise PermitExpiredError("the worker's lease ran out")
        return connection


class HttpDownloadHandler(BaseDownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._size_limit = settings.getint("DOWNLOAD_MAXSIZE")
        self._verify = settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
        # With a generous DOWNLOAD_TIMEOUT, as for large files, a server that has gone quiet is still given up on.
        self._stall = STALL_SECONDS if self._timeout > 2 * STALL_SECONDS else None

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        session = aiohttp.ClientSession(
            connector=Connector(limit=0, keepalive_timeout=30, resolver=aiohttp.ThreadedResolver()),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=15, sock_read=self._stall),
            max_line_size=65_536,
            max_field_size=65_536,
            max_headers=500,
        )
        session._retry_connection = False  # a repeat would bypass the gate
        return session

    @cached_property
    def _tls(self) -> ssl.SSLContext | bool:
        if not self._verify:
            return False
        context = ssl.create_default_context()
        context.load_verify_locations(certifi.where())  # some Pythons come with no certificates of the system's
        return context

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()

    async def download_request(self, request: Request) -> Response:
        timeout, permit = request.meta.get("download_timeout", self._timeout), request.meta[PERMIT]
        Connector.permit.set(permit)
        began = time.monotonic()
        try:
            async with asyncio.timeout(timeout or None), self._open(request, permit) as answer:
                request.meta["download_latency"] = time.monotonic() - began
                body = await self._read(answer, request)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _described(error, timeout) from None
        # The body is no longer encoded as it was sent.
        headers = Headers(pair for pair in answer.raw_headers if pair[0].lower() != b"content-encoding")
        kind: type[Response] = HtmlResponse if request.meta[TRANSFER].mime in HTML_TYPES else Response
        if kind is Response and body:
            kind = responsetypes.from_args(headers=headers, url=permit.url, body=body)
        address = None if request.meta.get("proxy") else ip_address(permit.address)
        protocol = "HTTP/{}.{}".format(*answer.version or (1, 1))
        return kind(request.url, answer.status, headers, body, request=request, ip_address=address, protocol=protocol)

    def _open(self, request: Request, permit: Permit) -> aiohttp.client._RequestContextManager:
        scheme, _, authority, path = permit.url.split("/", 3)
        headers = [(name.decode(), value.decode()) for name, values in request.headers.items() for value in values]
        if b"Host" not in request.headers:
            headers.append(("Host", authority))
        secure, proxy = scheme == "https:", request.meta.get("proxy")
        for_proxy = [pair for pair in headers if pair[0] == "Proxy-Authorization"]
        return self._session.request(
            request.method,
            # Given as a path, the query reaches the server as written, even an empty one.
            URL.build(
                scheme=scheme[:-1],
                authority=authority if proxy else _at_address(authority, permit.address),
                path=f"/{path}",
                encoded=True,
            ),
            headers=headers if proxy and not secure else [pair for pair in headers if pair not in for_proxy],
            data=request.body or None,
            allow_redirects=False,
            ssl=self._tls if secure else True,
            server_hostname=host_of(permit.url) if secure else None,
            proxy=proxy and (proxy if "://" in proxy else f"http://{proxy}"),
            proxy_headers=for_proxy if proxy else None,
        )

    async def _read(self, answer: aiohttp.ClientResponse, request: Request) -> bytes:
        meta, start = request.meta, b""
        policy: BodyPolicy = meta.get(BODY_POLICY) or BodyPolicy()
        length = answer.headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() and len(length) < 19 else None
        mime = declared_type(",".join(answer.headers.getall("Content-Type", ())).encode(errors="replace"))
        meta[TRANSFER] = Transfer(answer.status, mime, size)
        if mime is None or mime in HTML_TYPES:
            while len(start) < 512 and (chunk := await answer.content.readany()):
                start += chunk
            meta[TRANSFER] = Transfer(answer.status, mime := sniffed_type(mime, start), size)
        if policy.collect and answer.status == 200 and (draft := policy.collect(mime, answer.raw_headers)):
            with closing(draft):
                meta[TRANSFER] = Transfer(answer.status, draft.mime, size)
                await _copy(answer, start, draft.write, draft.size_limit, policy, meta)
                meta[TRANSFER] = replace(meta[TRANSFER], file=await asyncio.to_thread(draft.finish))
            return b""
        chunks: list[bytes] = []
        if mime in HTML_TYPES or not policy.only_html:
            await _copy(answer, start, chunks.append, meta.get("download_maxsize", self._size_limit), policy, meta)
        elif size is not None and size <= DRAINED_BYTES and "Content-Encoding" not in answer.headers:
            await answer.read()
        return b"".join(chunks)


async def _copy(
    answer: aiohttp.ClientResponse,
    start: bytes,
    write: Callable[[bytes], None],
    limit: int,
    policy: BodyPolicy,
    meta: dict[str, Any],
) -> None:
    """Pass the body on, unpacked, as long as it stays within the limit."""
    chunk, received = start, 0
    too_large = bool(limit) and not policy.truncate and (meta[TRANSFER].size or 0) > limit
    while not too_large and (chunk := chunk or await answer.content.readany()):
        write(chunk)
        received += len(chunk)
        chunk, too_large = b"", 0 < limit < received
    meta[TRANSFER] = replace(meta[TRANSFER], received=received)
    if too_large and not policy.truncate:
        raise FetchError(f"it is larger than the limit of {limit:,} bytes", permanent=True)
    meta[TRANSFER] = replace(meta[TRANSFER], size=received)


@lru_cache(maxsize=4096)
def _at_address(authority: str, address: str) -> str:
    _, colon, port = authority.rpartition("]")[2].partition(":")
    return (f"[{address}]" if ":" in address else address) + colon + port


def _described(error: Exception, timeout: float) -> FetchError:
    match error:
        case aiohttp.ClientConnectorCertificateError(certificate_error=cause):
            reason = getattr(cause, "verify_message", None) or one_line(cause)
            return FetchError(f"its certificate is not valid ({reason.rstrip('.')})", permanent=True)
        case aiohttp.ClientSSLError():
            return FetchError(f"TLS failed ({getattr(error.os_error, 'reason', None) or 'no reason'})", permanent=True)
        case aiohttp.ClientHttpProxyError():
            return FetchError(f"the proxy answered {error.status}")
        case aiohttp.ClientConnectorError():
            proxy = " to the proxy" if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else one_line(error.os_error)
            return ConnectError(f"no connection{proxy} ({reason})")
        case aiohttp.ConnectionTimeoutError():
            return ConnectError("no connection (timed out)")
        case aiohttp.SocketTimeoutError():
            return FetchError(f"timed out after {STALL_SECONDS:g} seconds of silence")
        case TimeoutError():
            return FetchError(f"timed out after {timeout:g} seconds")
        case aiohttp.ClientResponseError():
            return FetchError(f"the response is not valid HTTP ({' '.join(error.message.split())[:100]})")
        case aiohttp.ClientPayloadError():
            return FetchError("the body was cut short or could not be unpacked")
        case aiohttp.InvalidURL() | ValueError():
            return FetchError(
                "the request cannot be made, for its URL, a header or the proxy is invalid", permanent=True
            )
    return FetchError(f"the connection broke ({one_line(error)[:100]})")
