"""Limits the active sites on one server, so that a host of thousands of blogs cannot fill the frontier.

The others are *parked* in the database. Each site that leaves the server wakes the best of those.
"""

from collections import Counter

from crawlproj.runtime.cache import RecentCache

MOST_SITES = 16  # on one server


class Crowding:
    def __init__(self) -> None:
        self._active: Counter[str] = Counter()
        self._parked: RecentCache[str, int] = RecentCache(10_000)

    def is_crowded(self, server: str) -> bool:
        return self._active[server] >= MOST_SITES

    def has_parked(self, server: str) -> bool:
        return self._parked.get(server) is not None

    def enter(self, server: str) -> None:
        self._active[server] += 1

    def leave(self, server: str) -> None:
        self._active[server] -= 1
        if not self._active[server]:
            del self._active[server]

    def park(self, server: str) -> float:
        """Return the seconds after which the site wakes by itself, in case the worker that should wake it has died."""
        parked = self._parked[server] = (self._parked.get(server) or 0) + 1
        return min(60.0 + parked / 10, 3600.0)
