"""The HTTP handler by itself, with this code in the downloader's place."""

import asyncio

import uvloop
from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.settings import Settings

from crawlproj.download.errors import ResendError
from crawlproj.download.handlers.http import HttpDownloadHandler
from crawlproj.download.meta import BODY_POLICY, PERMIT, Permit


class Downloads:
    def __init__(self, **settings):
        project = Settings()
        project.setmodule("crawlproj.settings")
        project.update(settings, "cmdline")
        self.crawler = Crawler(Spider, project)
        self.handler = HttpDownloadHandler(self.crawler)
        self.runner = asyncio.Runner(loop_factory=uvloop.new_event_loop)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.runner:
            self.runner.run(self.handler.close())

    def request(self, url, address="127.0.0.1", is_valid=lambda: True, policy=None, meta=None, **details):
        meta = {PERMIT: Permit(url, address, is_valid), BODY_POLICY: policy, **(meta or {})}
        self.last = Request(url, meta=meta, **details)
        return self.last

    def once(self, url, **details):
        return self.runner.run(self.handler.download_request(self.request(url, **details)))

    def get(self, url, **details):
        """Download, and send again if the handler asks for that."""
        try:
            return self.once(url, **details)
        except ResendError:
            return self.once(url, **details)
