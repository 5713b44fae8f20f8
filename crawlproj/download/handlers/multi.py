"""libcurl's multi interface on the event loop.

pycurl's AsyncCurlMulti would close a bare connection as soon as it is made. It also adds and removes a reader of the
loop's for each request, which on uvloop takes a dozen system calls. Here the loop watches one selector for good.
"""

import asyncio
import math
import resource
import selectors

from crawlproj.download.handlers.libcurl import pycurl

MOST_KEPT = 4096
_EVENTS = {
    pycurl.POLL_IN: selectors.EVENT_READ,
    pycurl.POLL_OUT: selectors.EVENT_WRITE,
    pycurl.POLL_INOUT: selectors.EVENT_READ | selectors.EVENT_WRITE,
}


class Multi:
    def __init__(self, most_open: int) -> None:
        """`most_open` limits the connections, unless it is 0."""
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        # http and https have a handler each, and most files must be left for the requests that are under way.
        most_kept = MOST_KEPT if files == resource.RLIM_INFINITY else min(files // 8, MOST_KEPT)
        self._multi, self._selector = pycurl.CurlMulti(), selectors.DefaultSelector()
        self._multi.setopt(pycurl.M_MAXCONNECTS, min(most_kept, most_open or most_kept))
        self._multi.setopt(pycurl.M_MAX_TOTAL_CONNECTIONS, most_open)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._on_socket)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._on_timer)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._watched: set[int] = set()
        self._waiting: dict[pycurl.Curl, asyncio.Future[None]] = {}
        self._wait_ms: int | None = None  # what libcurl has asked for during this call, if anything
        self._due = self._alarm_at = math.inf
        self._alarm: asyncio.TimerHandle | None = None

    async def perform(self, curl: pycurl.Curl) -> None:
        """Run the transfer, and raise pycurl.error if it fails. Whatever happens, call `remove` afterwards."""
        if self._loop is None:
            self._loop = asyncio.get_running_loop()
            self._loop.add_reader(self._selector.fileno(), self._on_ready)
        self._multi.add_handle(curl)
        self._waiting[curl] = done = self._loop.create_future()
        self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        self._collect()
        await done

    def remove(self, curl: pycurl.Curl) -> None:
        if self._waiting.pop(curl, None):
            self._multi.remove_handle(curl)
            self._collect()

    def close(self) -> None:
        for curl, done in list(self._waiting.items()):
            done.cancel()
            self.remove(curl)
        if self._loop:
            self._loop.remove_reader(self._selector.fileno())
        if self._alarm:
            self._alarm.cancel()
        self._multi.close()
        self._selector.close()

    def _on_socket(self, what: int, socket: int, multi: pycurl.CurlMulti, data: object) -> None:
        if socket in self._watched:
            self._watched.remove(socket)
            self._selector.unregister(socket)
        if events := _EVENTS.get(what):
            self._watched.add(socket)
            self._selector.register(socket, events)

    def _on_timer(self, milliseconds: int) -> None:
        self._wait_ms = milliseconds

    def _on_ready(self) -> None:
        for key, _ in self._selector.select(0):
            self._multi.socket_action(key.fd, 0)
        self._collect()

    def _on_alarm(self) -> None:
        assert self._loop
        self._alarm_at = math.inf
        if self._loop.time() >= self._due:
            self._due = math.inf
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        self._collect()

    def _collect(self) -> None:
        """Wake those whose transfers have ended, and see that libcurl is called again when it wants to be."""
        assert self._loop
        _, succeeded, failed = self._multi.info_read()
        for curl in succeeded:
            if not (done := self._waiting[curl]).done():
                done.set_result(None)
        for curl, code, text in failed:
            if not (done := self._waiting[curl]).done():
                done.set_exception(pycurl.error(code, text))
        if self._wait_ms is not None:
            self._due = math.inf if self._wait_ms < 0 else self._loop.time() + self._wait_ms / 1000
            self._wait_ms = None
        if self._due < self._alarm_at:  # an alarm that is too early is left, since it sets the next
            if self._alarm:
                self._alarm.cancel()
            self._alarm_at, self._alarm = self._due, self._loop.call_at(self._due, self._on_alarm)
