"""HTTP/1 as Chromium reads it, for the few sites whose responses libcurl refuses."""

import re

from crawlproj.download.errors import CUT_SHORT, CutShortError, FetchError
from crawlproj.download.handlers.connections import Connection
from crawlproj.download.handlers.exchange import Exchange
from crawlproj.download.handlers.incoming import LONGEST_HEAD, Incoming, invalid_response
from crawlproj.parsing.http_bodies import Dechunker
from crawlproj.parsing.http_heads import is_interim

_START = re.compile(rb".{0,4}?(?=HTTP)", re.I | re.S)  # room for a stray line break or a byte order mark
_START_BYTES = 8
_HEAD_END = re.compile(rb"\n\r?\n")


async def exchange_leniently(connection: Connection, exchange: Exchange) -> None:
    exchange.certificates = connection.certificates
    exchange.about_to_send(connection.peer)
    await connection.send(exchange.outgoing.written())
    incoming, data = exchange.incoming, b""
    while not incoming.status:
        while len(data) < _START_BYTES and (more := await connection.receive()):
            data += more
        if start := _START.match(data):
            data = await _read_head(connection, data[start.end() :], incoming)
        elif not data:
            raise FetchError("the connection broke (Server disconnected)")
        elif re.search(r":\d+$", exchange.outgoing.authority):  # on another port it may be another protocol
            raise invalid_response("it has no status line")
        else:
            incoming.begin(b"HTTP/0.9")
    if incoming.bodiless:
        return
    if incoming.chunked and incoming.protocol >= "HTTP/1.1":
        await _read_chunks(connection, data, incoming)
    else:
        await _read_plain(connection, data, incoming)


async def _read_head(connection: Connection, data: bytes, incoming: Incoming) -> bytes:
    """Hand on the head that `data` begins, unless it is an interim response's. Return what follows it."""
    searched = 0
    while not (end := _HEAD_END.search(data, searched)):
        if len(data) > LONGEST_HEAD or not (more := await connection.receive()):
            incoming.begin(data if len(data) > LONGEST_HEAD else data.rpartition(b"\n")[0] or data)
            raise CutShortError(CUT_SHORT)
        searched, data = max(len(data) - 8, 0), data + more
    if not is_interim(data):
        incoming.begin(data[: end.start()])
    return data[end.end() :]


async def _read_plain(connection: Connection, data: bytes, incoming: Incoming) -> None:
    left = incoming.stated_size
    while left != 0 and (data := (data or await connection.receive())[:left]):
        incoming.feed(data)
        data, left = b"", left and left - len(data)
    if left:
        raise CutShortError(CUT_SHORT)


async def _read_chunks(connection: Connection, data: bytes, incoming: Incoming) -> None:
    chunks = Dechunker()
    while not chunks.finished:
        if chunks.broken or not (data := data or await connection.receive()):
            raise CutShortError(CUT_SHORT)
        if piece := chunks.feed(data):
            incoming.feed(piece)
        data = b""
