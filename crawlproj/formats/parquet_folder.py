"""An analysed graph as a folder of Parquet files, which other engines read in parallel."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from crawlproj.errors import UserError, one_line
from crawlproj.store.analysis.names import AnalysisKey
from crawlproj.store.analysis.results import EDGE_SCHEMA, read_edges
from crawlproj.store.bulk import read_batches
from crawlproj.store.queries.tables import Table

ROWS_PER_FILE = 1_000_000
_OWN = re.compile(r"(nodes|edges)(/part-\d+\.parquet)?|(.*/)?\.DS_Store")


class _Parts:
    """Numbered files of one table. An empty table has one too, for its columns."""

    def __init__(self, folder: Path, schema: pa.Schema) -> None:
        folder.mkdir()
        self._folder, self._waiting, self._files, self.rows = folder, schema.empty_table(), 0, 0

    def add(self, table: pa.Table) -> None:
        self._waiting, self.rows = pa.concat_tables([self._waiting, table]), self.rows + len(table)
        while len(self._waiting) > ROWS_PER_FILE:
            self.write()

    def write(self) -> None:
        path = self._folder / f"part-{self._files:05}.parquet"
        pq.write_table(self._waiting.slice(0, ROWS_PER_FILE), path, compression="zstd")
        self._waiting, self._files = self._waiting.slice(ROWS_PER_FILE), self._files + 1


def export_folder(nodes: Table, key: AnalysisKey, folder: Path) -> tuple[int, int]:
    """Write nodes/ and edges/ as they stand at one moment, and return how many of each there are."""
    database, schema = nodes.database, nodes.arrow_schema()
    with _replacing(folder) as draft, database.snapshot():
        node_parts, edge_parts = _Parts(draft / "nodes", schema), _Parts(draft / "edges", EDGE_SCHEMA)
        read_batches(database, nodes.query, None, schema, node_parts.add)
        node_parts.write()
        read_edges(database, key, edge_parts.add)
        edge_parts.write()
    return node_parts.rows, edge_parts.rows


def check_folder(folder: Path) -> None:
    """Only an earlier export may be replaced."""
    if folder.is_file() or not all(_OWN.fullmatch(str(path.relative_to(folder))) for path in folder.rglob("*")):
        raise UserError(f"{folder} holds something other than an exported graph: name a new or empty folder.")


@contextmanager
def _replacing(folder: Path) -> Iterator[Path]:
    """Give a folder whose tables take the place of those in `folder` only once they are whole."""
    folder = folder.resolve()
    draft = folder.with_name(f".{folder.name}.part")
    try:
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        yield draft
        check_folder(folder)
        folder.mkdir(exist_ok=True)
        for name in ("nodes", "edges"):
            if (folder / name).exists():
                shutil.move(folder / name, draft / f"old-{name}")
        for name in ("nodes", "edges"):
            shutil.move(draft / name, folder / name)
    except OSError as error:
        raise UserError(f"{folder} cannot be written ({one_line(error)}): choose another place.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
