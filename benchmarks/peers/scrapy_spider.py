"""A link graph with Scrapy as it comes, set up as its manual advises for broad crawls."""

from pathlib import Path
from urllib.parse import urldefrag, urlsplit

from scrapy import Request, Spider
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor

SETTINGS = {"ROBOTSTXT_OBEY": True, "CONCURRENT_REQUESTS": 100, "COOKIES_ENABLED": False, "LOG_LEVEL": "INFO"}
BREADTH_FIRST = {"DEPTH_PRIORITY": 1, "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue"}


class Peer(Spider):
    name = "peer"
    custom_settings = SETTINGS | BREADTH_FIRST | {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}

    async def start(self):
        seeds = Path(self.seeds).read_text().split()
        self.allowed_domains, self._links = [urlsplit(seed).hostname for seed in seeds], LinkExtractor(unique=False)
        for seed in seeds:
            yield Request(seed)

    def parse(self, response):
        if isinstance(response, HtmlResponse):
            anchors = {urldefrag(link.url).url: link.text for link in self._links.extract_links(response)}
            yield {"url": response.url, "title": response.xpath("//title/text()").get(), "links": anchors}
            for url in anchors:
                yield Request(url)
