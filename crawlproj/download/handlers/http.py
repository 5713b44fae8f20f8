"""The download handler for http and https. docs/servers.md lists what it forgives and what it refuses."""

import ssl
from contextlib import closing
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from ipaddress import ip_address

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import BodyFileResponse, HtmlResponse, Response
from scrapy.responsetypes import responsetypes

from crawlproj.download.errors import (
    CUT_SHORT,
    ConnectError,
    CutShortError,
    FetchError,
    LocalNetworkError,
    MissingIssuerError,
    ResendError,
    TimedOutError,
)
from crawlproj.download.handlers.client import Client
from crawlproj.download.handlers.connections import connect
from crawlproj.download.handlers.deadline import Deadline
from crawlproj.download.handlers.exchange import Exchange
from crawlproj.download.handlers.failures import Http2Error, UnreadableError, invalid_request, proxy_refusal
from crawlproj.download.handlers.incoming import BodySettings, EnoughError, Incoming, invalid_response
from crawlproj.download.handlers.lenient import exchange_leniently
from crawlproj.download.handlers.libcurl import pycurl
from crawlproj.download.handlers.multi import Multi
from crawlproj.download.handlers.outgoing import Options, Outgoing
from crawlproj.download.handlers.tls import tls_options
from crawlproj.download.meta import PERMIT, TRANSFER
from crawlproj.download.roots import RootsFile
from crawlproj.errors import one_line
from crawlproj.parsing.mime import HTML_TYPES
from crawlproj.runtime.cache import RecentCache

REMEMBERED_SITES = 5000
SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_parse_address = lru_cache(maxsize=4096)(ip_address)


class Dialect(IntEnum):
    """How a site is spoken to. It moves to a later one when a response cannot be read."""

    NEWEST = 0  # HTTP/2 if the site offers it
    HTTP_1 = 1
    LENIENT = 2


@dataclass(slots=True)
class Site:
    dialect: Dialect = Dialect.NEWEST
    certificate: bytes | None = None  # in DER, from the last handshake


class HttpDownloadHandler(BaseDownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._bind_address = settings["DOWNLOAD_BIND_ADDRESS"]
        self._body_settings = BodySettings.of(settings)
        self._tls, self._roots = tls_options(settings), RootsFile()
        self._multi = Multi(settings.getint("CONCURRENT_CONNECTIONS_PER_HANDLER"))
        self._client = Client(self._multi, settings)
        self._sites: RecentCache[str, Site] = RecentCache(REMEMBERED_SITES)

    async def download_request(self, request: Request) -> Response:
        request.meta.pop(TRANSFER, None)
        try:
            outgoing = Outgoing(request, request.meta[PERMIT], self._bind_address)
            options = outgoing.connection_options() | self._tls_options(outgoing)
        except ValueError:
            raise invalid_request() from None
        if (site := self._sites.get(outgoing.site)) is None:
            site = self._sites[outgoing.site] = Site()
        deadline = Deadline(float(request.meta.get("download_timeout", self._timeout) or 0))
        with closing(Incoming(request, self.crawler, self._body_settings, deadline)) as incoming:
            exchange, ended = Exchange(outgoing, incoming), False
            failure: FetchError | None = None
            try:
                async with deadline.timeout:
                    await self._send(exchange, options, site)
                ended = True
            except EnoughError:
                pass
            except TimeoutError:
                timed_out = TimedOutError(deadline.describe())
                failure = timed_out if exchange.sent else ConnectError("no connection (timed out)")
            except FetchError as error:
                failure = error
            if exchange.certificates and outgoing.secure:
                site.certificate = ssl.PEM_cert_to_DER_cert(exchange.certificates[0].decode())
            if failure and (not incoming.status or isinstance(failure, ResendError)):
                raise failure
            if incoming.status == 407 and outgoing.forwarded:
                raise proxy_refusal(407)
            await incoming.finish(failure, ended)
        return _response_to(exchange, site)

    async def close(self) -> None:
        self._multi.close()
        self._client.close()
        self._roots.close()

    def _tls_options(self, outgoing: Outgoing) -> Options:
        if not (outgoing.secure or outgoing.proxy.startswith("https")):
            return {}
        try:
            roots = self._roots.path()
        except OSError as error:
            raise LocalNetworkError(f"no connection (the trusted roots cannot be loaded: {one_line(error)})") from None
        return self._tls | {pycurl.CAINFO: roots, pycurl.PROXY_CAINFO: roots}

    async def _send(self, exchange: Exchange, options: Options, site: Site) -> None:
        dialect = site.dialect
        try:
            if dialect is Dialect.LENIENT:
                async with connect(self._multi, exchange, options) as connection:
                    await exchange_leniently(connection, exchange)
            else:
                version = {pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1} if dialect else {}
                await self._client.send(exchange, options | version)
        except MissingIssuerError as error:
            error.sent = await self._certificates_sent(exchange, options)
            raise
        except (UnreadableError, ResendError) as error:
            if isinstance(error, ResendError) and not exchange.new_connection:
                raise  # the kept connection had gone stale
            # libcurl repeats a request on a new connection only if the site refused it in HTTP/2.
            better = Dialect.HTTP_1 if isinstance(error, Http2Error | ResendError) else Dialect.LENIENT
            site.dialect = max(site.dialect, better)
            raise _after_misunderstanding(error, exchange, may_resend=better > dialect) from None

    async def _certificates_sent(self, exchange: Exchange, options: Options) -> list[bytes]:
        """Shake hands again, and send no request: libcurl shows no certificates after a failed verification."""
        unverified = {pycurl.SSL_VERIFYPEER: False, pycurl.SSL_VERIFYHOST: 0, pycurl.SSL_SESSIONID_CACHE: False}
        async with connect(self._multi, exchange, options | unverified) as connection:
            return connection.certificates


def _after_misunderstanding(error: FetchError, exchange: Exchange, may_resend: bool) -> FetchError:
    if exchange.incoming.status >= 300:
        return CutShortError(CUT_SHORT)  # its body does not matter
    if may_resend and exchange.outgoing.request.method in SAFE_METHODS:
        return ResendError(str(error))
    return invalid_response(str(error))


def _response_to(exchange: Exchange, site: Site) -> Response:
    request, incoming = exchange.outgoing.request, exchange.incoming
    response: Response
    if path := request.meta.get("body_file"):
        response = BodyFileResponse(request.url, incoming.status, body_file=path)
    else:
        body = b"".join(incoming.pieces)
        kind: type[Response] = HtmlResponse if incoming.mime in HTML_TYPES else Response
        if kind is Response and body:
            kind = responsetypes.from_args(headers=incoming.headers, url=request.url, body=body)
        response = kind(request.url, incoming.status, body=body)
    response.request, response.headers, response.protocol = request, incoming.headers, incoming.protocol
    response.ip_address = _parse_address(exchange.peer) if exchange.peer else None
    response.certificate = site.certificate
    if incoming.dataloss:
        response.flags.append("dataloss")
    if stop := incoming.stop:
        response.flags.append("download_stopped")
        if stop.fail:
            stop.response = response
            raise stop
    return response
