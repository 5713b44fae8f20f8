"""Detect a pooler, such as PgBouncer in transaction mode, that does not give a connection a session of its own."""

import selectors
from contextlib import closing

import psycopg2
from psycopg2.extensions import POLL_OK, POLL_READ
from psycopg2.extensions import connection as Connection  # noqa: N812

ROUNDS = 5
WAIT_SECONDS = 2.0


def shares_sessions(connection: Connection, url: str) -> bool:
    """Say whether the connection's statements run in several sessions, or in one that another connection also gets.

    No pooler reports its mode, so this compares the ids of the server's processes. It must run outside a transaction.
    """
    own = _session(connection)
    if own == connection.info.backend_pid:  # a pooler makes this number up
        return False
    try:
        with closing(psycopg2.connect(url, async_=True)) as other:
            _wait(other)
            # A pooler that reuses its latest session gives ours to the other connection. One that takes its sessions
            # in turn, or at random, gives us another.
            return any(
                _session(other) == own or _session(connection) != own or _session(connection) != own
                for _ in range(ROUNDS)
            )
    except TimeoutError, psycopg2.OperationalError:
        # The pool is full. In transaction mode, the session that we have just used would have been free.
        return False


def _session(connection: Connection) -> int:
    with connection.cursor() as cursor:
        cursor.execute("select pg_backend_pid()")
        if connection.async_:
            _wait(connection)
        [(pid,)] = cursor.fetchall()
        return int(pid)


def _wait(connection: Connection) -> None:
    while (state := connection.poll()) != POLL_OK:
        with selectors.DefaultSelector() as selector:
            selector.register(connection, selectors.EVENT_READ if state == POLL_READ else selectors.EVENT_WRITE)
            if not selector.select(WAIT_SECONDS):
                raise TimeoutError
