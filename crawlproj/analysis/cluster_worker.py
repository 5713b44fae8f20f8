"""What a Dask worker does with a job: map the arrays that it names, and run it.

A worker reads an array from PostgreSQL once, onto its own disk, and keeps it until the analysis is over.
"""

import os
import pickle
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

import numpy as np
import psycopg2
from numpy.typing import NDArray

from crawlproj import __version__
from crawlproj.errors import UserError
from crawlproj.graph.blocks import all_true
from crawlproj.graph.disk import Spool, files_in
from crawlproj.services.scratch import scratch_folder
from crawlproj.store.analysis.shared_arrays import drop_abandoned, read_array
from crawlproj.store.database import Database

WATCH_SECONDS = 1
_arrays: dict[int, dict[int, NDArray[np.uint8]]] = {}  # by table and number
_reading = threading.Lock()


@dataclass(frozen=True)
class Source:
    """Where an analysis has put its arrays."""

    url: str = field(repr=False)  # Dask logs the arguments of a job that fails
    table: int
    version: str = __version__

    def connect(self) -> Database:
        return Database(os.environ.get("CRAWLPROJ_DATABASE_URL") or self.url)


def run_job(source: Source, work: bytes, job: bytes) -> Any:
    if source.version != __version__:
        raise UserError(f"It has crawlproj {__version__}, and not {source.version}: install the same on every machine.")
    with files_in(scratch_folder()):
        return _Unpickler(source, work).load()(_Unpickler(source, job).load())


class _Unpickler(pickle.Unpickler):
    def __init__(self, source: Source, data: bytes) -> None:
        super().__init__(BytesIO(data))
        self._source = source

    def persistent_load(self, reference: tuple[int | None, str, int]) -> NDArray[Any]:
        number, dtype, length = reference
        if number is None:
            return all_true(length)
        array = _array(self._source, number).view(dtype)
        if len(array) != length:  # PostgreSQL empties an unlogged table after a crash
            raise UserError("The database has lost the blocks of this analysis: run it again.")
        return array


def _array(source: Source, number: int) -> NDArray[np.uint8]:
    with _reading:
        if source.table not in _arrays:
            _arrays[source.table] = {}
            threading.Thread(target=_forget_at_the_end, args=(source,), daemon=True).start()
        held = _arrays[source.table]
        if number not in held:
            spool = Spool(np.uint8)
            with source.connect() as database:
                if source.table not in drop_abandoned(database):
                    raise UserError("Its database does not hold this analysis: check its CRAWLPROJ_DATABASE_URL.")
                read_array(database, source.table, number, lambda data: spool.append(np.frombuffer(data, np.uint8)))
            held[number] = spool.array()
        return held[number]


def _forget_at_the_end(source: Source) -> None:
    with suppress(UserError, psycopg2.Error), source.connect() as database:  # the next job would meet it, and say so
        while source.table in drop_abandoned(database):
            time.sleep(WATCH_SECONDS)
    with _reading:
        del _arrays[source.table]
