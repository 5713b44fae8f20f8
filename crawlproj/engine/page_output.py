"""A spider middleware that lets a page go to the pipelines only when its callback has ended."""

from collections.abc import AsyncIterator
from typing import Any

from scrapy.http import Response

from crawlproj.items import Page


class PageOutputMiddleware:
    """So a page commits together with any requests that its callback yields, and not at all if the callback fails."""

    async def process_spider_output(self, response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        pages = []
        async for output in result:
            if isinstance(output, Page):
                pages.append(output)
            else:
                yield output
        for page in pages:
            yield page
