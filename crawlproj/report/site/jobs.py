"""Work that may outlast a request: analyses, reports and indexes."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from crawlproj.store.database import Database

PATIENCE = 5.0  # seconds for which a request waits

T = TypeVar("T")


class BusyError(Exception):
    """The work goes on. The message says what it is."""


class Jobs:
    """Runs one job at a time, since each may take gigabytes and Matplotlib's settings are global."""

    def __init__(self, database_url: str) -> None:
        self._url, self._turn = database_url, threading.Lock()
        self._latest: dict[Hashable, tuple[Hashable, Future[Any]]] = {}
        self._starting = threading.Lock()

    def start(self, key: Hashable, version: Hashable, work: Callable[[Database], T]) -> Future[T]:
        """Return the job of that key if it is under way or did this version, and otherwise start it."""
        with self._starting:
            known, job = self._latest.get(key, (None, None))
            if job is None or (job.done() and known != version):
                job = Future()
                self._latest[key] = version, job
                threading.Thread(target=self._run, args=(job, work), daemon=True).start()
            return job

    def result(self, key: Hashable, version: Hashable, work: Callable[[Database], T], doing: str) -> T:
        job = self.start(key, version, work)
        if not wait([job], PATIENCE).done:
            raise BusyError(doing)
        if job.exception():
            self._latest.pop(key, None)  # a failure is told once, and the next request tries again
        return job.result()

    def _run(self, job: Future[T], work: Callable[[Database], T]) -> None:
        try:
            with self._turn, Database(self._url) as database:
                job.set_result(work(database))
        except Exception as error:
            job.set_exception(error)
