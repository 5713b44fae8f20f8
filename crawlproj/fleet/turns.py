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

LEASE_SECONDS = 5.0


@dataclass(slots=True)
class Lease:
    token: str
    held: bool = False
    until: float = 0.0  # it is certain to hold until then


class RedisTurns:
    def __init__(self, redis: RedisClient, membership: Membership, delay: float) -> None:
        self._redis, self._membership, self._worker = redis, membership, str(membership.id)
        self._leases: dict[Turn, Lease] = {}
        self._tokens = itertools.count()
        # Should the worker die, its server still gets a pause after the lease has run out.
        self._lease_ms = math.ceil(1000 * (LEASE_SECONDS + delay))

    async def acquire(self, turn: Turn) -> None:
        lease = self._leases[turn] = Lease(f":{next(self._tokens)}")
        while not self.is_valid(turn):
            await self._membership.wait_until_valid()
            asked_at = time.monotonic()
            wait = await self._redis.ask("take", *self._arguments(turn, lease)) / 1000
            if wait > LONGEST_WAIT:
                raise LongPauseError(wait)
            if wait:  # negative while another request has the turn
                # A little chance lets two crawls that wait for one server take turns.
                await asyncio.sleep(max(wait, 0) + random.uniform(0.001, 0.02))
            else:
                lease.until = asked_at + LEASE_SECONDS
        lease.held = True

    def is_valid(self, turn: Turn) -> bool:
        return time.monotonic() < self._leases[turn].until and self._membership.is_valid

    def release(self, turn: Turn) -> None:
        if lease := self._leases.pop(turn, None):
            self._redis.tell("release", self._worker, lease.token, _pauses([turn.host, turn.server]))

    def extend_pause(self, clock: Clock) -> None:
        self._redis.tell("release", self._worker, "", _pauses([clock]))

    def close(self) -> None:
        """Leases that are left run out by themselves."""

    async def renew(self) -> None:
        """Extend the leases of the requests that are under way."""
        await asyncio.gather(*(self._renew(turn, lease) for turn, lease in self._leases.items() if lease.held))

    def restore(self, clocks: Iterable[Clock], stored: dict[str, float] | None = None) -> None:
        """Give an emptied Redis back the turns that this worker holds, and the pauses that it knows of."""
        for turn, lease in self._leases.items():
            if lease.held:
                self._redis.tell("hold", *self._arguments(turn, lease))
        pauses = _pauses(clocks) | {name: _milliseconds(left) for name, left in (stored or {}).items()}
        self._redis.tell("release", self._worker, "", pauses)

    async def _renew(self, turn: Turn, lease: Lease) -> None:
        if turn in self._leases:
            asked_at = time.monotonic()
            taken = await self._redis.ask("hold", *self._arguments(turn, lease))
            # A lease that ran out may have been another's in between, and its pause would be unknown.
            if not taken and time.monotonic() < lease.until:
                lease.until = asked_at + LEASE_SECONDS

    def _arguments(self, turn: Turn, lease: Lease) -> tuple[object, ...]:
        return self._worker, lease.token, [turn.host.name, turn.server.name], self._lease_ms


def _pauses(clocks: Iterable[Clock]) -> dict[str, int]:
    return {clock.name: _milliseconds(clock.free_at - time.monotonic()) for clock in clocks}


def _milliseconds(seconds: float) -> int:
    return math.ceil(1000 * seconds) + 1 if seconds > 0 else 0
