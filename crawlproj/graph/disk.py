"""Arrays and tables that lie on disk, and are mapped into memory.

The system reads in what is used, and drops it when memory is short. The files have no names, so each is gone as soon
as its array is, or the process ends in any way. What has been mapped is never written to.
"""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from io import BytesIO
from pathlib import Path
from typing import IO, Any
from weakref import finalize

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from crawlproj.errors import UserError, one_line

SMALL = 2**17  # bytes: this much stays in memory
_FOLDER = ContextVar[Path | None]("folder", default=None)


@contextmanager
def files_in(folder: Path) -> Iterator[None]:
    """Say where this thread puts its arrays. Without that, they stay in memory."""
    with _FOLDER.set(folder):
        yield


class _Bytes:
    """Bytes that are written piece by piece, and move to a file when they are many."""

    closed = False  # Arrow's writers ask

    def __init__(self) -> None:
        self._file: IO[bytes] = BytesIO()
        self._folder = _FOLDER.get()

    def write(self, data: Any) -> None:
        try:
            if self._folder and isinstance(self._file, BytesIO) and self._file.tell() + memoryview(data).nbytes > SMALL:
                held, self._file = self._file.getvalue(), tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
                finalize(self, self._file.raw.close)
                self._file.write(held)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise UserError(
                f"The links cannot be kept in {self._folder} ({one_line(error)}): "
                "make room there, or set CRAWLPROJ_SCRATCH to another folder."
            ) from error

    def buffer(self) -> mmap.mmap | bytearray:
        if isinstance(self._file, BytesIO):
            return bytearray(self._file.getbuffer())
        return mmap.mmap(self._file.fileno(), 0, trackfd=False)


class Spool:
    """An array that is made by appending."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._bytes, self._dtype, self._length = _Bytes(), dtype, 0

    def __len__(self) -> int:
        return self._length

    def append(self, values: Any) -> None:
        self._bytes.write(np.ascontiguousarray(values, self._dtype).data)
        self._length += len(values)

    def array(self) -> NDArray[Any]:
        return np.frombuffer(self._bytes.buffer(), self._dtype)


class TableSpool:
    """A table that is made by appending. Each piece stays a chunk of its own."""

    def __init__(self, schema: pa.Schema) -> None:
        self._bytes = _Bytes()
        self._writer = pa.ipc.new_stream(self._bytes, schema)

    def append(self, table: pa.Table) -> None:
        self._writer.write_table(table)

    def table(self) -> pa.Table:
        self._writer.close()
        return pa.ipc.open_stream(pa.py_buffer(self._bytes.buffer())).read_all()


def mapping_of(array: NDArray[Any]) -> mmap.mmap | None:
    """Return the mapped file that holds the array, if one does."""
    owner: Any = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    return owner if isinstance(owner, mmap.mmap) else None


def joined(parts: Iterable[Any], dtype: DTypeLike) -> NDArray[Any]:
    spool = Spool(dtype)
    for part in parts:
        spool.append(part)
    return spool.array()


def on_disk(array: NDArray[Any]) -> NDArray[Any]:
    return array if mapping_of(array) is not None else joined([array], array.dtype)


def column_on_disk(column: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    table = pa.table({"column": column})
    (spool := TableSpool(table.schema)).append(table)
    return spool.table()["column"]


def taken(table: pa.Table, rows: Any) -> pa.Table:
    """Return those rows, on disk. One column at a time is in memory."""
    return pa.table({name: column_on_disk(table[name].take(rows)) for name in table.column_names})
