"""Spares a site the same request for each of its hash routes."""

import time
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlproj.download.attempt import is_cut_short
from crawlproj.engine.site_trouble import TARGET
from crawlproj.parsing.routes import route_of
from crawlproj.rendering.resources import DATA_SECONDS, longest_reuse
from crawlproj.runtime.cache import RecentCache

MOST_SHELLS, LARGEST_SHELL = 100, 2**19


class RouteCacheMiddleware:
    """A downloader middleware. It answers for `/#/b` with the HTML that was lately served for `/#/a`."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._shells: RecentCache[str, tuple[float, Response]] = RecentCache(MOST_SHELLS)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        settings = crawler.settings
        return cls(min(DATA_SECONDS, longest_reuse(settings.getbool("CONTINUOUS"), settings.getfloat("REVISIT_DAYS"))))

    def process_request(self, request: Request) -> Response | None:
        if (shell := _shell_url(request)) and (kept := self._shells.get(shell)) and time.monotonic() < kept[0]:
            return kept[1].replace(url=request.url, flags=["cached"])
        return None

    def process_response(self, request: Request, response: Response) -> Response:
        fresh = (shell := _shell_url(request)) and response.status == 200 and "cached" not in response.flags
        if shell and fresh and 0 < len(response.body) <= LARGEST_SHELL and not is_cut_short(response):
            self._shells[shell] = time.monotonic() + self._seconds, response.replace(request=None)
        return response


def _shell_url(request: Request) -> str | None:
    if "#" in request.url and (target := request.meta.get(TARGET)) and route_of(target.url):
        return request.url.partition("#")[0]
    return None
