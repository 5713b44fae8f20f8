"""Names in the log the first sites that are set aside, and no more."""

import logging

from crawlproj.runtime.terminal import printable

logger = logging.getLogger(__name__)
MOST_NAMED = 3


class TroubleLog:
    def __init__(self) -> None:
        self._sites = 0

    def note_set_aside(self, origin: str, why: str) -> None:
        self._sites += 1
        if self._sites <= MOST_NAMED:
            logger.warning("%s is set aside: %s.", origin, printable(why))
        elif self._sites == MOST_NAMED + 1:
            logger.warning("More sites are set aside: `crawlproj status` counts and names them.")
