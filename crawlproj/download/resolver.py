"""Host names to addresses."""

import asyncio
import socket
from collections.abc import Mapping
from functools import cached_property
from ipaddress import ip_address
from itertools import chain, zip_longest

import aiodns

from crawlproj.download.errors import FetchError, NoSuchHostError
from crawlproj.parsing.domains import is_address

NO_SUCH_NAME = (aiodns.error.ARES_ENOTFOUND, aiodns.error.ARES_ENODATA, aiodns.error.ARES_EBADNAME)


class Resolver:
    def __init__(self, overrides: Mapping[str, str | list[str]]) -> None:
        self._overrides = {
            host.lower(): [value] if isinstance(value, str) else value for host, value in overrides.items()
        }
        self._at_once = asyncio.Semaphore(100)

    async def addresses(self, host: str) -> list[str]:
        """Return the host's addresses, IPv4 and IPv6 by turns, in an order that all of a server's names share."""
        found = [host] if is_address(host) else self._overrides.get(host, self._overrides.get("*"))
        if found is None:
            found = await self._look_up(host)
        if not found:
            raise NoSuchHostError
        ips = {getattr(ip, "ipv4_mapped", None) or ip for ip in map(ip_address, found)}
        families = (sorted((ip for ip in ips if ip.version == version), key=int) for version in (4, 6))
        return [str(ip) for ip in chain.from_iterable(zip_longest(*families)) if ip is not None]

    @cached_property
    def _dns(self) -> aiodns.DNSResolver:
        return aiodns.DNSResolver(timeout=3.0, tries=2)

    async def _look_up(self, host: str) -> list[str]:
        try:
            async with self._at_once:
                answer = await self._dns.getaddrinfo(host, type=socket.SOCK_STREAM)
        except aiodns.error.DNSError as error:
            if error.args[0] in NO_SUCH_NAME:
                return []
            raise FetchError(f"the DNS gave no answer ({error.args[-1]})") from error
        return [node.addr[0].decode() for node in answer.nodes]

    async def close(self) -> None:
        if "_dns" in vars(self):
            await self._dns.close()
