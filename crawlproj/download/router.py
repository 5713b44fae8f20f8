"""Where a request goes: to an address that has been checked, directly or through a proxy."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from urllib.request import getproxies, proxy_bypass

from crawlproj.download.addresses import Reach, permitted, reach_of
from crawlproj.download.errors import FetchError, RefusedError
from crawlproj.download.resolver import Resolver
from crawlproj.items import Skip
from crawlproj.parsing.domains import own_domain, within
from crawlproj.parsing.urls import host_of
from crawlproj.runtime.cache import RecentCache

KEEP_SECONDS = 300.0
MISSING_SECONDS = 10.0  # for which a name that does not exist is not looked up again
REMEMBERED = 20_000
REASON = "address"


@dataclass(frozen=True, slots=True)
class Route:
    host: str
    address: str | None  # the one that was checked; None if only the proxy can resolve the host
    proxy: str | None = None

    @property
    def server(self) -> str:
        return self.address or self.host


@dataclass(slots=True)
class Answer:
    addresses: list[str]  # those that are allowed; the first is in use
    expires: float
    error: RefusedError | FetchError | None = None  # why there are none


class Router:
    def __init__(self, resolver: Resolver, use_proxies: bool) -> None:
        self._resolver = resolver
        self._proxies = getproxies() if use_proxies else {}
        self._answers: RecentCache[str, Answer] = RecentCache(REMEMBERED)
        self._seed_hosts: set[str] = set()
        self._domains: set[str] = set()
        self._unresolved_seeds: set[str] = set()
        self._without_domain: set[str] = set()  # finding it is slow, and seldom needed
        self._seed_reaches: set[Reach] = set()
        self._surveying = asyncio.Lock()

    def trust(self, seeds: Iterable[str], domains: Iterable[str] = ()) -> None:
        """Learn the seeds and the domains that the user named, which decide what private addresses are allowed."""
        hosts = {host_of(seed) for seed in seeds} - self._seed_hosts
        self._seed_hosts |= hosts
        self._unresolved_seeds |= hosts
        self._without_domain |= hosts
        if hosts:
            self._answers = RecentCache(REMEMBERED)
        self._domains.update(domains)

    async def route(self, url: str, proxy: str | None = None) -> Route:
        host = host_of(url)
        if proxy is None and self._proxies and not proxy_bypass(url.split("/", 3)[2]):
            proxy = self._proxies.get(url.partition(":")[0])
        answer = self._answers.get(host)
        if answer is None or answer.expires < time.monotonic():
            answer = self._answers[host] = await self._answer(host, answer)
        if answer.error is None:
            return Route(host, answer.addresses[0], proxy)
        if proxy and "." in host and isinstance(answer.error, FetchError):
            return Route(host, None, proxy)  # behind a proxy, outside names often resolve only there
        raise answer.error.with_traceback(None)

    def next_address(self, route: Route) -> str:
        """Use the host's next address from now on, since this one took no connection, and return it."""
        answer = self._answers.get(route.host)
        if answer is None or not answer.addresses:
            return route.server
        if answer.addresses[0] == route.address:
            answer.addresses.append(answer.addresses.pop(0))
        return answer.addresses[0]

    async def _answer(self, host: str, earlier: Answer | None) -> Answer:
        known = earlier.addresses if earlier else []
        try:
            addresses = await self._allowed(host)
        except RefusedError as refusal:
            return Answer([], time.monotonic() + KEEP_SECONDS, refusal)
        except FetchError as error:
            # Behind a proxy, outside names may never resolve here.
            seconds = KEEP_SECONDS if self._proxies else MISSING_SECONDS * (error.permanent and not known)
            return Answer(known, time.monotonic() + seconds, error)
        addresses.sort(key=lambda address: address not in known[:1])
        return Answer(addresses, time.monotonic() + KEEP_SECONDS)

    async def _allowed(self, host: str) -> list[str]:
        reaches = await self._reaches(host)
        if Reach.PUBLIC in reaches.values():
            return [address for address, reach in reaches.items() if reach is Reach.PUBLIC]
        await self._survey_seeds(set(reaches.values()) - {Reach.NEVER})
        while Reach.PRIVATE in reaches.values() and self._without_domain:
            self._domains.add(own_domain(self._without_domain.pop()))
        ours = within(host, self._domains)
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
