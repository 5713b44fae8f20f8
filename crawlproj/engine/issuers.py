"""Fetches the intermediate certificates that sites fail to send, as browsers do, and remembers each site's chain."""

import asyncio
import math
import time
from dataclasses import dataclass, field

from crawlproj.download.errors import (
    CertificateError,
    FetchError,
    LongPauseError,
    MissingIssuerError,
    RefusedError,
)
from crawlproj.download.roots import trusted_roots
from crawlproj.engine.internal_requests import InternalRequests
from crawlproj.items import Skip
from crawlproj.parsing.urls import normalise, origin_of
from crawlproj.runtime.cache import RecentCache

SIZE_LIMIT = 2**16
MOST_REDIRECTS = 3
KEEP_SECONDS = 3600.0


@dataclass(slots=True)
class _File:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    fetched_at: float = -math.inf
    body: bytes = b""
    problem: str | None = None  # one that may pass


class Issuers:
    def __init__(self, requests: InternalRequests) -> None:
        self._requests = requests
        self._chains: RecentCache[str, bytes] = RecentCache(5000)  # by site
        self._files: RecentCache[str, _File] = RecentCache(200)  # by URL

    def chain_for(self, url: str) -> bytes:
        """Return the verified chain above the site's certificate, or nothing if the site sends its own."""
        return self._chains.get(origin_of(url)) or b""

    async def revise(self, url: str, error: CertificateError) -> None:
        """Choose the chain for the site's next handshake, after one has failed."""
        from crawlproj.download.chains import complete_chain  # few crawls need its libraries

        chain = None
        if isinstance(error, MissingIssuerError):
            chain = await complete_chain(error.sent, trusted_roots(), self._fetch)
        self._chains[origin_of(url)] = chain or b""

    async def _fetch(self, written: str) -> bytes:
        if (url := normalise(written)) is None:
            return b""
        if (file := self._files.get(url)) is None:
            file = self._files[url] = _File()
        asked_at = time.monotonic()
        async with file.lock:  # many sites have one issuer, and all who waited share the answer
            if file.fetched_at < asked_at - (0 if file.problem else KEEP_SECONDS):
                file.body, file.problem = await self._download(url)
                file.fetched_at = time.monotonic()
        if file.problem:
            raise FetchError(f"its certificate's issuer could not be fetched from {origin_of(url)} ({file.problem})")
        return file.body

    async def _download(self, url: str) -> tuple[bytes, str | None]:
        try:
            response = await self._requests.get(url, redirects=MOST_REDIRECTS, size_limit=SIZE_LIMIT, check=_only_http)
        except RefusedError:
            return b"", None
        except (FetchError, LongPauseError) as error:
            return b"", None if isinstance(error, FetchError) and error.permanent else str(error)
        if response.status >= 500 or response.status in (408, 429):
            return b"", f"HTTP {response.status}"
        return response.body if response.status == 200 else b"", None


async def _only_http(url: str) -> None:
    """Browsers fetch no issuer over https, whose own certificate might need one."""
    if not url.startswith("http:"):
        raise RefusedError(Skip("scheme", "an issuer is fetched only over http"))
