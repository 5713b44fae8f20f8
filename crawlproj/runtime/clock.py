"""A clock that stands still while the process does, as after Ctrl-Z or while the machine sleeps."""

import threading
import time
from functools import cache

TICK_SECONDS = 0.5
LONGEST_TICK = 3.0  # a longer one means that the process was suspended


class AwakeClock:
    """It ticks in a thread, so that code which blocks the event loop is not taken for a suspension."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._read_at, self._suspended = time.monotonic(), 0.0
        threading.Thread(target=self._tick, name="clock", daemon=True).start()

    def __call__(self) -> float:
        with self._lock:
            now = time.monotonic()
            if (gap := now - self._read_at) > LONGEST_TICK:
                self._suspended += gap - TICK_SECONDS
            self._read_at = now
            return now - self._suspended

    def _tick(self) -> None:
        while True:
            time.sleep(TICK_SECONDS)
            self()


_clock = cache(AwakeClock)


def awake_time() -> float:
    """As `time.monotonic`, less the time for which the process was suspended."""
    return _clock()()
