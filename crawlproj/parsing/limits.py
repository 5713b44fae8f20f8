"""The limits of a process that parses pages, so that one built to exhaust the parser costs only that page."""

import os
import resource
import signal
from contextlib import suppress

from crawlproj.errors import one_line
from crawlproj.runtime.processes import calm_collector

SECONDS_LIMIT = 10  # of CPU, for one page
MEMORY_LIMIT = 3 * 2**29
OVER_LIMITS = "it could not be parsed within the limits of time and memory"


def parser_environment() -> dict[str, str]:
    # Otherwise glibc returns each page's tree to the system, and the next page pays to have it back.
    keep_memory = {"MALLOC_TRIM_THRESHOLD_": str(2**26), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
    return {**keep_memory, **os.environ, "OPENBLAS_NUM_THREADS": "1"}  # each thread's buffers count toward the limit


def become_parser() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    calm_collector()


def restart_clock() -> None:
    """Allow SECONDS_LIMIT from now, after which a signal ends the process."""
    signal.setitimer(signal.ITIMER_PROF, SECONDS_LIMIT)


def unparsable(error: Exception) -> str:
    return f"it could not be parsed ({one_line(error)})"
