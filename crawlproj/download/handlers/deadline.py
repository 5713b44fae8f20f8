"""The time that a request is allowed."""

import asyncio
from contextlib import suppress

STALL_SECONDS = 60.0


class Deadline:
    """Enter `timeout` for the length of the request. `seconds` may be 0, for no limit."""

    def __init__(self, seconds: float) -> None:
        self._now = asyncio.get_running_loop().time
        self._seconds, self._began = seconds, self._now()
        self._end = self._began + (seconds or float("inf"))
        # With a generous limit, as for large files, a server that has gone quiet is still given up on.
        self._watch_stalls = not 0 < seconds <= 2 * STALL_SECONDS
        self.timeout = asyncio.timeout_at(self._began + STALL_SECONDS if self._watch_stalls else self._end)

    def elapsed(self) -> float:
        return self._now() - self._began

    def note_progress(self) -> None:
        if self._watch_stalls:
            self._move_to(min(self._end, self._now() + STALL_SECONDS))

    def shorten(self, seconds: float) -> None:
        self._end, self._watch_stalls = min(self._end, self._now() + seconds), False
        self._move_to(self._end)

    def describe(self) -> str:
        if self._watch_stalls and self.timeout.when() != self._end:
            return f"timed out after {STALL_SECONDS:g} seconds of silence"
        return f"timed out after {self._seconds:g} seconds"

    def _move_to(self, when: float) -> None:
        with suppress(RuntimeError):  # the request has ended
            self.timeout.reschedule(when)
