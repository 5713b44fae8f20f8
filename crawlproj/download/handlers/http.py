"""HTTP, on aiohttp: connect to the address that was checked, and read no more of a body than is wanted."""

import asyncio
import os
import ssl
from collections.abc import Callable
from contextlib import closing
from contextvars import ContextVar
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import aiohttp
import certifi
from scrapy import Request
from scrapy.http import Headers, HtmlResponse, Response
from scrapy.responsetypes import responsetypes
from scrapy.settings import BaseSettings
from yarl import URL

from crawlproj.download.fetch import Fetch, FetchError, LapsedError, Route
from crawlproj.download.gate import Turn
from crawlproj.engine.internals import forbid_hidden_retry
from crawlproj.errors import one_line
from crawlproj.parsing.mime import HTML_TYPES, declared_type, sniffed_type

DRAINED_BYTES = 16_384  # reading so little costs the server less than a new connection
STALL_SECONDS = 60.0


class UnconnectedError(FetchError):
    """The address did not take the connection, though another of the host's might."""


class Connector(aiohttp.TCPConnector):
    """Checks the turn at the last moment before a request is written, since connecting can take long."""

    turn: ClassVar[ContextVar[Turn | None]] = ContextVar("turn", default=None)

    async def connect(self, *args: Any, **kwargs: Any) -> aiohttp.connector.Connection:
        connection = await super().connect(*args, **kwargs)
        if (turn := self.turn.get()) and not turn.valid():
            connection.close()
            raise LapsedError("the worker's lease ran out")
        return connection


class Client:
    def __init__(self, settings: BaseSettings) -> None:
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._size_limit = settings.getint("DOWNLOAD_MAXSIZE")
        self._verify = settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
        self._headers = {**settings.getdict("DEFAULT_REQUEST_HEADERS"), "User-Agent": user_agent(settings)}
        # With a generous DOWNLOAD_TIMEOUT, as for large files, a server that has gone quiet is still given up on.
        self._stall = STALL_SECONDS if self._timeout > 2 * STALL_SECONDS else None

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        session = aiohttp.ClientSession(
            connector=Connector(limit=0, keepalive_timeout=30, resolver=aiohttp.ThreadedResolver()),
            headers=self._headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=15, sock_read=self._stall),
            max_line_size=65_536,
            max_field_size=65_536,
            max_headers=500,
        )
        forbid_hidden_retry(session)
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

    async def send(self, request: Request, url: str, route: Route, fetch: Fetch) -> Response:
        """Return the response, and note on `fetch` what is known of it even if reading it fails."""
        timeout = request.meta.get("download_timeout", self._timeout)
        Connector.turn.set(fetch.turn)
        try:
            async with asyncio.timeout(timeout or None), self._open(request, url, route) as answer:
                body = await self._read(answer, request, fetch)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _described(error, timeout) from None
        # The body is no longer encoded as it was sent.
        headers = Headers(pair for pair in answer.raw_headers if pair[0].lower() != b"content-encoding")
        kind: type[Response] = HtmlResponse if fetch.mime in HTML_TYPES else Response
        if kind is Response and body:
            kind = responsetypes.from_args(headers=headers, url=url, body=body)
        response = kind(request.url, status=answer.status, body=body, request=request)
        response.headers = headers
        return response

    def _open(self, request: Request, url: str, route: Route) -> aiohttp.client._RequestContextManager:
        scheme, _, authority, path = url.split("/", 3)
        headers = [(name.decode(), value.decode()) for name, values in request.headers.items() for value in values]
        if b"Host" not in request.headers:
            headers.append(("Host", authority))
        secure = scheme == "https:"
        return self._session.request(
            request.method,
            # Given as a path, the query reaches the server as written, even an empty one.
            URL.build(
                scheme=scheme[:-1],
                authority=authority if route.proxy else _at_address(authority, route.server),
                path=f"/{path}",
                encoded=True,
            ),
            headers=headers,
            data=request.body or None,
            allow_redirects=False,
            ssl=self._tls if secure else True,
            server_hostname=route.host if secure else None,
            proxy=route.proxy and (route.proxy if "://" in route.proxy else f"http://{route.proxy}"),
        )

    async def _read(self, answer: aiohttp.ClientResponse, request: Request, fetch: Fetch) -> bytes:
        fetch.status, start = answer.status, b""
        length = answer.headers.get("Content-Length", "")
        fetch.size = int(length) if length.isdecimal() and len(length) < 19 else None
        fetch.mime = declared_type(",".join(answer.headers.getall("Content-Type", ())).encode(errors="replace"))
        if fetch.mime is None or fetch.mime in HTML_TYPES:
            while len(start) < 512 and (chunk := await answer.content.readany()):
                start += chunk
            fetch.mime = sniffed_type(fetch.mime, start)
        if fetch.collect and answer.status == 200 and (draft := fetch.collect(fetch.mime, answer.raw_headers)):
            with closing(draft):
                fetch.mime = draft.mime
                await _copy(answer, start, draft.write, draft.size_limit, fetch)
                fetch.file = await asyncio.to_thread(draft.finish)
            return b""
        chunks: list[bytes] = []
        if fetch.mime in HTML_TYPES or not fetch.only_html:
            limit = fetch.size_limit or request.meta.get("download_maxsize", self._size_limit)
            await _copy(answer, start, chunks.append, limit, fetch)
        elif fetch.size is not None and fetch.size <= DRAINED_BYTES and "Content-Encoding" not in answer.headers:
            await answer.read()
        return b"".join(chunks)


async def _copy(
    answer: aiohttp.ClientResponse, start: bytes, write: Callable[[bytes], None], limit: int, fetch: Fetch
) -> None:
    """Pass the body on, unpacked, as long as it stays within the limit."""
    chunk, too_large = start, bool(limit) and not fetch.truncate and (fetch.size or 0) > limit
    while not too_large and (chunk := chunk or await answer.content.readany()):
        write(chunk)
        fetch.received += len(chunk)
        chunk, too_large = b"", 0 < limit < fetch.received
    if too_large and not fetch.truncate:
        raise FetchError(f"it is larger than the limit of {limit:,} bytes", lasting=True)
    fetch.size = fetch.received


def user_agent(settings: BaseSettings) -> str:
    contact = settings["CONTACT"]
    return f"{settings['USER_AGENT']} (+{contact})" if contact else str(settings["USER_AGENT"])


@lru_cache(maxsize=4096)
def _at_address(authority: str, address: str) -> str:
    _, colon, port = authority.rpartition("]")[2].partition(":")
    return (f"[{address}]" if ":" in address else address) + colon + port


def _described(error: Exception, timeout: float) -> FetchError:
    match error:
        case aiohttp.ClientConnectorCertificateError(certificate_error=cause):
            reason = getattr(cause, "verify_message", None) or one_line(cause)
            return FetchError(f"its certificate is not valid ({reason.rstrip('.')})", lasting=True)
        case aiohttp.ClientSSLError():
            return FetchError(f"TLS failed ({getattr(error.os_error, 'reason', None) or 'no reason'})", lasting=True)
        case aiohttp.ClientHttpProxyError():
            return FetchError(f"the proxy answered {error.status}")
        case aiohttp.ClientConnectorError():
            proxy = " to the proxy" if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else one_line(error.os_error)
            return UnconnectedError(f"no connection{proxy} ({reason})")
        case aiohttp.ConnectionTimeoutError():
            return UnconnectedError("no connection (timed out)")
        case aiohttp.SocketTimeoutError():
            return FetchError(f"timed out after {STALL_SECONDS:g} seconds of silence")
        case TimeoutError():
            return FetchError(f"timed out after {timeout:g} seconds")
        case aiohttp.ClientResponseError():
            return FetchError(f"the response is not valid HTTP ({' '.join(error.message.split())[:100]})")
        case aiohttp.ClientPayloadError():
            return FetchError("the body was cut short or could not be unpacked")
        case aiohttp.InvalidURL() | ValueError():
            return FetchError("the request cannot be made, for its URL, a header or the proxy is invalid", lasting=True)
    return FetchError(f"the connection broke ({one_line(error)[:100]})")
