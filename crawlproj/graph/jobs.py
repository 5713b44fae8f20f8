"""Where the jobs of a measure run: on this process's threads, or on the workers of a cluster.

A job's work is a function of a module, or a `partial` of one. It changes no argument, and returns all that it finds.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from operator import call
from typing import Any, Protocol

from crawlproj.graph.kernels import THREADS, in_threads


class Workers(Protocol):
    def width(self) -> int:
        """Return how many jobs can run at once."""

    def map(self, work: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
        """Yield each job's result, in order."""


_WORKERS = ContextVar[Workers | None]("workers", default=None)


@contextmanager
def run_on(workers: Workers) -> Iterator[None]:
    with _WORKERS.set(workers):
        yield


def width() -> int:
    return workers.width() if (workers := _WORKERS.get()) else THREADS


def spread[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Yield each job's result, in order."""
    return workers.map(work, jobs) if (workers := _WORKERS.get()) else in_threads(work, jobs)


def spread_whole[Result](measures: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """Yield the result of each. A cluster runs them side by side. Here they take turns, to use the memory of one."""
    return workers.map(call, measures) if (workers := _WORKERS.get()) else map(call, measures)
