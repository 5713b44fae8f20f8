"""The crawl in the database, from the moment it is locked until the run ends."""

import atexit
from contextlib import ExitStack
from typing import Any

from scrapy.settings import BaseSettings

from crawlproj.engine.definition import open_crawl
from crawlproj.engine.settings_check import in_fleet
from crawlproj.frontier.definition import Definition
from crawlproj.frontier.writer import BatchWriter
from crawlproj.store.async_database import AsyncDatabase
from crawlproj.store.crawling.runs import begin_run, discard_if_never_run
from crawlproj.store.database import Database


class Record:
    def __init__(self, settings: BaseSettings, definition: Definition) -> None:
        """Lock the crawl. If this is its first worker, no other joins until `begin`."""
        self.definition, self.connection = definition, Database(settings["DATABASE_URL"])
        self._opening = ExitStack()
        try:
            self.crawl = self._opening.enter_context(open_crawl(self.connection, definition, in_fleet(settings)))
        except BaseException:
            self.connection.close()
            raise
        patience = settings.getfloat("DATABASE_PATIENCE")
        self.database = AsyncDatabase(self.connection, self.crawl, patience, in_fleet(settings))
        self.writer = BatchWriter(self.database)
        # Scrapy tells no component when a later one fails to start.
        atexit.register(self._abandon)

    def begin(self, rules: dict[str, Any], settings: dict[str, Any], retry_errors: bool) -> ExitStack:
        """Store how the run is set up. Other workers may join once the result has been exited."""
        begin_run(self.connection, self.crawl, rules, settings, retry_errors)
        atexit.unregister(self._abandon)
        return self._opening

    def store_pause(self, name: str, until: float) -> None:
        self.writer.batch.pauses[name] = until

    def store_domain(self, domain: str) -> None:
        self.writer.batch.adopted.append(domain)

    def _abandon(self) -> None:
        with self.connection:
            discard_if_never_run(self.connection, self.crawl.id)
