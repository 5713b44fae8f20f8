"""The gate that every request passes: one at a time to each server and each host, with a pause after each."""

import asyncio
import random
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from crawlproj.download.errors import LongPauseError

LONGEST_WAIT = 900.0  # a server that asks for more is set aside instead
BYTES_A_SECOND = 1e6  # a response counts as at least this slow, however fast the line is
WORTH_STORING = 0.4  # a restart takes longer than any shorter pause
MOST_SHARED = 3.0  # of a steered delay; a pause that is stored or told to other processes cannot be undone


@dataclass(frozen=True)
class Pace:
    delay: float
    factor: float
    jitter: float

    def pause(self, seconds: float, size: int) -> float:
        """Return the pause that follows a response of that duration and size."""
        least = self.delay * (1 + self.jitter * random.random())
        return max(least, self.factor * max(seconds, size / BYTES_A_SECOND))


@dataclass(slots=True, eq=False)
class Clock:
    """When a server or a host may next be asked. Times are monotonic."""

    name: str
    ended: float  # its last response
    paused_until: float = 0.0  # by our own rules
    retry_at: float = 0.0  # by its Retry-After
    crawl_delays: dict[str, float] = field(default_factory=dict)  # of a host, by site
    steered_delay: float = 0.0  # of a host
    users: int = 0  # requests that hold it or wait for it
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def asked_until(self) -> float:
        """The end of the pause that it has itself asked for."""
        delays = self.crawl_delays
        return max(self.retry_at, self.ended + max(delays.values())) if delays else self.retry_at

    @property
    def free_at(self) -> float:
        return max(self.paused_until, self.asked_until)

    async def acquire(self) -> None:
        self.users += 1
        try:
            await self.lock.acquire()
        except BaseException:
            self.users -= 1
            raise
        try:
            await self.wait_out_pause()
        except BaseException:
            self.release()
            raise

    async def wait_out_pause(self) -> None:
        while (wait := max(self.free_at, self.ended + self.steered_delay) - (now := time.monotonic())) > 0:
            if self.asked_until - now > LONGEST_WAIT:
                raise LongPauseError(self.asked_until - now)
            await asyncio.sleep(max(min(wait, 1.0) if self.steered_delay else wait, 0.001))  # that may be undone

    def release(self) -> None:
        self.users -= 1
        self.lock.release()


@dataclass(frozen=True, slots=True, eq=False)
class Turn:
    """The sole right to send a request to a host and its server."""

    host: Clock
    server: Clock


class SharedTurns(Protocol):
    """Extends a turn to other processes: those of this machine, or those of a fleet."""

    async def acquire(self, turn: Turn) -> None: ...

    def is_valid(self, turn: Turn) -> bool: ...

    def release(self, turn: Turn) -> None:
        """Let others in once the turn's pause is over. Also called for a turn that was never acquired."""

    def extend_pause(self, clock: Clock) -> None:
        """Learn of a pause that was set between turns."""

    def close(self) -> None: ...


class Gate:
    def __init__(
        self,
        pace: Pace,
        slots: Mapping[str, Pace] | None = None,
        shared: Sequence[SharedTurns] = (),
        store_pause: Callable[[str, float], None] | None = None,
    ) -> None:
        """`slots` are the paces of DOWNLOAD_SLOTS. `store_pause` gets a clock's name and a time by the wall clock."""
        self.pace, self._slots, self._shared, self._store_pause = pace, slots or {}, shared, store_pause
        self._clocks: dict[str, Clock] = {}
        self._steered: dict[str, Pace] = {}  # by host
        self._sweep_at = 1_000
        self._unknown_before = float("-inf")

    @property
    def clocks(self) -> Collection[Clock]:
        return self._clocks.values()

    def restore(self, pauses: dict[str, float], after_crash: bool) -> None:
        """Take over the seconds of pause left from earlier runs. After a crash, any server may just have been asked."""
        if after_crash:
            self._unknown_before = time.monotonic()
        for name, seconds in pauses.items():
            self._clock(name).retry_at = time.monotonic() + seconds

    def set_delays(self, delays: Mapping[str, float]) -> None:
        """Give these hosts, and no others, a delay in place of any slot's. A pause that has begun changes with it."""
        for host in self._steered.keys() | delays.keys():
            self._clock(f"host {host}").steered_delay = delays.get(host, 0.0)
        most = max(MOST_SHARED, self.pace.delay)
        self._steered = {host: replace(self.pace, delay=min(delay, most)) for host, delay in delays.items()}

    def note_requests(self, idle: Mapping[str, float]) -> None:
        """Learn the seconds since each of these hosts was last asked, by any worker or run."""
        for host, seconds in idle.items():
            clock = self._clock(f"host {host}")
            clock.ended = max(clock.ended, time.monotonic() - seconds)

    async def acquire(self, host: str, server: str) -> Turn:
        """Wait until both may be asked, and keep others from asking them until the turn is ended or released."""
        host_clock = self._clock(f"host {host}")
        await host_clock.acquire()
        try:
            server_clock = self._clock(f"server {server}")
            await server_clock.acquire()
        except BaseException:
            host_clock.release()
            raise
        turn = Turn(host_clock, server_clock)
        try:
            for shared in self._shared:
                await shared.acquire(turn)
        except BaseException:
            self.release(turn)
            raise
        return turn

    def is_valid(self, turn: Turn) -> bool:
        return not self._shared or all(shared.is_valid(turn) for shared in self._shared)

    def release(self, turn: Turn) -> None:
        """Give up a turn in which nothing was sent."""
        for shared in self._shared:
            shared.release(turn)
        turn.server.release()
        turn.host.release()

    def end(self, turn: Turn, slot: str, seconds: float, size: int | None, retry_after: float = 0.0) -> None:
        """End a turn, and start the pause. `size` is that of the response, or None if there was none."""
        now = time.monotonic()
        pace = self._steered.get(turn.host.name.removeprefix("host ")) or self._slots.get(slot, self.pace)
        pause = pace.pause(seconds, size or 0)
        turn.host.ended = turn.server.ended = now
        turn.host.paused_until = now + pause
        # A host's neighbours on its server pay neither for its timeouts nor for a longer delay of its own.
        if size is None or pace.delay > self.pace.delay:
            pause = min(pause, self.pace.pause(0, 0) if size is None else self.pace.pause(seconds, size))
        turn.server.paused_until = now + pause
        turn.host.retry_at = turn.server.retry_at = now + retry_after
        self._store(turn.host)
        self._store(turn.server)
        self.release(turn)

    async def wait_out_pause(self, host: str) -> None:
        """Wait until the host's pause is over, without taking a turn."""
        await self._clock(f"host {host}").wait_out_pause()

    def back_off(self, host: str, seconds: float) -> None:
        clock = self._clock(f"host {host}")
        clock.paused_until = max(clock.paused_until, time.monotonic() + seconds)

    def set_crawl_delay(self, host: str, origin: str, seconds: float) -> None:
        clock = self._clock(f"host {host}")
        if clock.crawl_delays.get(origin, 0.0) != seconds:
            clock.crawl_delays[origin] = seconds
            self._store(clock)
            for shared in self._shared:
                shared.extend_pause(clock)

    def queue_length(self, server: str) -> int:
        """Return how many requests hold the server or wait for it."""
        return self._clock(f"server {server}").users

    def close(self) -> None:
        for shared in self._shared:
            shared.close()

    def _store(self, clock: Clock) -> None:
        # A later run takes a pause beyond LONGEST_WAIT for one that the server asked for.
        now = time.monotonic()
        left = max(min(clock.paused_until - now, LONGEST_WAIT - 1), clock.asked_until - now)
        if self._store_pause and left > WORTH_STORING:
            self._store_pause(clock.name, time.time() + left)

    def _clock(self, name: str) -> Clock:
        if clock := self._clocks.get(name):
            return clock
        if len(self._clocks) >= self._sweep_at:
            long_ago = time.monotonic() - 60
            self._clocks = {n: c for n, c in self._clocks.items() if c.users or c.steered_delay or c.free_at > long_ago}
            self._sweep_at = 2 * len(self._clocks) + 1_000
        delay = self._slots.get(name.removeprefix("host "), self.pace).delay
        clock = self._clocks[name] = Clock(name, self._unknown_before, self._unknown_before + delay)
        return clock
