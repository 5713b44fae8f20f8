"""Where a request goes: to an address that has been checked, directly or through a proxy."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from urllib.request import getproxies, proxy_bypass

from crawlproj.download.addresses import Reach, permitted, reach_of
from crawlproj.download.fetch import FetchError, RefusedError, Route
from crawlproj.download.resolver import Resolver
from crawlproj.items import Skip
from crawlproj.parsing.domains import own_domain, within
from crawlproj.parsing.urls import host_of
from crawlproj.recent import Recent

KEEP_SECONDS = 300.0
REASON = "address"


@dataclass(slots=True)
class Answer:
    addresses: list[str]  # the first is in use
    expires: float


class Router:
    def __init__(self, resolver: Resolver, use_proxies: bool) -> None:
        self._resolver = resolver
        self._proxies = getproxies() if use_proxies else {}
        self._answers: Recent[str, Answer] = Recent(20_000)
        self._seed_hosts: set[str] = set()
        self._domains: set[str] = set()
        self._unresolved_seeds: set[str] = set()
        self._seed_reaches: set[Reach] = set()
        self._surveying = asyncio.Lock()

    def trust(self, seeds: Iterable[str], domains: Iterable[str] = ()) -> None:
        """Learn the seeds and the domains that the user named, which decide what private addresses are allowed."""
        hosts = {host_of(seed) for seed in seeds} - self._seed_hosts
        self._seed_hosts |= hosts
        self._unresolved_seeds |= hosts
        self._domains.update(domains)

    async def route(self, url: str, proxy: str | None = None) -> Route:
        host = host_of(url)
        if proxy is None and self._proxies and not proxy_bypass(url.split("/", 3)[2]):
            proxy = self._proxies.get(url.partition(":")[0])
        answer = self._answers.get(host)
        if answer is None or answer.expires < time.monotonic():
            try:
                addresses = await self._allowed(host)
            except FetchError:
                if not proxy or "." not in host:
                    raise
                addresses = [host]  # behind a proxy, outside names often resolve only there
            if answer and answer.addresses[0] in addresses:
                addresses.sort(key=answer.addresses[0].__ne__)
            answer = self._answers[host] = Answer(addresses, time.monotonic() + KEEP_SECONDS)
        if answer.addresses[0] == host and not proxy:
            await self._allowed(host)  # an address, or a name that only a proxy knew
        return Route(host, answer.addresses[0], proxy)

    def unreachable(self, route: Route) -> None:
        """Try the host's next address from now on."""
        if (answer := self._answers.get(route.host)) and answer.addresses[0] == route.server:
            answer.addresses.append(answer.addresses.pop(0))

    async def _allowed(self, host: str) -> list[str]:
        reaches = await self._reaches(host)
        if Reach.PUBLIC in reaches.values():
            return [address for address, reach in reaches.items() if reach is Reach.PUBLIC]
        await self._survey_seeds(set(reaches.values()) - {Reach.NEVER})
        ours = host in self._seed_hosts or within(host, self._domains | set(map(own_domain, self._seed_hosts)))
        if allowed := [address for address, reach in reaches.items() if permitted(reach, self._seed_reaches, ours)]:
            return allowed
        address, reach = next(iter(reaches.items()))
        raise RefusedError(Skip(REASON, f"{host} is on a {reach.value} address, {address}"))

    async def _reaches(self, host: str) -> dict[str, Reach]:
        reaches = {address: reach_of(address) for address in await self._resolver.addresses(host)}
        # Only a seed's first answer counts: a later one may be an attempt to turn the crawler on this network.
        if host in self._unresolved_seeds:
            self._unresolved_seeds.remove(host)
            if Reach.PUBLIC not in reaches.values():
                self._seed_reaches.update(reaches.values())
        return reaches

    async def _survey_seeds(self, wanted: set[Reach]) -> None:
        """Resolve seeds until one is on an address of a wanted kind, or none is left."""

        async def survey(host: str) -> None:
            with suppress(FetchError):
                await self._reaches(host)
            self._unresolved_seeds.discard(host)

        while wanted and self._unresolved_seeds and not wanted & self._seed_reaches:
            async with self._surveying:
                await asyncio.gather(*map(survey, list(islice(self._unresolved_seeds, 100))))
