"""Asks again for a page that was cut short."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.http import Response

from crawlproj.download.attempt import is_cut_short

CUT_AT = "cut_short_at"  # in `Request.meta`: the bytes that the last try gave


class DataLossMiddleware:
    """A downloader middleware. When the tries are used up, what arrived goes on to the spider."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._enabled = crawler, crawler.settings.getbool("RETRY_ENABLED")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if not is_cut_short(response):
            return response
        meta, size = request.meta, len(getattr(response, "body", b""))  # none if it went to a file
        declined = not self._enabled or meta.get("dont_retry") or meta.get("download_fail_on_dataloss") is False
        # A page that ends at the same place twice has a wrong length, which more tries will not mend.
        if not declined and (not size or meta.get(CUT_AT) != size):
            assert self._crawler.spider
            if retry := get_retry_request(request, spider=self._crawler.spider, reason="dataloss"):
                retry.meta[CUT_AT] = size
                return retry
        meta["dont_cache"] = True  # the HTTP cache would give it back without its flag
        return response
