"""What a page asks for and is given: which requests are sent at all, and the cache that spares repeats."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any, Self

from crawlproj.items import Resource
from crawlproj.parsing.domains import same_site
from crawlproj.parsing.urls import host_of, origin_of

CACHE_BYTES = 2**27
ENTRY_BYTES = 2_000  # apart from its body
SCRIPT_SECONDS = 86_400.0
DATA_SECONDS = 600.0
FAILURE_SECONDS = 60.0
# The crawler's own headers take the place of these. The last three would turn a GET into another method.
NOT_PASSED_ON = (
    *("user-agent", "sec-", "accept-language", "accept-encoding", "cookie", "host", "connection", "proxy-", "origin"),
    *("referer", "content-length", "transfer-encoding", "upgrade", "te", "expect", "if-", "cache-control", "pragma"),
    *("x-http-method", "x-method-override", "x-original-method"),
)


def longest_reuse(continuous: bool, revisit_days: float) -> float:
    """Return seconds within which no page is due again, so that a revisit never gets the last visit's data."""
    return revisit_days * 86_400 / 16 if continuous else float("inf")


class UnavailableError(Exception):
    """A resource was refused, or could not be fetched. The message says why."""

    def __init__(self, why: str, may_pass: bool = False) -> None:
        super().__init__(why)
        self.may_pass = may_pass


class ForbiddenError(UnavailableError):
    """A rule forbids it. That is not remembered, since a block may be undone at any time."""


@dataclass(frozen=True, slots=True)
class Wanted:
    """A GET request of a page's. Equal ones have one answer."""

    url: str
    is_script: bool
    headers: tuple[tuple[str, str], ...] = ()
    reader: str | None = None  # the origin of the page, if it may read the answer and not just run it
    cross_site: bool = False  # the page is another site's

    @classmethod
    def script(cls, url: str, page_url: str) -> Self:
        return cls(url, True, cross_site=not same_site(host_of(url), host_of(page_url)))

    @classmethod
    def data(cls, url: str, page_url: str, headers: Mapping[str, str]) -> Self:
        """Keep the headers that the script has set, such as the key of a public API."""
        named = {name.lower(): value for name, value in headers.items() if value.isascii() and value.isprintable()}
        kept = sorted(header for header in named.items() if not header[0].startswith(NOT_PASSED_ON))
        return cls(url, False, tuple(kept), origin_of(page_url), not same_site(host_of(url), host_of(page_url)))

    def headers_for(self, url: str) -> dict[str, str]:
        """Return the headers to send to the URL, which may be one that the first redirects to."""
        headers = {"accept": "*/*"} | (dict(self.headers) if origin_of(url) == origin_of(self.url) else {})
        return headers | ({"origin": self.reader} if self.reader and self.reader != origin_of(url) else {})


type Fetch = Callable[[Wanted], Coroutine[Any, Any, Resource]]


@dataclass(slots=True)
class _Entry:
    answer: asyncio.Task[Resource]
    expires: float = float("inf")
    size: int = 0


class ResourceCache:
    """Pages that ask at the same time share one request. The entries that were used last are kept."""

    def __init__(self, fetch: Fetch, longest: float) -> None:
        """Nothing is kept for more than `longest` seconds."""
        self._fetch, self._longest = fetch, longest
        self._entries: OrderedDict[Wanted, _Entry] = OrderedDict()
        self._size = 0

    async def get(self, wanted: Wanted) -> Resource:
        """Raises UnavailableError."""
        entry = self._entries.get(wanted)
        if entry is None or entry.expires < time.monotonic():
            self._size -= entry.size if entry else 0
            entry = self._entries[wanted] = _Entry(asyncio.create_task(self._fetch(wanted)))
            entry.answer.add_done_callback(lambda _: self._keep(wanted, entry))
        self._entries.move_to_end(wanted)
        return await asyncio.shield(entry.answer)

    async def close(self) -> None:
        answers = [entry.answer for entry in self._entries.values() if entry.answer.cancel()]
        await asyncio.gather(*answers, return_exceptions=True)

    def _keep(self, wanted: Wanted, entry: _Entry) -> None:
        if entry.answer.cancelled():
            return
        error, seconds = entry.answer.exception(), SCRIPT_SECONDS if wanted.is_script else DATA_SECONDS
        if isinstance(error, ForbiddenError):
            seconds = 0
        elif isinstance(error, UnavailableError) and error.may_pass:
            seconds = FAILURE_SECONDS
        entry.expires = time.monotonic() + min(seconds, self._longest)
        entry.size = ENTRY_BYTES + (0 if error else len(entry.answer.result().body))
        self._size += entry.size
        while self._size > CACHE_BYTES:
            oldest = next(key for key, other in self._entries.items() if other.size)
            self._size -= self._entries.pop(oldest).size
