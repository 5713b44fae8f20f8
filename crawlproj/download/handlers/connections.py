"""Bare connections. libcurl makes them, with the proxy and TLS as for any request, and sends nothing on them."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from crawlproj.download.errors import FetchError
from crawlproj.download.handlers.client import COMMON_OPTIONS, certificates_of
from crawlproj.download.handlers.exchange import Exchange
from crawlproj.download.handlers.failures import ends_without_notice, failure_of
from crawlproj.download.handlers.libcurl import pycurl
from crawlproj.download.handlers.multi import Multi
from crawlproj.download.handlers.outgoing import Options

POLL_SECONDS = 0.05  # libcurl may hold bytes that it has read, as within a proxy's TLS, and the socket not show it


class Connection:
    def __init__(self, curl: pycurl.Curl) -> None:
        self._curl, self._loop = curl, asyncio.get_running_loop()
        self._socket: int = curl.getinfo(pycurl.ACTIVESOCKET)
        self.peer: str = curl.getinfo(pycurl.PRIMARY_IP)
        self.certificates = certificates_of(curl)

    async def send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self._curl.send(rest) :]
            except BlockingIOError:
                await self._ready(self._loop.add_writer, self._loop.remove_writer)

    async def receive(self) -> bytes:
        """Return the next bytes, or none at the end."""
        await asyncio.sleep(0)  # a quick server must not keep the loop from its timers
        while True:
            try:
                return bytes(self._curl.recv(2**16))
            except BlockingIOError:
                await self._ready(self._loop.add_reader, self._loop.remove_reader)
            except pycurl.error as error:
                if ends_without_notice(str(error)):
                    return b""
                raise

    async def _ready(self, watch: Callable[[int, Callable[[], None]], None], unwatch: Callable[[int], bool]) -> None:
        ready = asyncio.Event()
        watch(self._socket, ready.set)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(ready.wait(), POLL_SECONDS)
        finally:
            unwatch(self._socket)


@asynccontextmanager
async def connect(multi: Multi, exchange: Exchange, options: Options) -> AsyncIterator[Connection]:
    def on_socket(descriptor: int, purpose: int) -> int:
        exchange.new_connection = True
        return int(pycurl.SOCKOPT_OK)

    curl = pycurl.Curl()
    bare = {pycurl.CONNECT_ONLY: True, pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1}
    try:
        for option, value in (COMMON_OPTIONS | options | bare | {pycurl.SOCKOPTFUNCTION: on_socket}).items():
            curl.setopt(option, value)
        await multi.perform(curl)
        yield Connection(curl)
    except pycurl.error as error:
        raise failure_of(error, curl, exchange) or FetchError("the connection broke") from None
    finally:
        multi.remove(curl)
        curl.close()
