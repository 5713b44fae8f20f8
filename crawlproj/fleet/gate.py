"""The gate of a fleet: a turn is also leased in Redis, so that it holds across workers and across crawls."""

import asyncio
import itertools
import math
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from crawlproj.download.fetch import HeldError
from crawlproj.download.gate import LONGEST_WAIT, Clock, Gate, Pace, Turn
from crawlproj.fleet.redis_client import Line

LEASE_SECONDS = 5.0
TAKEN = -1  # by another worker's request


@dataclass(slots=True, eq=False)
class SharedTurn(Turn):
    gate: SharedGate
    token: str
    until: float = 0.0  # the lease is certain to hold until then

    def valid(self) -> bool:
        return time.monotonic() < self.until and self.gate.in_fleet()

    def release(self) -> None:
        self.gate.give_back(self)
        Turn.release(self)


class SharedGate(Gate):
    def __init__(
        self, pace: Pace, line: Line, worker: str, in_fleet: Callable[[], bool], vouched: Callable[[], Awaitable[None]]
    ) -> None:
        """`vouched` waits until `in_fleet` holds, or raises."""
        super().__init__(pace)
        self.in_fleet = in_fleet
        self._line, self._worker, self._vouched = line, worker, vouched
        self._held: set[SharedTurn] = set()
        self._tokens = itertools.count()
        # Should the worker die, its server still gets a pause after the lease has run out.
        self._lease_ms = math.ceil(1000 * (LEASE_SECONDS + pace.delay))

    async def turn(self, host: str, server: str) -> Turn:
        local = await super().turn(host, server)
        turn = SharedTurn(local.host, local.server, self, f":{next(self._tokens)}")
        try:
            while not turn.valid():
                await self._vouched()
                wait = await self._lease("take", turn) / 1000
                if wait > LONGEST_WAIT:
                    raise HeldError(wait)
                if wait:
                    # A little chance lets two crawls that wait for one server take turns.
                    await asyncio.sleep(max(wait, 0) + random.uniform(0.001, 0.02))
        except BaseException:
            turn.release()
            raise
        self._held.add(turn)
        return turn

    async def renew(self) -> None:
        """Extend the leases of the requests that are under way."""
        await asyncio.gather(*(self._lease("hold", turn, renewal=True) for turn in self._held))

    def tell_all(self) -> None:
        """Give an emptied Redis back what this worker knows."""
        for turn in self._held:
            self._line.tell("hold", self._worker, turn.token, [turn.host.name, turn.server.name], self._lease_ms)
        self._line.tell("release", self._worker, "", {name: _owed(clock) for name, clock in self._clocks.items()})

    def give_back(self, turn: SharedTurn) -> None:
        self._held.discard(turn)
        pauses = {clock.name: _owed(clock) for clock in (turn.host, turn.server)}
        self._line.tell("release", self._worker, turn.token, pauses)

    def _note(self, clock: Clock) -> None:
        super()._note(clock)
        if not clock.lock.locked():  # else the end of the turn tells Redis
            self._line.tell("release", self._worker, "", {clock.name: _owed(clock)})

    async def _lease(self, operation: str, turn: SharedTurn, renewal: bool = False) -> int:
        if renewal and turn not in self._held:
            return TAKEN
        asked_at, names = time.monotonic(), [turn.host.name, turn.server.name]
        wait: int = await self._line.ask(operation, self._worker, turn.token, names, self._lease_ms)
        # A lease that ran out may have been another's in between, and its pause would be unknown.
        if not wait and (not renewal or time.monotonic() < turn.until):
            turn.until = asked_at + LEASE_SECONDS
        return wait


def _owed(clock: Clock) -> int:
    left = clock.free_at - time.monotonic()
    return math.ceil(1000 * left) + 1 if left > 0 else 0
