"""A crawl's connection to the database, on a thread of its own so that the event loop never waits for it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate

import psycopg2

from crawlproj.errors import UserError, one_line
from crawlproj.store.crawls import Crawl, lock_crawl
from crawlproj.store.database import Database, UnreachableError

logger = logging.getLogger(__name__)


class AsyncDatabase:
    def __init__(self, database: Database, crawl: Crawl, patience: float, shared: bool) -> None:
        self.database, self.crawl = database, crawl
        self.reconnections = 0
        self.patience, self.shared = patience, shared
        self._lost_at: float | None = None
        self._thread = ThreadPoolExecutor(1, "database")

    def call[**P, T](
        self, work: Callable[Concatenate[Database, int, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> Awaitable[T]:
        """Run `work(database, crawl_id, ...)`, again after a lost connection, and in the order of the calls."""
        return asyncio.get_running_loop().run_in_executor(self._thread, self._call_with_retries, work, args, kwargs)

    def close(self) -> None:
        self._thread.shutdown()
        self.database.close()

    def _call_with_retries[T](self, work: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]) -> T:
        while True:
            try:
                if self.database.connection.closed:
                    self.database.reconnect()
                    lock_crawl(self.database, self.crawl, self.shared)
                    self.reconnections += 1
                    logger.info("The database is back.")
                result = work(self.database, self.crawl.id, *args, **kwargs)
            except (psycopg2.Error, UnreachableError) as error:
                if not self.database.connection.closed:
                    raise UserError(
                        f"The crawl stopped because the database refused a write ({one_line(error)}): "
                        "see to that, then run the same command to carry on."
                    ) from error
                self._wait_or_give_up(error)
            else:
                self._lost_at = None
                return result

    def _wait_or_give_up(self, error: Exception) -> None:
        if self._lost_at is None:
            self._lost_at = time.monotonic()
            logger.warning("Lost the database (%s); waiting up to %g s for it.", one_line(error), self.patience)
        if time.monotonic() - self._lost_at >= self.patience:
            raise UserError(
                f"The crawl stopped because the database was away for {self.patience:g} s: "
                "start it, then run the same command to carry on."
            ) from error
        time.sleep(0.2)
