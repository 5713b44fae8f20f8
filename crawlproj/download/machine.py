"""The gate outside a fleet: crawls that run at once on one machine take turns at a server.

Each host and server has two one-byte locks in empty files, which end with their process. The *turn* is held through a
request and its pause. The *door* is held while waiting for the turn, so that whoever has the turn gives way.
"""

import asyncio
import fcntl
import logging
import os
import time
from dataclasses import dataclass
from pathlib import Path

from xxhash import xxh3_64_intdigest

from crawlproj.download.fetch import HeldError
from crawlproj.download.gate import LONGEST_WAIT, Clock, Gate, Pace, Turn
from crawlproj.errors import one_line
from crawlproj.services.home import default_home, make_home

logger = logging.getLogger(__name__)
TURN, DOOR = 0, 1
FILES = 16  # the kernel reads through all the locks of a file for each change
POLL_SECONDS = 0.05
WORTH_SAYING = 120.0  # seconds of waiting
LONGEST_FAREWELL = 2.0  # seconds for which the end of one crawl may hold up all others


@dataclass(slots=True, eq=False)
class MachineTurn(Turn):
    gate: MachineGate

    def release(self) -> None:
        Turn.release(self)
        self.gate.let_go(self.host)
        self.gate.let_go(self.server)


class MachineGate(Gate):
    def __init__(self, pace: Pace, folder: Path) -> None:
        super().__init__(pace)
        folder.mkdir(mode=0o700, exist_ok=True)
        self._files = [os.open(folder / str(number), os.O_RDWR | os.O_CREAT, 0o600) for number in range(FILES)]
        self._timers: dict[str, asyncio.TimerHandle] = {}  # of turns that are held through a pause

    async def turn(self, host: str, server: str) -> Turn:
        local = await super().turn(host, server)
        turn = MachineTurn(local.host, local.server, self)
        try:
            await self._take(turn.host.name)
            await self._take(turn.server.name)
            if (left := self._farewell_ends() - time.time()) > 0:
                await asyncio.sleep(left)
        except BaseException:
            turn.release()
            raise
        return turn

    def let_go(self, clock: Clock) -> None:
        """Give the turn up once its pause is over."""
        if timer := self._timers.pop(clock.name, None):
            timer.cancel()
        if (left := min(clock.free_at, clock.ended + LONGEST_WAIT) - time.monotonic()) > 0:
            self._timers[clock.name] = asyncio.get_running_loop().call_later(left, self.let_go, clock)
        else:
            self._unlock(clock.name, TURN)

    def close(self) -> None:
        """The locks end now, so the first file's time tells other crawls when the pauses will."""
        left = max((self._clock(name).free_at - time.monotonic() for name in self._timers), default=0.0)
        os.utime(self._files[0], (max(time.time() + min(left, LONGEST_FAREWELL), self._farewell_ends()),) * 2)
        for timer in self._timers.values():
            timer.cancel()
        for file in self._files:
            os.close(file)

    async def _take(self, name: str) -> None:
        if timer := self._timers.pop(name, None):
            timer.cancel()
        began, said = time.monotonic(), False
        try:
            while not (self._lock(name, DOOR) and self._lock(name, TURN)):
                self._unlock(name, TURN)
                if (waited := time.monotonic() - began) > LONGEST_WAIT:
                    raise HeldError(LONGEST_WAIT, "another crawl on this machine holds its server")
                if waited > WORTH_SAYING and not said:
                    logger.warning("Waiting for another crawl on this machine, which holds the %s.", name)
                    said = True
                await asyncio.sleep(POLL_SECONDS)
        finally:
            self._unlock(name, DOOR)

    def _farewell_ends(self) -> float:
        return min(os.fstat(self._files[0]).st_mtime, time.time() + LONGEST_FAREWELL)

    def _lock(self, name: str, which: int) -> bool:
        try:
            self._change(name, which, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError, PermissionError:  # POSIX allows either
            return False
        return True

    def _unlock(self, name: str, which: int) -> None:
        self._change(name, which, fcntl.LOCK_UN)

    def _change(self, name: str, which: int, operation: int) -> None:
        place, file = divmod(xxh3_64_intdigest(name.encode()), FILES)
        fcntl.lockf(self._files[file], operation, 1, 2 * place + which)


def machine_gate(pace: Pace) -> Gate:
    """A crawl that was told to make no pauses takes no turns with others either."""
    if pace.delay or pace.factor:
        try:
            return MachineGate(pace, make_home(default_home()) / ".turns")
        except OSError as error:
            logger.warning("This crawl cannot take turns with others (%s): set CRAWLPROJ_HOME.", one_line(error))
    return Gate(pace)
