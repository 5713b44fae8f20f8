"""Work that may outlast a request: analyses, reports and indexes."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Any

from crawlproj.store.database import Database

WAIT_SECONDS = 5.0  # seconds for which a request waits


class BusyError(Exception):
    """The work goes on. The message says what it is."""


class Jobs:
    """Runs one job at a time, since each may take gigabytes and Matplotlib's settings are global."""

    def __init__(self, database_url: str) -> None:
        self._url, self._running = database_url, threading.Lock()
        self._latest: dict[Hashable, tuple[Hashable, Future[Any]]] = {}
        self._starting = threading.Lock()

    def start[T](self, key: Hashable, version: Hashable, work: Callable[[Database], T]) -> Future[T]:
        """Return the job of that key if it is under way or did this version, and otherwise start it."""
        with self._starting:
            known, job = self._latest.get(key, (None, None))
            if job is None or (job.done() and known != version):
                job = Future()
                self._latest[key] = version, job
                threading.Thread(target=self._run, args=(job, work), daemon=True).start()
            return job

    def result[T](self, key: Hashable, version: Hashable, work: Callable[[Database], T], doing: str) -> T:
        job = self.start(key, version, work)
        if not wait([job], WAIT_SECONDS).done:
            raise BusyError(doing)
        if job.exception():
            self._latest.pop(key, None)  # a failure is told once, and the next request tries again
        return job.result()

    def _run[T](self, job: Future[T], work: Callable[[Database], T]) -> None:
        try:
            with self._running, Database(self._url) as database:
                job.set_result(work(database))
        except Exception as error:
            job.set_exception(error)
