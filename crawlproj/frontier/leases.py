"""Which sites this process may work on."""

from collections.abc import Collection
from typing import NamedTuple

from crawlproj.items import Site, Target
from crawlproj.store.async_database import AsyncDatabase
from crawlproj.store.crawling.changes import Gain
from crawlproj.store.crawling.pending import waiting_sites


class Claim(NamedTuple):
    sites: list[Site]
    more_work: bool  # the crawl has work beyond the sites that were active
    more_free: bool  # and some of it is not another worker's


class Leases:
    """A process that crawls alone may work on every site. `fleet.worker.Worker` shares them with others."""

    worker_id: int | None = None

    def __init__(self, database: AsyncDatabase) -> None:
        self._database = database

    @property
    def expects_seeds(self) -> bool:
        return False

    @property
    def budget_spent(self) -> bool:
        """Whether the workers have together made all the requests that the run may make."""
        return False

    async def claim(self, active: Collection[int], room: int, probe: bool) -> Claim:
        """Take up to `room` more sites that have pending URLs, and with `probe` also those that are set aside."""
        sites, more = await self._database.call(waiting_sites, active, room, probe)
        return Claim(sites, more, more)

    async def check_site(self, target: Target) -> None:
        """Raise NotLeasedError unless this process may ask the URL's site for anything, robots.txt included."""

    async def check_budget(self, target: Target) -> None:
        """Count the request against the budget that workers share, or raise NotLeasedError if that is spent."""

    def notify_pending(self, sites: dict[int, Gain]) -> None:
        """Learn of sites outside this frontier that have gained pending URLs."""
