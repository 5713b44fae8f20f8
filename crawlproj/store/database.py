"""A connection to the user's PostgreSQL or the private one, with the schema brought up to date."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib import resources
from itertools import starmap
from typing import Any, Self

import psycopg2
from psycopg2.extensions import connection as Connection  # noqa: N812
from psycopg2.extensions import parse_dsn
from psycopg2.extras import NamedTupleCursor

from crawlproj.errors import UserError, one_line
from crawlproj.services.binaries import OLDEST_VERSION
from crawlproj.services.home import default_home
from crawlproj.services.postgres import Cluster
from crawlproj.store.poolers import shares_sessions

LOCK_SPACE = 0x63726177  # the first key of our advisory locks; the second is a crawl's id, or 0 for the schema
WRITING = LOCK_SPACE - 1  # of the lock that a crawl's workers share to commit, and that other writers hold alone

Parameters = Sequence[Any] | Mapping[str, Any] | None


class UnreachableError(UserError):
    """No connection to the server could be made."""


class Database:
    """One connection. Each statement commits by itself, unless it is inside `transaction`."""

    def __init__(self, url: str | None = None) -> None:
        url = url or os.environ.get("CRAWLPROJ_DATABASE_URL")
        self.cluster = None if url else Cluster(default_home())
        self.url = self.cluster.url if self.cluster else str(url)
        self.connection = self._connect()
        try:
            self._check_server()
            migrate(self)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    def reconnect(self) -> None:
        self.close()
        self.connection = self._connect()

    def run(self, sql: str, parameters: Parameters = None) -> int:
        """Run a statement, and return how many rows it touched."""
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return cursor.rowcount

    def rows(self, sql: str, parameters: Parameters = None) -> list[Any]:
        """Return the result as untyped named tuples. A query whose rows reach other modules uses `fetch`."""
        with self.connection.cursor(cursor_factory=NamedTupleCursor) as cursor:
            cursor.execute(sql, parameters)
            return cursor.fetchall()

    def fetch[Row](self, row: Callable[..., Row], sql: str, parameters: Parameters = None) -> list[Row]:
        """Return the result as instances of `row`, whose fields are the columns in order."""
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return list(starmap(row, cursor.fetchall()))

    def fetch_one[Row](self, row: Callable[..., Row], sql: str, parameters: Parameters = None) -> Row | None:
        """Return the first row as `fetch` would, or None."""
        return next(iter(self.fetch(row, sql, parameters)), None)

    def column(self, sql: str, parameters: Parameters = None) -> list[Any]:
        """Return the first value of each row."""
        return self.fetch(lambda first, *_: first, sql, parameters)

    def value(self, sql: str, parameters: Parameters = None) -> Any:
        """Return the first value of the first row, or None."""
        return self.fetch_one(lambda first, *_: first, sql, parameters)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.connection:
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Let every query see the database as the first one does."""
        with self.transaction():
            self.run("set transaction isolation level repeatable read, read only")
            yield

    def require_session(self) -> None:
        """Refuse a connection that cannot hold a lock from one transaction to the next."""
        if self._shares_sessions:
            raise UserError(
                "DATABASE_URL leads to a pooler in transaction mode, which cannot keep a crawl from running twice at "
                "once: connect to PostgreSQL directly, or use the pooler's session mode."
            )

    @cached_property
    def _shares_sessions(self) -> bool:
        return shares_sessions(self.connection, self.url)

    def _connect(self) -> Connection:
        connection = self.cluster.connect() if self.cluster else _connect_to(self.url)
        connection.autocommit = True
        connection.set_client_encoding("UTF8")
        with connection.cursor() as cursor:
            cursor.execute("set jit = off; set timezone = 'UTC'")
        return connection

    def _check_server(self) -> None:
        if self.connection.server_version < OLDEST_VERSION * 10_000:
            raise UserError(f"The database server is too old: use PostgreSQL {OLDEST_VERSION} or later.")
        if self.connection.get_parameter_status("server_encoding") != "UTF8":
            raise UserError("The database cannot hold all of the web's text: use one made with `createdb -E UTF8`.")


def _connect_to(url: str) -> Connection:
    try:
        options = parse_dsn(url)
    except psycopg2.ProgrammingError:
        # libpq's own message quotes the URL, password and all.
        raise UserError("DATABASE_URL is malformed: write it as postgresql://USER:PASSWORD@HOST/NAME.") from None
    if "@" in options.get("host", "") + options.get("port", "") + options.get("dbname", ""):
        raise UserError("DATABASE_URL is malformed: in a password, write @ as %40 and / as %2F.")
    # Without keep-alives, a server that has vanished would hold a write for hours.
    timeouts: dict[str, Any] = {"connect_timeout": 10, "keepalives_idle": 15, "keepalives_interval": 5}
    try:
        connection: Connection = psycopg2.connect(**timeouts | options)
    except psycopg2.OperationalError as error:
        raise UnreachableError(
            f"The database cannot be reached ({one_line(error)}): check DATABASE_URL and that the server is running."
        ) from None
    return connection


def migrations() -> dict[int, str]:
    """Return each migration's SQL by its number, in order."""
    files = [file for file in resources.files("crawlproj.store.migrations").iterdir() if file.name.endswith(".sql")]
    return dict(sorted((int(file.name.partition("_")[0]), file.read_text("utf-8")) for file in files))


def migrate(database: Database) -> None:
    """Apply the migrations that the database lacks, all or none. Commands that start together take turns."""
    known = migrations()
    try:
        if _applied(database) == set(known):
            return
        with database.transaction():
            database.run("select pg_advisory_xact_lock(%s, 0)", [LOCK_SPACE])
            database.run("create schema if not exists store")
            database.run(
                "create table if not exists store.migrations"
                " (number integer primary key, applied_at timestamptz not null default now())"
            )
            applied = _applied(database)
            if applied - set(known):
                raise UserError("This database was written by a newer crawlproj: upgrade crawlproj to open it.")
            for number in (number for number in known if number not in applied):
                database.run(known[number])
                database.run("insert into store.migrations values (%s)", [number])
    except psycopg2.Error as error:
        raise UserError(
            f"The tables could not be set up ({one_line(error)}): give crawlproj an empty database that its user owns."
        ) from error


def _applied(database: Database) -> set[int]:
    if not database.value("select to_regclass('store.migrations')"):
        return set()
    return set(database.column("select number from store.migrations"))
