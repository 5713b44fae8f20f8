"""The ways in which a request can end without a response."""

from scrapy.exceptions import DownloadFailedError, DownloadTimeoutError, IgnoreRequest, ResponseDataLossError

from crawlproj.items import Skip

CUT_SHORT = "the body was cut short"


class FetchError(DownloadFailedError):
    """No usable response. The message becomes the page's `error`."""

    def __init__(self, message: str, *, permanent: bool = False, answered: bool = False) -> None:
        super().__init__(message)
        self.permanent = permanent  # another try would fail in the same way
        self.answered = answered  # the server was reached, as when robots.txt has an error status


class NoSuchHostError(FetchError):
    """The DNS says that the name does not exist, as it also does on a laptop whose VPN is off."""

    def __init__(self) -> None:
        super().__init__("the host name does not exist", permanent=True)


class ConnectError(FetchError):
    """The address did not take the connection, so nothing was sent. Another of the host's addresses might."""


class LocalNetworkError(ConnectError):
    """The fault is this machine's or its network's, such as no route or too many open files, and not the site's."""


class ProxyError(LocalNetworkError):
    """The proxy cannot be reached, or refuses us."""


class TlsError(FetchError):
    """No TLS session could be agreed, so nothing was sent."""

    def __init__(self, message: str) -> None:
        super().__init__(message, permanent=True)


class CertificateError(TlsError):
    """The site's certificate failed verification."""


class MissingIssuerError(CertificateError):
    """The certificates that the site sent lead to no trusted root, though they may say where the missing one is."""

    def __init__(self, message: str, sent: list[bytes]) -> None:
        super().__init__(message)
        self.sent = sent  # in PEM, the site's own first


class TimedOutError(FetchError, DownloadTimeoutError):
    """The request was sent, and the response took too long."""


class CutShortError(FetchError, ResponseDataLossError):
    """The body ended early, or broke off in a fault."""


class ResendError(FetchError):
    """Nobody has failed, but the request must be sent again, on a new turn.

    A kept connection turned out to be closed, or the handler has found that the site needs another way of speaking.
    """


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
