"""What came of one pass of a request through the downloader."""

from dataclasses import dataclass

from scrapy.http import Response

from crawlproj.download.errors import CUT_SHORT, FetchError
from crawlproj.download.meta import PREFIX, Transfer
from crawlproj.errors import one_line

ATTEMPT = f"{PREFIX}attempt"  # its key in `Request.meta`


def is_cut_short(response: Response) -> bool:
    """Say whether only the start of a page arrived. A redirect or a refusal means the same without its body."""
    return response.status < 300 and "dataloss" in response.flags


@dataclass(frozen=True, slots=True)
class Attempt:
    """It has a `response`, an `error`, or neither if a middleware kept the request from being sent."""

    response: Response | None = None  # as the middlewares left it, or as they got it if they did not pass it on
    error: Exception | None = None  # of the download itself
    interruption: Exception | None = None  # any other exception that ended it, such as a middleware's IgnoreRequest
    transfer: Transfer | None = None
    seconds: float | None = None  # None if the server was not asked
    failed: bool = False  # in a way that may pass
    replaced: bool = False  # by a request that a middleware returned, such as a redirect or a retry

    @property
    def cut_short(self) -> str | None:
        """Why the response holds only the start of its page. That is the page's trouble, and not the site's."""
        if self.response and is_cut_short(self.response):
            return (self.transfer and self.transfer.cut_short) or CUT_SHORT
        return None

    @property
    def page_failed(self) -> bool:
        """Whether another visit may give more of the page."""
        return self.failed or bool(self.cut_short)

    @property
    def problem(self) -> str:
        """The error or the status, in words."""
        if self.cut_short:
            return self.cut_short
        if self.error is None:
            return f"HTTP {self.response.status}" if self.response else "a downloader middleware turned it away"
        if isinstance(self.error, FetchError):
            return str(self.error)
        return f"the download handler failed ({one_line(self.error)[:200]})"
