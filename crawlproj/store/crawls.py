"""The named crawls of a database: find, make, lock and delete them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from psycopg2.extras import Json

from crawlproj import __version__
from crawlproj.errors import UserError
from crawlproj.store.database import LOCK_SPACE, WRITING, Database

OPENING = LOCK_SPACE - 2
LOCK_SECONDS = 2.0  # the server takes a moment to notice that a killed process is gone
RUNNING = f"""exists (
    select from pg_locks where locktype = 'advisory' and granted and classid = {LOCK_SPACE} and objid = c.id::oid
        and database = (select oid from pg_database where datname = current_database())
) as running"""


@dataclass(frozen=True)
class Crawl:
    id: int
    name: str
    spider: str
    arguments: dict[str, Any]
    seeds: list[str]
    domains: list[str] | None
    adopted: list[str]
    rules: dict[str, Any]
    settings: dict[str, Any]
    version: str
    created_at: datetime
    started_at: datetime
    updated_at: datetime
    ending: str | None
    failure: str | None  # the cause, if the last run failed
    bare_seeds: list[str]  # see crawling/bare_seeds.py
    running: bool


_SELECT = f"select {', '.join(field.name for field in fields(Crawl)[:-1])}, {RUNNING} from store.crawls c"


def all_crawls(database: Database) -> list[Crawl]:
    return [Crawl(*row) for row in database.rows(f"{_SELECT} order by name")]


def find_crawl(database: Database, name: str) -> Crawl | None:
    return next((Crawl(*row) for row in database.rows(f"{_SELECT} where name = %s", [name])), None)


def get_crawl(database: Database, name: str) -> Crawl:
    if crawl := find_crawl(database, name):
        return crawl
    names = [row.name for row in database.rows("select name from store.crawls order by name")]
    cure = f"choose one of {', '.join(names)}" if names else "start one with `crawlproj crawl domain -a seeds=URL`"
    raise UserError(f"There is no crawl named {name!r}: {cure}.")


def ensure_crawl(database: Database, name: str, spider: str, arguments: dict[str, Any]) -> Crawl:
    """Return the crawl of that name, made now if there was none, and refuse one that is defined otherwise."""
    if not name.strip() or not name.isprintable() or len(name) > 200:
        raise UserError(f"{name[:40]!r} cannot name a crawl: use 1 to 200 printable characters.")
    database.require_session()  # before a crawl is made that could not be locked
    database.run(
        "insert into store.crawls (name, spider, arguments, version) values (%s, %s, %s, %s) on conflict do nothing",
        [name, spider, Json(arguments), __version__],
    )
    crawl = get_crawl(database, name)
    if crawl.spider != spider:
        raise UserError(f"The crawl {name!r} was made by {crawl.spider}, not {spider}: choose another name.")
    for key in sorted(crawl.arguments.keys() | arguments.keys()):
        if (before := crawl.arguments.get(key)) != arguments.get(key):
            raise UserError(f"The crawl {name!r} was made with {key}={before}: keep that, or choose another name.")
    return crawl


def lock_crawl(database: Database, crawl: Crawl, shared: bool = False) -> None:
    """Keep others from running the crawl until this connection closes. Only the workers of a fleet share the lock."""
    database.require_session()
    if shared:
        # A worker that stalls within a transaction, or stops reading a commit's result, must not hold up the others.
        database.run(
            "set idle_in_transaction_session_timeout = '5s'; set tcp_user_timeout = '10s'; set idle_session_timeout = 0"
        )
    deadline = time.monotonic() + LOCK_SECONDS
    while not database.value(f"select pg_try_advisory_lock{'_shared' * shared}(%s, %s)", [LOCK_SPACE, crawl.id]):
        if time.monotonic() > deadline:
            raise UserError(f"The crawl {crawl.name!r} is already running: wait for it to end, or stop it first.")
        time.sleep(0.05)


@contextmanager
def opening(database: Database, crawl: Crawl) -> Iterator[None]:
    """Let one process at a time begin a run of the crawl. Workers commit meanwhile, but its seeds and scope stay."""
    keys = [OPENING, crawl.id, WRITING, crawl.id]
    database.run("select pg_advisory_lock(%s, %s); select pg_advisory_lock_shared(%s, %s)", keys)
    yield
    database.run("select pg_advisory_unlock(%s, %s); select pg_advisory_unlock_shared(%s, %s)", keys)


def delete_crawl(database: Database, crawl: Crawl) -> None:
    """Remove the crawl's rows from every table that has a `crawl_id`."""
    lock_crawl(database, crawl)
    tables = database.rows(
        """select c.oid::regclass::text as name from pg_class c join pg_attribute a on a.attrelid = c.oid
        where c.relnamespace = 'store'::regnamespace and c.relkind = 'r' and a.attname = 'crawl_id'"""
    )
    with database.transaction():
        for table in tables:
            database.run(f"delete from {table.name} where crawl_id = %s", [crawl.id])
        database.run("delete from store.crawls where id = %s", [crawl.id])
    database.run("select pg_advisory_unlock(%s, %s)", [LOCK_SPACE, crawl.id])


def rename_crawl(database: Database, crawl: Crawl, name: str) -> None:
    database.run("update store.crawls set name = %s where id = %s", [name, crawl.id])
