"""The servers that are leased to this worker. All of a crawl's sites on one server gather at the worker that has it."""

import asyncio
from collections.abc import Collection

from crawlproj.download.errors import NotLeasedError
from crawlproj.fleet.redis_client import RedisClient
from crawlproj.fleet.turns import KEY_SECONDS


class ServerLeases:
    def __init__(self, redis: RedisClient, worker: int, crawl: str) -> None:
        self._redis, self._worker, self._crawl = redis, str(worker), crawl
        self._of_site: dict[int, str] = {}
        self._leased: set[str] = set()
        self._shed: set[int] = set()  # sites that are to leave

    def count(self, sites: Collection[int]) -> int:
        """Return how many servers these sites keep busy. One that is not yet resolved counts as a server."""
        return len({self._of_site.get(site, site) for site in sites if site not in self._shed})

    async def lease(self, site: int, server: str) -> None:
        """Lease the site's server, or raise to send the site where it belongs."""
        if site in self._shed:
            self._shed.remove(site)
            raise NotLeasedError
        if server not in self._leased:
            holder = await self._lease(server)
            if holder != self._worker:
                raise NotLeasedError(successor=int(holder))
            self._leased.add(server)
        self._of_site[site] = server

    async def renew(self) -> None:
        servers = list(self._leased)
        holders = await asyncio.gather(*map(self._lease, servers))
        self._leased -= {server for server, holder in zip(servers, holders, strict=True) if holder != self._worker}

    def shed(self, number: int) -> None:
        """Give up so many servers, for workers that have fewer."""
        leaving = set(list(self._leased)[: max(number, 0)])
        self._shed |= {site for site, server in self._of_site.items() if server in leaving}
        self.release(keep=self._of_site.keys() | self._shed)

    def release(self, keep: Collection[int]) -> None:
        """Give up the servers that none of these sites is using."""
        self._shed = {site for site in self._shed if site in keep}
        self._of_site = {site: s for site, s in self._of_site.items() if site in keep and site not in self._shed}
        for server in self._leased - set(self._of_site.values()):
            self._leased.remove(server)
            self._redis.tell("drop", self._worker, f"{self._crawl} {server}")

    def _lease(self, server: str) -> asyncio.Future[str]:
        return self._redis.ask("keep", self._worker, f"{self._crawl} {server}", int(1000 * KEY_SECONDS))
