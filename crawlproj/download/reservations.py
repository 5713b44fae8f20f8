"""A request's turn at the gate, from the time it is taken until the request is sent.

The frontier takes a turn before it makes a request, and the turn is kept through the downloader middlewares, since one
of them may fetch the page itself. A request from outside the frontier may need the same turn meanwhile, and whoever
holds it may be waiting for that very request. So such a request revokes an unused turn, and the holder queues again.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from crawlproj.download.attempt import Attempt
from crawlproj.download.errors import FetchError, RefusedError
from crawlproj.download.gate import Gate, Turn
from crawlproj.download.meta import PREFIX
from crawlproj.download.router import Router
from crawlproj.parsing.urls import host_of

RESERVATION = f"{PREFIX}reservation"  # its key in `Request.meta`
REVOKE_SECONDS = 0.1


class Reservation:
    __slots__ = ("attempt", "error", "host", "in_middlewares", "server", "turn", "url")

    def __init__(self, url: str, server: str, error: FetchError | None = None) -> None:
        """A request with an `error` is not sent, and fails with that."""
        self.url, self.host, self.server, self.error = url, host_of(url), server, error
        self.turn: Turn | None = None
        self.in_middlewares = False
        self.attempt: asyncio.Future[Attempt] = asyncio.get_running_loop().create_future()


class Reservations:
    def __init__(self, router: Router, gate: Gate, check_blocks: Callable[[str], None]) -> None:
        """`check_blocks` raises RefusedError for a URL that is blocked."""
        self._router, self._gate, self._check_blocks = router, gate, check_blocks
        self._unused: set[Reservation] = set()

    async def prepare(self, url: str, proxy: str | None = None) -> Reservation:
        """Find the URL's server. A host without an address is its own server, since a middleware may name a proxy."""
        self._check_blocks(url)
        with suppress(FetchError):
            return Reservation(url, (await self._router.route(url, proxy)).server)
        return Reservation(url, host_of(url))

    async def acquire(self, reservation: Reservation) -> None:
        """Wait for the reservation's turn, unless it has one. This is also the last step before a request is sent."""
        self._check_blocks(reservation.url)
        if reservation.turn is None and reservation.error is None:
            turn = await self._gate.acquire(reservation.host, reservation.server)
            if reservation.turn or reservation.attempt.done():
                self._gate.release(turn)
            else:
                reservation.turn = turn
                self._unused.add(reservation)
                try:
                    self._check_blocks(reservation.url)
                except RefusedError:
                    self.release(reservation)
                    raise

    async def acquire_by_revoking(self, reservation: Reservation, from_middlewares: bool) -> None:
        """As `acquire`, and revoke turns that are in the way: those of requests in the middlewares only if asked to."""
        with self.revoking(reservation, from_middlewares):
            await self.acquire(reservation)

    @contextmanager
    def revoking(self, reservation: Reservation, from_middlewares: bool) -> Iterator[None]:
        """Meanwhile, keep revoking the unused turns at the reservation's host and server."""
        timer: asyncio.TimerHandle

        def revoke() -> None:
            nonlocal timer
            for other in list(self._unused):
                in_the_way = other.host == reservation.host or other.server == reservation.server
                if in_the_way and other is not reservation and (from_middlewares or not other.in_middlewares):
                    self.release(other)
            timer = loop.call_later(REVOKE_SECONDS, revoke)

        loop = asyncio.get_running_loop()
        timer = loop.call_later(REVOKE_SECONDS, revoke)
        try:
            yield
        finally:
            timer.cancel()

    def use(self, reservation: Reservation) -> Turn | None:
        """Hand the turn over to the caller, who must end it."""
        turn, reservation.turn = reservation.turn, None
        self._unused.discard(reservation)
        return turn

    def release(self, reservation: Reservation) -> None:
        if turn := self.use(reservation):
            self._gate.release(turn)
