"""Where the jobs of a measure run: on this process's threads, or on the workers of a cluster.

A job's work is a function of a module, or a `partial` of one. It changes no argument, and returns all that it finds.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from operator import call
from typing import Any, Protocol

from crawlproj.graph.kernels import THREADS, in_threads


class Workers(Protocol):
    def width(self) -> int:
        """Return how many jobs can run at once."""

    def map(self, work: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
        """Yield each job's result, in order."""

    def whole[Result](self, measures: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Yield the result of each measure, in order."""


@dataclass(frozen=True)
class Threads:
    count: int = THREADS

    def width(self) -> int:
        return self.count

    def map(self, work: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
        return in_threads(work, jobs, self.count)

    def whole[Result](self, measures: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """They take turns, to use the memory of one."""
        return map(call, measures)


_WORKERS = ContextVar[Workers]("workers", default=Threads())  # noqa: B039


@contextmanager
def run_on(workers: Workers) -> Iterator[None]:
    with _WORKERS.set(workers):
        yield


def width() -> int:
    return _WORKERS.get().width()


def spread[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Yield each job's result, in order."""
    return _WORKERS.get().map(work, jobs)


def spread_whole[Result](measures: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """Yield the result of each measure that cannot be cut into jobs. A cluster runs them side by side."""
    return _WORKERS.get().whole(measures)
