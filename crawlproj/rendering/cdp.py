"""A client of the Chrome DevTools Protocol, which both browsers speak."""

import asyncio
import itertools
import json
from collections.abc import AsyncIterable, Callable
from typing import Any

import orjson

type Message = dict[str, Any]


class BrowserError(Exception):
    """A page was not rendered. The message says why."""


class StalledError(BrowserError):
    """The browser stopped answering without using the CPU, which is more often its own fault than the page's."""


class NoBrowserError(BrowserError):
    """The browser does not start on this machine."""


class Connection:
    def __init__(self, incoming: AsyncIterable[bytes | str], send: Callable[[bytes], object]) -> None:
        self.session: str | None = None  # the tab that commands are for
        self.on_event: Callable[[str, Message], None] | None = None
        self._send, self._ids = send, itertools.count(1)
        self._replies: dict[int, asyncio.Future[Message]] = {}
        self.reading = asyncio.create_task(self._read(incoming))  # ends when the browser does

    def tell(self, method: str, **parameters: object) -> int:
        """Send a command without waiting for its result."""
        message = {"id": (number := next(self._ids)), "method": method, "params": parameters}
        if self.session and not method.startswith("Target."):
            message["sessionId"] = self.session
        if not self.reading.done():
            self._send(orjson.dumps(message))
        return number

    async def ask(self, method: str, **parameters: object) -> Message:
        reply = self._replies[number := self.tell(method, **parameters)] = asyncio.Future()
        try:
            await asyncio.wait(list[asyncio.Future[Any]]([reply, self.reading]), return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._replies[number]
        if not reply.done():
            raise BrowserError("the browser crashed")
        if error := reply.result().get("error"):
            raise BrowserError(f"the browser failed at {method} ({str(error.get('message'))[:200]})")
        result: Message = reply.result().get("result", {})
        return result

    async def _read(self, incoming: AsyncIterable[bytes | str]) -> None:
        async for data in incoming:
            # orjson would refuse half a surrogate pair, which any string from a page may hold.
            message = json.loads(data.decode(errors="replace") if isinstance(data, bytes) else data, strict=False)
            if reply := self._replies.get(message.get("id")):
                reply.set_result(message)
            elif self.on_event and "method" in message and message.get("sessionId") == self.session:
                self.on_event(message["method"], message.get("params", {}))
