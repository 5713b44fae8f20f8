"""Several statements that go to the server in one round trip."""

from collections.abc import Callable
from itertools import starmap

from crawlproj.store.database import Database, Parameters


class Script:
    """Outside a transaction, its statements are one. Each of them sees what others have committed before it starts."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._statements: list[bytes] = []

    def run(self, sql: str, parameters: Parameters = None) -> None:
        """Add a statement."""
        with self.database.connection.cursor() as cursor:
            self._statements.append(cursor.mogrify(sql, parameters))

    def send[Row](self, row: Callable[..., Row]) -> list[Row]:
        """Run the statements, and return the result of the last as `Database.fetch` would."""
        with self.database.connection.cursor() as cursor:
            cursor.execute(b";".join(self._statements))
            return list(starmap(row, cursor.fetchall()))
