"""The gate that every request passes: one at a time to each server and each host, with a pause after each."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from crawlproj.download.fetch import HeldError

LONGEST_WAIT = 900.0  # a server that asks for more is set aside instead
BYTES_A_SECOND = 1e6  # a response counts as at least this slow, however fast the line is
WORTH_KEEPING = 0.4  # a restart takes longer than any shorter pause


@dataclass(frozen=True)
class Pace:
    delay: float
    factor: float
    jitter: float

    def pause(self, seconds: float, size: int) -> float:
        """Return the rest that a server is owed after a response of that duration and size."""
        least = self.delay * (1 + self.jitter * random.random())
        return max(least, self.factor * max(seconds, size / BYTES_A_SECOND))


@dataclass(slots=True)
class Clock:
    """When a server or a host may next be asked. Times are monotonic."""

    name: str
    ended: float  # its last response
    rested: float = 0.0  # by our own rules
    asked: float = 0.0  # by its Retry-After
    delays: dict[str, float] = field(default_factory=dict)  # each Crawl-delay of a host, by site
    users: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def wanted(self) -> float:
        """The time until which it has itself asked to be left alone."""
        return max(self.asked, self.ended + max(self.delays.values())) if self.delays else self.asked

    @property
    def free_at(self) -> float:
        return max(self.rested, self.wanted)

    async def take(self) -> None:
        self.users += 1
        try:
            await self.lock.acquire()
        except BaseException:
            self.users -= 1
            raise
        try:
            await self.rest()
        except BaseException:
            self.release()
            raise

    async def rest(self) -> None:
        while (wait := self.free_at - (now := time.monotonic())) > 0:
            if self.wanted - now > LONGEST_WAIT:
                raise HeldError(self.wanted - now)
            await asyncio.sleep(max(wait, 0.001))

    def release(self) -> None:
        self.users -= 1
        self.lock.release()


@dataclass(slots=True, eq=False)
class Turn:
    host: Clock
    server: Clock

    def valid(self) -> bool:
        return True

    def release(self) -> None:
        self.server.release()
        self.host.release()


class Gate:
    def __init__(self, pace: Pace) -> None:
        self.pace = pace
        self.on_pause: Callable[[str, float], None] = lambda name, until: None  # told of long pauses, by wall clock
        self._clocks: dict[str, Clock] = {}
        self._sweep_at = 1_000
        self._unknown_before = float("-inf")

    def restore(self, pauses: dict[str, float], after_crash: bool) -> None:
        """Take over the seconds still owed from earlier runs. After a crash, any server may just have been asked."""
        if after_crash:
            self._unknown_before = time.monotonic()
        for name, seconds in pauses.items():
            self._clock(name).asked = time.monotonic() + seconds

    async def turn(self, host: str, server: str) -> Turn:
        """Wait until both may be asked, and keep others from asking them until the turn is ended or released."""
        host_clock = self._clock(f"host {host}")
        await host_clock.take()
        try:
            server_clock = self._clock(f"server {server}")
            await server_clock.take()
        except BaseException:
            host_clock.release()
            raise
        return Turn(host_clock, server_clock)

    def end(self, turn: Turn, seconds: float, size: int, answered: bool, retry_after: float) -> None:
        now, pause = time.monotonic(), self.pace.pause(seconds, size)
        turn.host.ended = turn.server.ended = now
        turn.host.rested = now + pause
        # A host that hangs should not cost its neighbours several times the timeout.
        turn.server.rested = now + (pause if answered else self.pace.pause(0, 0))
        turn.host.asked = turn.server.asked = now + retry_after
        self._note(turn.host)
        self._note(turn.server)
        turn.release()

    async def rested(self, host: str) -> None:
        """Wait out the host's pause, without taking a turn."""
        await self._clock(f"host {host}").rest()

    def back_off(self, host: str, seconds: float) -> None:
        clock = self._clock(f"host {host}")
        clock.rested = max(clock.rested, time.monotonic() + seconds)

    def set_crawl_delay(self, host: str, origin: str, seconds: float) -> None:
        clock = self._clock(f"host {host}")
        if clock.delays.get(origin, 0.0) != seconds:
            clock.delays[origin] = seconds
            self._note(clock)

    def crowd(self, server: str) -> int:
        """Return how many requests are waiting for the server."""
        return self._clock(f"server {server}").users

    def close(self) -> None:
        """No further turn will be asked for."""

    def _note(self, clock: Clock) -> None:
        if (left := clock.free_at - time.monotonic()) > WORTH_KEEPING:
            self.on_pause(clock.name, time.time() + left)

    def _clock(self, name: str) -> Clock:
        if clock := self._clocks.get(name):
            return clock
        if len(self._clocks) >= self._sweep_at:
            long_ago = time.monotonic() - 60
            self._clocks = {n: c for n, c in self._clocks.items() if c.users or c.free_at > long_ago}
            self._sweep_at = 2 * len(self._clocks) + 1_000
        clock = self._clocks[name] = Clock(name, self._unknown_before, self._unknown_before + self.pace.delay)
        return clock
