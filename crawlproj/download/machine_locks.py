"""File locks through which the crawls of one machine take turns at a host or server. They end with their process.

Each host and server has a range of bytes in an empty file. Its first byte is the *queue* lock, held while waiting, so
that a crawl which has just had a turn cannot take the next one too. The rest is the *turn* lock, held through a request
and its pause. A lone crawl locks all of that. The workers of a fleet, which Redis keeps apart, share one byte of it, so
that they exclude other crawls and a worker that stalls does not block its own fleet.
"""

import asyncio
import fcntl
import logging
import os
import time
from pathlib import Path

from xxhash import xxh3_64_intdigest

from crawlproj.download.errors import LongPauseError
from crawlproj.download.gate import LONGEST_WAIT, Clock, Turn
from crawlproj.runtime.clock import awake_time

logger = logging.getLogger(__name__)
FILES = 16  # the kernel reads through all the locks of a file for each change
RANGE = 2**16  # bytes for each name
QUEUE, TURN = range(1), range(1, RANGE)
POLL_SECONDS = 0.05
WORTH_SAYING = 120.0  # seconds of waiting
LONGEST_LAST_PAUSE = 2.0  # seconds for which the end of one crawl may hold up all others


class MachineLocks:
    def __init__(self, folder: Path, fleet: str | None) -> None:
        """`fleet` is the same for all workers that share a Redis."""
        folder.mkdir(mode=0o700, exist_ok=True)
        self._files = [os.open(folder / str(number), os.O_RDWR | os.O_CREAT, 0o600) for number in range(FILES)]
        self._fleet_byte = None if fleet is None else TURN[1:-1][xxh3_64_intdigest(fleet.encode()) % (len(TURN) - 2)]
        self._pausing: dict[Clock, asyncio.TimerHandle] = {}

    async def acquire(self, turn: Turn) -> None:
        await self._acquire(turn.host)
        await self._acquire(turn.server)
        if left := self._last_pause_left():
            await asyncio.sleep(left)

    def is_valid(self, turn: Turn) -> bool:
        return True

    def release(self, turn: Turn) -> None:
        self._unlock_after_pause(turn.host)
        self._unlock_after_pause(turn.server)

    def extend_pause(self, clock: Clock) -> None:
        """The timer of a pause reads the clock again when it fires."""

    def close(self) -> None:
        """The locks end now, so the first file's time tells other crawls when the pauses will."""
        left = max((clock.free_at - time.monotonic() for clock in self._pausing), default=0.0)
        until = time.time() + max(min(left, LONGEST_LAST_PAUSE), self._last_pause_left())
        os.utime(self._files[0], (until, until))
        for timer in self._pausing.values():
            timer.cancel()
        for file in self._files:
            os.close(file)

    def _last_pause_left(self) -> float:
        left = os.fstat(self._files[0]).st_mtime - time.time()
        return left if 0 < left <= LONGEST_LAST_PAUSE else 0.0  # a later time is from a clock that was ahead

    async def _acquire(self, clock: Clock) -> None:
        if timer := self._pausing.pop(clock, None):
            timer.cancel()
        name, began, said = clock.name, awake_time(), False
        try:
            while not (self._try(name, QUEUE, fcntl.LOCK_EX) and self._try_turn(name)):
                self._try(name, TURN, fcntl.LOCK_UN)
                if (waited := awake_time() - began) > LONGEST_WAIT:
                    raise LongPauseError(LONGEST_WAIT, "another crawl on this machine holds its server")
                if waited > WORTH_SAYING and not said:
                    logger.warning("Waiting for another crawl on this machine, which holds the %s.", name)
                    said = True
                await asyncio.sleep(POLL_SECONDS)
        finally:
            self._try(name, QUEUE, fcntl.LOCK_UN)

    def _try_turn(self, name: str) -> bool:
        if (ours := self._fleet_byte) is None:
            return self._try(name, TURN, fcntl.LOCK_EX)
        others = range(TURN.start, ours), range(ours + 1, TURN.stop)
        return (
            self._try(name, range(ours, ours + 1), fcntl.LOCK_SH)
            and all(self._try(name, part, fcntl.LOCK_EX) for part in others)
            and all(self._try(name, part, fcntl.LOCK_UN) for part in others)
        )

    def _unlock_after_pause(self, clock: Clock) -> None:
        if timer := self._pausing.pop(clock, None):
            timer.cancel()
        if (left := min(clock.free_at, clock.ended + LONGEST_WAIT) - time.monotonic()) > 0:
            self._pausing[clock] = asyncio.get_running_loop().call_later(left, self._unlock_after_pause, clock)
        else:
            self._try(clock.name, TURN, fcntl.LOCK_UN)

    def _try(self, name: str, part: range, operation: int) -> bool:
        place, file = divmod(xxh3_64_intdigest(name.encode()) // RANGE, FILES)
        flags = operation if operation == fcntl.LOCK_UN else operation | fcntl.LOCK_NB
        try:
            fcntl.lockf(self._files[file], flags, len(part), place * RANGE + part.start)
        except BlockingIOError, PermissionError:  # POSIX allows either
            return False
        return True
