"""One request's way through the downloader, and the ways in which it can fail."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from scrapy.exceptions import DownloadFailedError, IgnoreRequest
from scrapy.http import Response

from crawlproj.items import Skip

if TYPE_CHECKING:
    from crawlproj.download.files import Draft
    from crawlproj.download.gate import Turn

    # Given a response's type and headers, it returns where the body goes if that is a file to keep.
    Collector = Callable[[str | None, Sequence[tuple[bytes, bytes]]], Draft | None]


class FetchError(DownloadFailedError):
    """No usable response. The message becomes the page's `error`."""

    def __init__(self, message: str, *, lasting: bool = False) -> None:
        super().__init__(message)
        self.lasting = lasting  # another try would fail in the same way


class RefusedError(IgnoreRequest):
    """A rule forbids the request."""

    def __init__(self, skip: Skip) -> None:
        super().__init__(": ".join(filter(None, skip)))
        self.skip = skip


class HeldError(IgnoreRequest):
    """The server has asked to be left alone for longer than is worth waiting."""

    def __init__(self, seconds: float, why: str = "it asked for a long pause") -> None:
        super().__init__(why)
        self.seconds = seconds


class LeavingError(HeldError):
    """The site is not this worker's to fetch from. It goes to the heir, or else to any worker."""

    def __init__(self, heir: int | None = None) -> None:
        super().__init__(0)
        self.heir = heir


class LapsedError(FetchError):
    """The worker stalled until its turn may have become another's, so the request was not sent."""


@dataclass(slots=True)
class Route:
    host: str
    server: str  # the address that was checked, or the host if only a proxy can resolve it
    proxy: str | None = None


@dataclass(slots=True, eq=False)
class Fetch:
    # How to fetch.
    route: Route | None = None
    turn: Turn | None = None
    only_html: bool = False  # leave any other body unread
    collect: Collector | None = None
    size_limit: int | None = None
    truncate: bool = False  # past the limit, keep the start of the body instead of failing
    may_retry: bool = False

    # What came of it.
    sent: bool = False
    answered: bool = False  # the engine got a response, and counted it
    response: Response | None = None
    error: FetchError | None = None
    status: int | None = None
    mime: str | None = None
    size: int | None = None
    received: int = 0
    file: str | None = None
    seconds: float = 0.0
    failed: bool = False  # in a way that may pass
    done: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def retrying(self) -> bool:
        return self.failed and self.may_retry

    @property
    def trouble(self) -> str:
        return str(self.error) if self.error else f"HTTP {self.status}"

    def give_up_turn(self) -> None:
        """Let others pass, unless the request is already on its way."""
        if self.turn and not self.sent:
            self.turn.release()
            self.turn = None
