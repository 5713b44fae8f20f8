"""Write a table to a file, in the format that the file's name asks for."""

import gzip
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedWriter
from pathlib import Path
from typing import IO, cast

from crawlproj.errors import UserError, one_line
from crawlproj.formats.networks import NETWORK_WRITERS, Network
from crawlproj.runtime.terminal import printable
from crawlproj.store.queries.tables import Table


def _write_parquet(table: Table, file: IO[bytes]) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema, written = table.arrow_schema(), 0
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for rows in table.batches():
            writer.write_batch(pa.record_batch(list(zip(*rows, strict=True)), schema=schema))
            written += len(rows)
    return written


WRITERS: dict[str, Callable[[Table, IO[bytes]], int]] = {
    ".csv": lambda table, file: table.write_delimited(file, ","),
    ".tsv": lambda table, file: table.write_delimited(file, "\t"),
    ".jsonl": Table.write_json_lines,
    ".parquet": _write_parquet,
}


class _Terminal:
    """A terminal, which must not take crawled text for commands. The server sends a row at a time."""

    def write(self, row: bytes) -> None:
        print(printable(row.decode().removesuffix("\n")))


def format_of(path: Path) -> str:
    """Return the extension that names the format, in lower case and less any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_format(path: Path) -> None:
    if format_of(path) not in (known := [*WRITERS, *NETWORK_WRITERS]):
        raise UserError(f"The format of {path.name} is unknown: end the name in one of {', '.join(known)}.")


def export_network(network: Network, path: Path) -> int:
    """Write the network, and return the number of edges."""
    with replacing(path) as file:
        return NETWORK_WRITERS[format_of(path)](network, file)


def export(table: Table, path: Path | None) -> int:
    """Write the table, as CSV on standard output if there is no path, and return the number of rows."""
    if path is None:
        return WRITERS[".csv"](table, cast(IO[bytes], _Terminal()) if sys.stdout.isatty() else sys.stdout.buffer)
    check_format(path)
    with replacing(path) as file:
        return WRITERS[format_of(path)](table, file)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is whole, compressed if the name ends in `.gz`."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            if path.suffix.lower() == ".gz":
                with BufferedWriter(gzip.GzipFile(path.name, "wb", 4, file), 2**20) as packed:
                    yield packed
            else:
                yield file
        draft.replace(path)
    except OSError as error:
        raise UserError(f"{path} cannot be written ({one_line(error)}): choose another place.") from error
    finally:
        if draft.exists():
            draft.unlink()
