"""A crawl in a notebook: its analysis, its tables, and its graph as a sparse matrix.

with Study("example") as study:
    ranks, links = study.table("ranks"), study.matrix()
"""

import sys
from datetime import datetime
from typing import Any, Self

import pyarrow as pa

from crawlproj.analysis.options import Options
from crawlproj.errors import UserError
from crawlproj.runtime.stages import shown_stages
from crawlproj.runtime.terminal import printable
from crawlproj.store.analysis.names import AnalysisKey, checked_name, stored_analyses, stored_summary
from crawlproj.store.analysis.results import read_matrix
from crawlproj.store.bulk import read_table
from crawlproj.store.crawls import get_crawl
from crawlproj.store.database import Database
from crawlproj.store.queries.tables import RESULTS, open_table, with_field_columns


class Study:
    """One crawl. `database` is a URL or an open Database; by default it is the one that the commands use.

    `analysis` names the analysis that is made and read. Without it, that is the crawl's unnamed one.
    """

    def __init__(
        self, name: str, database: Database | str | None = None, progress: bool = True, analysis: str | None = None
    ) -> None:
        self.analysis = checked_name(analysis)
        self.database = database if isinstance(database, Database) else Database(database)
        self._borrowed, self._progress = database is self.database, progress
        try:
            self.crawl = get_crawl(self.database, name)
        except UserError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._borrowed:
            self.database.close()

    def analyze(self, *, scheduler: Any = None, **options: Any) -> dict[str, Any]:
        """Analyse afresh, with the options of `crawlproj analyze`, store the results and return the summary.

        `scheduler` is a Dask client, or the address of its scheduler.
        """
        chosen, crawl = Options(**options), get_crawl(self.database, self.crawl.name)
        from crawlproj.analysis.run import analyse  # numba takes a moment to import

        with shown_stages(self._progress) as stage:
            return analyse(self.database, crawl, self.analysis, chosen, stage, self._say, scheduler)

    def _say(self, text: str) -> None:
        if self._progress:
            print(printable(text), file=sys.stderr, flush=True)

    def summary(self) -> dict[str, Any]:
        """Return what `analyze --json` printed last. Like `table` and `matrix`, it analyses if that was never done."""
        return stored_summary(self.database, self.crawl, self.analysis) or self.analyze()

    def analyses(self) -> list[str]:
        """Return the names under which analyses of the crawl are kept."""
        return [stored.name for stored in stored_analyses(self.database, self.crawl) if stored.name]

    def is_stale(self) -> bool:
        """Say whether the crawl has been written to since it was last analysed."""
        analysed_at = datetime.fromisoformat(self.summary()["analysed_at"])
        return get_crawl(self.database, self.crawl.name).updated_at > analysed_at

    def table(self, name: str, as_of: datetime | None = None) -> pa.Table:
        """Return any table that `export` writes."""
        table = open_table(self.database, self.crawl, name, as_of, self.analysis)
        if name in RESULTS:
            self.summary()
        table = with_field_columns(table, self.crawl)
        return read_table(self.database, table.query, None, table.arrow_schema())

    def matrix(self, name: str = "edges") -> Any:
        """Return `edges`, or the symmetric `cocitations`, as a scipy csr_array. Row i is row i of `ranks`."""
        if name not in ("edges", "cocitations"):
            raise UserError(f"There is no matrix named {name!r}: choose edges or cocitations.")
        matrix = read_matrix(self.database, AnalysisKey(self.crawl.id, self.analysis), name, self.summary()["nodes"])
        return matrix if name == "edges" else matrix + matrix.T
