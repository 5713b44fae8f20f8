"""Tells an outage of our own network from the failure of one site."""

import logging
import math

from crawlproj.runtime.cache import RecentCache
from crawlproj.runtime.clock import awake_time

logger = logging.getLogger(__name__)
SILENT_SERVERS = 3  # that had answered, and that fail with no answer from anyone in between
RECENT_SECONDS = 60.0


class NetworkMonitor:
    """Only servers that have answered in this run count against the network, since the others may simply be gone."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._servers: RecentCache[str, str] = RecentCache(10_000)  # of each host that has answered
        self._silent: set[str] = set()
        self._answered_at = -math.inf
        self._down_at: float | None = None

    @property
    def is_down(self) -> bool:
        """Whether the network seems to be down, and is still worth waiting for."""
        return self._down_at is not None and awake_time() - self._down_at < self._patience

    @property
    def is_working(self) -> bool:
        """Whether there is recent proof that it works, so that a silent site is at fault itself."""
        return self._down_at is None and awake_time() - self._answered_at < RECENT_SECONDS

    def note_answer(self, host: str, server: str) -> None:
        if self._down_at is not None:
            logger.info("The network is back.")
        self._servers[host], self._answered_at, self._down_at = server, awake_time(), None
        self._silent.clear()

    def note_silence(self, host: str, local: bool) -> None:
        """Learn of a request without an answer. `local` means that this machine could not even send it."""
        if (server := self._servers.get(host)) is None:
            return
        self._silent.add(server)
        if self._down_at is None and (local or len(self._silent) >= SILENT_SERVERS):
            self._down_at = awake_time()
            logger.warning("The network seems to be down; waiting up to %g s for it.", self._patience)
