"""The arrays that an analysis hands to a cluster's workers, in blocks in a table of its own.

The analysis holds a lock for as long as it lives, and whoever finds a table whose lock is free drops it.
"""

import secrets
from collections.abc import Callable
from itertools import count

from crawlproj.store import bulk
from crawlproj.store.database import LOCK_SPACE, Database

SHARING_LOCK = LOCK_SPACE + 21
BLOCK_BYTES = 2**22
_TABLES = """
    select substring(tablename from '\\d+$')::integer from pg_tables
    where schemaname = 'store' and tablename ~ '^blocks_\\d+$' and pg_has_role(tableowner, 'usage')"""


class SharedArrays:
    """The table lasts until `database`, which is for this alone, is closed."""

    def __init__(self, database: Database) -> None:
        database.require_session()
        self._database, self._numbers, self.table = database, count(), secrets.randbits(31)
        database.run("select pg_advisory_lock(%s, %s)", [SHARING_LOCK, self.table])
        database.run(
            f"""create unlogged table store.blocks_{self.table} (
                number integer, block integer, data bytea, primary key (number, block)
            );
            alter table store.blocks_{self.table} alter data set storage external"""
        )

    def add(self, data: memoryview) -> int:
        """Store an array's bytes, and return its number."""
        number = next(self._numbers)
        for block, first in enumerate(range(0, len(data), BLOCK_BYTES)):
            part = data[first : first + BLOCK_BYTES]
            row = bulk.number_field(number, 4), bulk.number_field(block, 4), len(part).to_bytes(4) + part
            bulk.write_rows(self._database, f"store.blocks_{self.table}", [row])
        return number

    def drop(self) -> None:
        self._database.run(f"drop table store.blocks_{self.table}")


def read_array(database: Database, table: int, number: int, take: Callable[[bytes], None]) -> None:
    query = f"select data from store.blocks_{table:d} where number = %s order by block"
    bulk.read_columns(database, query, [number], lambda blocks: take(b"".join(blocks)))


def drop_abandoned(database: Database) -> list[int]:
    """Drop the tables of analyses that were killed, and return the others."""
    used = []
    for table in database.column(_TABLES):
        with database.transaction():
            if database.value("select pg_try_advisory_xact_lock(%s, %s)", [SHARING_LOCK, table]):
                database.run(f"drop table if exists store.blocks_{table}")
            else:
                used.append(table)
    return used
