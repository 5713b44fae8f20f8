"""Run an analysis's jobs on Dask. Its scheduler places them, and repeats those of a worker that dies.

A job names its large arrays and does not carry them. They go to PostgreSQL, from which any worker can read them.
"""

import mmap
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from io import BytesIO
from operator import call
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import psycopg2

from crawlproj.analysis.cluster_worker import Source, run_job
from crawlproj.analysis.needs import Needs, size
from crawlproj.errors import UserError, one_line
from crawlproj.graph import disk
from crawlproj.graph.jobs import run_on
from crawlproj.store.analysis.shared_arrays import SharedArrays
from crawlproj.store.database import Database

try:
    from distributed import Client, KilledWorker
except ImportError:
    raise UserError("A cluster needs Dask: install it with pip install 'crawlproj[dask]'.") from None

PATIENCE = 30  # seconds, for the scheduler and for a first worker
PAUSING_SHARE = 0.8  # of its memory limit, at which a worker of Dask's stops taking jobs


@contextmanager
def on_cluster(scheduler: Client | str, database_url: str, needs: Needs) -> Iterator[None]:
    """A client that is passed in stays open."""
    with ExitStack() as stack:
        client = stack.enter_context(_connect(scheduler)) if isinstance(scheduler, str) else scheduler
        _check_workers(client, needs)
        arrays = SharedArrays(stack.enter_context(Database(database_url)))
        try:
            with run_on(DaskWorkers(client, arrays, Source(database_url, arrays.table))):
                yield
        finally:
            with suppress(psycopg2.Error):  # the workers, or the next analysis, will drop it
                arrays.drop()


def _connect(address: str) -> Client:
    try:
        return Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {address!r} ({one_line(error)}): give its address, like tcp://HOST:8786."
        ) from None


def _check_workers(client: Client, needs: Needs) -> None:
    try:
        client.wait_for_workers(1, PATIENCE)
    except TimeoutError:
        raise UserError("The Dask scheduler has no workers: start some with `dask worker ADDRESS`.") from None
    for worker in client.scheduler_info(n_workers=-1)["workers"].values():
        if 0 < PAUSING_SHARE * (limit := worker["memory_limit"] or 0) < needs.on_a_worker:
            raise UserError(
                f"A Dask worker may use {size(limit)}, mapped files included, and would stall with the "
                f"{size(needs.on_a_worker)} of this graph: start the workers with --memory-limit 0."
            )


class DaskWorkers:
    def __init__(self, client: Client, arrays: SharedArrays, source: Source) -> None:
        self._client, self._arrays, self._source = client, arrays, source
        self._shared = WeakKeyDictionary[mmap.mmap, dict[tuple[int, int], int]]()  # numbers, by address and size

    def width(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def map(self, work: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
        """Two jobs a thread run ahead, which bounds the results that wait on the workers."""
        pickled, ahead, running = self._pickled(work), 2 * self.width(), deque[Any]()
        for job in jobs:
            running.append(self._client.submit(run_job, self._source, pickled, self._pickled(job), pure=False))
            if len(running) > ahead:
                yield _result(running.popleft())
        while running:
            yield _result(running.popleft())

    def whole[Result](self, measures: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        return self.map(call, measures)

    def _pickled(self, value: object) -> bytes:
        pickler = pickle.Pickler(data := BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.persistent_id = self._reference  # type: ignore[method-assign]
        pickler.dump(value)
        return data.getvalue()

    def _reference(self, value: object) -> tuple[int | None, str, int] | None:
        """A mapped array never changes, so it is stored only once."""
        if not isinstance(value, np.ndarray) or value.ndim != 1 or value.nbytes <= disk.SMALL:
            return None
        if value.strides == (0,) and value[0] is np.True_:
            return None, value.dtype.str, len(value)
        mapping, place = disk.mapping_of(value), (value.ctypes.data, value.nbytes)
        numbers = {} if mapping is None else self._shared.setdefault(mapping, {})
        if place not in numbers:
            numbers[place] = self._arrays.add(np.ascontiguousarray(value).view(np.uint8).data)
        return numbers[place], value.dtype.str, len(value)


def _result(future: Any) -> Any:
    try:
        return future.result()
    except UserError as error:
        raise UserError(f"A Dask worker failed. {error}") from None
    except KilledWorker:
        raise UserError("Several Dask workers died on the same job: give them more memory, or fewer threads.") from None
    except (CancelledError, OSError) as error:
        raise UserError(f"The Dask cluster was lost ({one_line(error)}): run the analysis again.") from None
    except (ImportError, RuntimeError) as error:
        raise UserError(
            f"The Dask cluster cannot run a job ({one_line(error)}): install this crawlproj on all its machines."
        ) from error
