"""The limits of a parser process, so that a page built to exhaust the parser costs only that page."""

import signal

from crawlproj.errors import one_line

SECONDS_LIMIT = 10  # of CPU, for one page
MEMORY_LIMIT = 3 * 2**29
OVER_LIMITS = "it could not be parsed within the limits of time and memory"


class ParseError(Exception):
    """Its message says why a page or a record could not be read."""


def restart_clock() -> None:
    """Allow SECONDS_LIMIT from now, after which a signal ends the process."""
    signal.setitimer(signal.ITIMER_PROF, SECONDS_LIMIT)


def unparsable(error: Exception) -> str:
    return f"it could not be parsed ({one_line(error)})"
