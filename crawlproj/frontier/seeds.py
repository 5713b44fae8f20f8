"""Seeds that arrive while a crawl runs: a plain spider's start requests, and URLs that are pushed to a fleet."""

from crawlproj.download.router import Router
from crawlproj.frontier.enqueuer import Enqueuer
from crawlproj.frontier.writer import BatchWriter
from crawlproj.items import Target


class Seeds:
    def __init__(self, known: list[str], writer: BatchWriter, enqueuer: Enqueuer, router: Router) -> None:
        self._known, self._writer, self._enqueuer, self._router = set(known), writer, enqueuer, router

    def add(self, target: Target, again: bool = False) -> None:
        if target.url not in self._known:
            self._known.add(target.url)
            self._writer.batch.seeds.append(target.url)
            self._router.trust([target.url])
        self._enqueuer.offer(target, None, again)
        self._writer.request_commit()

    def add_url(self, url: str) -> None:
        self._known.discard(url)  # it may have been withdrawn since
        self.add(self._enqueuer.target(url, 0))
