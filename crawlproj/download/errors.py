"""The ways in which a request can end without a response."""

from scrapy.exceptions import DownloadFailedError, IgnoreRequest

from crawlproj.items import Skip


class FetchError(DownloadFailedError):
    """No usable response. The message becomes the page's `error`."""

    def __init__(self, message: str, *, permanent: bool = False) -> None:
        super().__init__(message)
        self.permanent = permanent  # another try would fail in the same way


class ConnectError(FetchError):
    """The address did not take the connection, so nothing was sent. Another of the host's addresses might."""


class PermitExpiredError(FetchError):
    """The worker stalled until its turn may have become another's, so nothing was sent."""


class RefusedError(IgnoreRequest):
    """A rule forbids the request."""

    def __init__(self, skip: Skip) -> None:
        super().__init__(": ".join(filter(None, skip)))
        self.skip = skip


class LongPauseError(IgnoreRequest):
    """The server must be left alone for longer than is worth waiting."""

    def __init__(self, seconds: float, why: str = "it asked for a long pause") -> None:
        super().__init__(why)
        self.seconds = seconds


class NotLeasedError(IgnoreRequest):
    """The site is not this worker's to fetch from. It goes to the worker `successor`, or else to any."""

    def __init__(self, successor: int | None = None) -> None:
        super().__init__("another worker has its site")
        self.successor = successor
