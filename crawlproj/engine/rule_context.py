"""What a rule may use of the crawl."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from crawlproj.engine.internal_requests import InternalRequests
from crawlproj.frontier.enqueuer import Enqueuer
from crawlproj.frontier.rules import Rules
from crawlproj.frontier.scope import Scope
from crawlproj.frontier.writer import BatchWriter
from crawlproj.items import ORPHAN_DEPTH, Kind
from crawlproj.store.async_database import AsyncDatabase
from crawlproj.store.crawling.pending import StoredRobots, pages_of_host, stored_robots
from crawlproj.store.crawling.session_ids import SessionId, session_ids


class RuleStore:
    """What rules read from the database and write to it."""

    def __init__(self, database: AsyncDatabase, writer: BatchWriter) -> None:
        self._database, self._writer = database, writer
        self._enqueuer = Enqueuer(database.crawl.id, writer, Rules())  # the rules are asked before the fetch

    async def robots(self, site_id: int) -> StoredRobots | None:
        return await self._database.call(stored_robots, site_id)

    def save_robots(self, site_id: int, fetched_at: datetime, crawl_delay: float, body: bytes) -> None:
        row = {"id": site_id, "fetched_at": fetched_at, "crawl_delay": crawl_delay, "body": body.hex()}
        self._writer.batch.robots[site_id] = row

    def add_sitemap(self, url: str) -> None:
        self._enqueuer.offer(self._enqueuer.target(url, ORPHAN_DEPTH, kind=Kind.SITEMAP), None)

    async def session_ids(self) -> list[SessionId]:
        return await self._database.call(session_ids)

    def save_session_id(self, origin: str, name: str, evidence: str) -> None:
        self._writer.batch.session_ids.append(SessionId(origin, name, evidence))

    async def pages_of_host(self, origin: str) -> int:
        return await self._database.call(pages_of_host, origin)


@dataclass(frozen=True)
class RuleContext:
    scope: Scope
    requests: InternalRequests
    set_crawl_delay: Callable[[str, str, float], None]  # given a host, a site's origin and seconds
    store: RuleStore | None  # None under the commands that store nothing
