"""In a fleet, a turn at the gate is also leased in Redis, so that it holds across workers and across crawls."""

import asyncio
import itertools
import math
import random
import time
from collections.abc import Iterable
from dataclasses import dataclass

from crawlproj.download.errors import LongPauseError
from crawlproj.download.gate import LONGEST_WAIT, Clock, Turn
from crawlproj.fleet.membership import Membership
from crawlproj.fleet.redis_client import RedisClient

LEASE_SECONDS = 5.0  # after a worker's last beat
KEY_SECONDS = 90.0  # Redis then forgets a turn or a server's lease, even if the word to end it was lost
RENEW_SECONDS = KEY_SECONDS / 3


@dataclass(slots=True)
class Lease:
    token: str
    held: bool = False
    until: float = 0.0  # it is certain to hold until then, if the worker keeps beating


class RedisTurns:
    def __init__(self, redis: RedisClient, membership: Membership, delay: float) -> None:
        self._redis, self._membership, self._worker = redis, membership, str(membership.id)
        self._leases: dict[Turn, Lease] = {}
        self._tokens = itertools.count()
        # Should the worker die, its server still gets a pause after the lease has run out.
        self._beat = "beat", self._worker, _milliseconds(LEASE_SECONDS), _milliseconds(delay)
        self._key_ms = _milliseconds(KEY_SECONDS + delay)
        self._alive_until = 0.0
        self.lapses = 0  # times that the worker's leases have run out

    async def acquire(self, turn: Turn) -> None:
        lease = self._leases[turn] = Lease(f":{next(self._tokens)}")
        while not self.is_valid(turn):
            await self._membership.wait_until_valid()
            if time.monotonic() >= self._alive_until:
                await self.beat()
            asked_at = time.monotonic()
            wait = await self._redis.ask("take", *self._arguments(turn, lease)) / 1000
            if wait > LONGEST_WAIT:
                raise LongPauseError(wait)
            if wait:  # negative while another request has the turn
                # A little chance lets two crawls that wait for one server take turns.
                await asyncio.sleep(max(wait, 0) + random.uniform(0.001, 0.02))
            else:
                lease.until = asked_at + KEY_SECONDS
        lease.held = True

    def is_valid(self, turn: Turn) -> bool:
        return time.monotonic() < min(self._leases[turn].until, self._alive_until) and self._membership.is_valid

    def release(self, turn: Turn) -> None:
        if lease := self._leases.pop(turn, None):
            self._redis.tell("release", self._worker, lease.token, _pauses([turn.host, turn.server]))

    def extend_pause(self, clock: Clock) -> None:
        self._redis.tell("release", self._worker, "", _pauses([clock]))

    def close(self) -> None:
        """Leases that are left run out by themselves."""

    async def beat(self) -> None:
        """Keep all of this worker's leases. Any that ran out may have been another's since, and are void."""
        asked_at = time.monotonic()
        await self._redis.ask(*self._beat)
        if time.monotonic() >= self._alive_until:
            self.lapses += 1
            for lease in self._leases.values():
                lease.until = 0.0
        self._alive_until = asked_at + LEASE_SECONDS

    async def renew(self) -> None:
        """Keep Redis from forgetting the turns that have been held for long."""
        soon = time.monotonic() + KEY_SECONDS - RENEW_SECONDS
        old = [(turn, lease) for turn, lease in self._leases.items() if lease.held and lease.until < soon]
        await asyncio.gather(*itertools.starmap(self._renew, old))

    def restore(self, clocks: Iterable[Clock]) -> None:
        """Give an emptied Redis back the turns that this worker holds, and the pauses that it knows of."""
        self._redis.tell(*self._beat)
        for turn, lease in self._leases.items():
            if lease.held:
                self._redis.tell("hold", *self._arguments(turn, lease))
        self._redis.tell("release", self._worker, "", _pauses(clocks))

    def restore_stored(self, pauses: dict[str, float]) -> None:
        """Give it back these seconds of pause, as no worker's, so that this one waits for them too."""
        self._redis.tell("release", "", "", {name: _milliseconds(left) for name, left in pauses.items()})

    async def _renew(self, turn: Turn, lease: Lease) -> None:
        if turn in self._leases:
            asked_at = time.monotonic()
            taken = await self._redis.ask("hold", *self._arguments(turn, lease))
            # A lease that ran out may have been another's in between, and its pause would be unknown.
            if not taken and time.monotonic() < lease.until:
                lease.until = asked_at + KEY_SECONDS

    def _arguments(self, turn: Turn, lease: Lease) -> tuple[object, ...]:
        return self._worker, lease.token, [turn.host.name, turn.server.name], self._key_ms


def _pauses(clocks: Iterable[Clock]) -> dict[str, int]:
    return {clock.name: _milliseconds(clock.free_at - time.monotonic()) for clock in clocks}


def _milliseconds(seconds: float) -> int:
    return math.ceil(1000 * seconds) + 1 if seconds > 0 else 0
