"""COPY for millions of rows: Arrow tables as CSV, and lists of numbers in PostgreSQL's binary form."""

import struct
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from itertools import islice, pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from crawlproj.store.database import Database, Parameters

ROWS_AT_ONCE = 50_000
BYTES_AT_ONCE = 16 * 2**20
NULL = b"\xff\xff\xff\xff"
_HEADER, _TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"
_ARRAY_HEADER = 20  # bytes, with one dimension
_ROW_OVERHEAD = 100  # bytes that Python adds to a row and its fields
_TYPE_OIDS = {"i2": 21, "i4": 23, "i8": 20, "f8": 701}


def write_table(database: Database, name: str, table: pa.Table, **constants: int | str) -> None:
    """Append the rows to the table of that name, with further columns that are the same in each."""
    for first in range(0, len(table), ROWS_AT_ONCE):
        rows, text = table.slice(first, ROWS_AT_ONCE), BytesIO()
        for column, value in constants.items():
            rows = rows.append_column(column, pa.repeat(value, len(rows)))
        pyarrow.csv.write_csv(rows, text, pyarrow.csv.WriteOptions(include_header=False))
        _copy_in(database, f"{name} ({', '.join(rows.column_names)})", "csv", text.getvalue())


def read_table(database: Database, query: str, parameters: Parameters, schema: pa.Schema) -> pa.Table:
    parts = [schema.empty_table()]
    read_batches(database, query, parameters, schema, parts.append)
    return pa.concat_tables(parts)


def read_batches(
    database: Database, query: str, parameters: Parameters, schema: pa.Schema, take: Callable[[pa.Table], None]
) -> None:
    nulls = {"null_values": [""], "strings_can_be_null": True, "quoted_strings_can_be_null": False}
    options = {
        "read_options": pyarrow.csv.ReadOptions(column_names=schema.names, block_size=2**24),
        "parse_options": pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=schema, true_values=["t"], false_values=["f"], **nulls
        ),
    }

    def parse(rows: list[bytes]) -> None:
        take(pyarrow.csv.read_csv(pa.py_buffer(b"".join(rows)), **options))

    _copy_out(database, query, parameters, "csv", parse)


def write_rows(database: Database, target: str, rows: Iterable[tuple[bytes, ...]]) -> None:
    """Append rows to a table or its listed columns. A field comes from `number_field` or `list_fields`, or is NULL."""
    encoded = (struct.pack(">h", len(fields)) + b"".join(fields) for fields in rows)
    while batch := b"".join(islice(encoded, ROWS_AT_ONCE)):
        _copy_in(database, target, "binary", _HEADER + batch + _TRAILER)


def number_field(number: int, width: int) -> bytes:
    return width.to_bytes(4) + number.to_bytes(width, signed=True)


def text_field(text: str) -> bytes:
    return len(data := text.encode()).to_bytes(4) + data


def _cells(kind: str) -> np.dtype[Any]:
    return np.dtype([("width", ">i4"), ("value", f">{kind}")])


def list_fields(starts: NDArray[Any], values: NDArray[Any], width: int) -> Iterator[bytes]:
    """Yield an array field for each row of a sparse matrix that is not empty."""
    kind = f"{'f' if values.dtype.kind == 'f' else 'i'}{width}"
    for first in range(0, len(starts) - 1, ROWS_AT_ONCE):
        bounds = np.unique(starts[first : first + ROWS_AT_ONCE + 1]).astype(np.int64)
        cells = np.empty(bounds[-1] - bounds[0], _cells(kind))
        cells["width"], cells["value"] = width, values[bounds[0] : bounds[-1]]
        data, step, oid = cells.tobytes(), cells.itemsize, _TYPE_OIDS[kind]
        for start, end in pairwise(((bounds - bounds[0]) * step).tolist()):
            yield struct.pack(">6i", _ARRAY_HEADER + end - start, 1, 0, oid, (end - start) // step, 1) + data[start:end]


def read_columns(database: Database, query: str, parameters: Parameters, take: Callable[..., None]) -> None:
    """Call `take` for each batch of rows, with a list of binary fields for each column. A null is empty."""
    size_at = struct.Struct(">i").unpack_from

    def split(rows: list[bytes]) -> None:
        rows[0] = rows[0].removeprefix(_HEADER)
        if not (rows := rows[:-1] if rows[-1] == _TRAILER else rows):
            return
        columns: list[list[bytes]] = [[] for _ in range(int.from_bytes(rows[0][:2]))]
        for row in rows:
            end = 2
            for column in columns:
                start, (size,) = end + 4, size_at(row, end)
                end = start + size if size > 0 else start
                column.append(row[start:end])
        take(*columns)

    _copy_out(database, query, parameters, "binary", split)


def numbers(fields: list[bytes], width: int) -> NDArray[Any]:
    return np.frombuffer(b"".join(fields), f">i{width}").astype(f"i{width}")


def lists(fields: list[bytes], width: int, kind: str = "i") -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the lengths of the array fields, and all their values. The `kind` of floats is `f`."""
    bodies = [field[_ARRAY_HEADER:] for field in fields]
    lengths = np.fromiter(map(len, bodies), np.int64, len(bodies)) // (4 + width)
    return lengths, np.frombuffer(b"".join(bodies), _cells(f"{kind}{width}"))["value"].astype(f"{kind}{width}")


def _copy_in(database: Database, target: str, form: str, data: bytes) -> None:
    with database.connection.cursor() as cursor:
        cursor.copy_expert(f"copy {target} from stdin (format {form})", BytesIO(data), 2**18)


def _copy_out(
    database: Database, query: str, parameters: Parameters, form: str, take: Callable[[list[bytes]], None]
) -> None:
    """The server sends each row as a message of its own, so a batch ends between rows."""
    rows: list[bytes] = []
    size = 0

    def write(row: bytes) -> None:
        nonlocal rows, size
        rows.append(row)
        size += len(row) + _ROW_OVERHEAD
        if size > BYTES_AT_ONCE:
            take(rows)
            rows, size = [], 0

    with database.connection.cursor() as cursor:
        sink: Any = SimpleNamespace(write=write)
        cursor.copy_expert(cursor.mogrify(f"copy ({query}) to stdout (format {form})", parameters), sink)
    if rows:
        take(rows)
