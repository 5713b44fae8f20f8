"""Makes a crawl tire of a host or folder that has stopped paying, so that it tries others."""

from collections.abc import Sequence

import numpy as np

from crawlproj.focus.clues import url_hash
from crawlproj.focus.vectors import Floats
from crawlproj.focus.words import url_parts

LEVELS = 3  # the host, and the first two folders
TABLE_SIZE = 2**18
PATIENCE = 3  # poor pages in a row that cost nothing
WEIGHT, MOST_MISSES = 0.15, 40  # log odds for each further one at each level, up to so many


def places_of(url: str) -> bytes:
    """Return, packed for `Fatigue`, the hashes of a URL's host and folders. The last stands in for any it lacks."""
    host, folders, _ = url_parts(url)
    hashes = [url_hash("/".join([str(depth), host, *folders[:depth]])) % TABLE_SIZE for depth in range(LEVELS)]
    return np.array(hashes, np.int32).tobytes()


class Fatigue:
    def __init__(self) -> None:
        self._misses = np.zeros(TABLE_SIZE, np.float32)  # since the place's last relevant page
        self._all_misses = np.zeros(1, np.float32)

    def add(self, places: bytes, relevance: float) -> None:
        where, missed = np.frombuffer(places, np.int32), relevance < 0.5
        self._misses[where] = (self._misses[where] + 1) * missed
        self._all_misses = (self._all_misses + 1) * missed

    def odds(self, places: Sequence[bytes]) -> Floats:
        """Return log odds to add for each lead. A place that has failed only as long as the whole crawl gets 0."""
        misses = self._misses.take(np.frombuffer(b"".join(places), np.int32)).reshape(-1, LEVELS)
        odds: Floats = WEIGHT * (_tiredness(self._all_misses) - _tiredness(misses)).sum(1)
        return odds


def _tiredness(misses: Floats) -> Floats:
    tiredness: Floats = np.clip(misses - PATIENCE, 0, MOST_MISSES)
    return tiredness
