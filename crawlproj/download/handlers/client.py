"""libcurl's own HTTP, over kept connections, and held to one request for each permit."""

import math

from scrapy.settings import BaseSettings

from crawlproj.download.errors import CUT_SHORT, CutShortError, FetchError, ResendError
from crawlproj.download.handlers.exchange import Exchange
from crawlproj.download.handlers.failures import UnreadableError, failure_of
from crawlproj.download.handlers.libcurl import pycurl
from crawlproj.download.handlers.multi import Multi
from crawlproj.download.handlers.outgoing import Options
from crawlproj.parsing.http_heads import is_interim

CONNECT_SECONDS = 15
ABORT = -1
COMMON_OPTIONS: Options = {
    pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
    pycurl.NOPROXY: "",  # Scrapy has consulted the environment already
    pycurl.NOSIGNAL: True,
    pycurl.CONNECTTIMEOUT: CONNECT_SECONDS,
    pycurl.BUFFERSIZE: 2**16,
}
_FRAMING = (b"content-length", b"transfer-encoding")


def certificates_of(curl: pycurl.Curl) -> list[bytes]:
    chain = curl.getinfo_raw(pycurl.INFO_CERTINFO)
    return [value for certificate in chain for name, value in certificate if name == b"Cert"]


class Client:
    def __init__(self, multi: Multi, settings: BaseSettings) -> None:
        self._multi = multi
        keepalive = settings.getfloat("CONNECTION_KEEPALIVE_TIMEOUT")
        self._options = COMMON_OPTIONS | {pycurl.MAXAGE_CONN: math.ceil(keepalive), pycurl.FORBID_REUSE: not keepalive}
        self._idle: list[Handle] = []

    async def send(self, exchange: Exchange, options: Options) -> None:
        handle = self._idle.pop() if self._idle else Handle(self._options)
        try:
            await handle.perform(self._multi, exchange, options | exchange.outgoing.request_options())
        finally:
            self._idle.append(handle)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().curl.close()


class Handle:
    """An easy handle that serves one request after another. Its callbacks keep an exception for `perform` to raise."""

    def __init__(self, common: Options) -> None:
        self.curl = pycurl.Curl()
        self._common = common | {
            pycurl.SOCKOPTFUNCTION: self._on_socket,
            pycurl.PREREQFUNCTION: self._on_ready,
            pycurl.HEADERFUNCTION: self._on_header,
            pycurl.WRITEFUNCTION: self._on_data,
        }
        self._options: Options = {}
        self._exchange: Exchange
        self._lines: list[bytes] = []
        self._raised: Exception | None = None

    async def perform(self, multi: Multi, exchange: Exchange, options: Options) -> None:
        self._configure(options)
        self._exchange, self._lines, self._raised = exchange, [], None
        try:
            await multi.perform(self.curl)
        except pycurl.error as error:
            if failure := self._raised or failure_of(error, self.curl, exchange):
                raise failure from None
        finally:
            multi.remove(self.curl)
            if exchange.new_connection and exchange.sent and exchange.outgoing.secure:
                exchange.certificates = certificates_of(self.curl)
            del self._exchange
            self._raised = None
        if not exchange.incoming.status:  # the connection closed among the headers
            if not self._lines:
                raise FetchError("the connection broke (Server disconnected)")
            exchange.incoming.begin(b"".join(self._lines))
            raise CutShortError(CUT_SHORT)

    def _configure(self, options: Options) -> None:
        """Set only the options that differ from the last request's, unless one of those must be unset."""
        last, self._options = self._options, {}
        if last.keys() != options.keys():
            self.curl.reset()
            last = {}
            for option, value in self._common.items():
                self.curl.setopt(option, value)
        for option, value in options.items():
            if last.get(option) != value:
                self.curl.setopt(option, value)
        self._options = options

    def _forbid_repeat(self) -> None:
        self._raised = ResendError("the connection broke (Server disconnected)")

    def _on_socket(self, descriptor: int, purpose: int) -> int:
        if self._exchange.sent:
            self._forbid_repeat()
            return int(pycurl.SOCKOPT_ERROR)
        self._exchange.new_connection = True
        return int(pycurl.SOCKOPT_OK)

    def _on_ready(self, peer: str, local: str, peer_port: int, local_port: int) -> int:
        if self._exchange.sent:
            self._forbid_repeat()
        else:
            try:
                self._exchange.about_to_send(peer)
            except Exception as error:
                self._raised = error
        return int(pycurl.PREREQFUNC_ABORT if self._raised else pycurl.PREREQFUNC_OK)

    def _on_header(self, line: bytes) -> int | None:
        if len(line) > 2 or line.strip():
            self._lines.append(line)
            return None
        head, self._lines, incoming = b"".join(self._lines), [], self._exchange.incoming
        if not self._exchange.sent or incoming.status or is_interim(head):
            return None  # a proxy's answer to CONNECT, a trailer, or an interim response
        try:
            if b" :" in head and any(name + b" :" in head.lower() for name in _FRAMING):
                raise UnreadableError("a space follows a header's name")  # which libcurl would pass over
            incoming.begin(head)
        except Exception as error:
            self._raised = error
            return ABORT
        return None

    def _on_data(self, data: bytes) -> int | None:
        try:
            self._exchange.incoming.feed(data)
        except Exception as error:
            self._raised = error
            return ABORT
        return None
