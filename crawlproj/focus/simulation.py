"""A crawl's frontier in memory, one page at a time, so that methods can be compared on the same pages."""

import heapq
from collections.abc import Iterable
from itertools import count

from crawlproj.focus.clues import FetchResult
from crawlproj.focus.method import Method
from crawlproj.focus.ranker import Ranker


class SimulatedCrawl:
    """Ask it what to `choose`, fetch that, and let it `see` the result."""

    def __init__(self, method: Method, seeds: Iterable[str]) -> None:
        self.ranker = Ranker(method)
        self.depths = dict.fromkeys(seeds, 0)
        self._order = count()
        self._waiting = {seed: (-2.0, 0, next(self._order), seed) for seed in self.depths}
        self._heap = list(self._waiting.values())

    def choose(self) -> str | None:
        """Return the most promising URL, among equals the fewest clicks from a seed, or None if none is left."""
        while self._heap:
            entry = heapq.heappop(self._heap)
            if self._waiting.get(entry[3]) is entry:
                return self._waiting.pop(entry[3])[3]
        return None

    def see(self, result: FetchResult) -> None:
        """Take in a page: the one chosen, or one of a warm-up."""
        self._waiting.pop(result.url, None)
        self.ranker.see(result)
        depth = self.depths[result.url] + (not result.redirect)
        for url in [result.redirect] if result.redirect else result.clues:
            if url not in self.depths or (url in self._waiting and depth < self.depths[url]):
                self.depths[url] = depth
                self._queue(url, self.ranker.promise(url) if depth else 2.0, next(self._order))
        for url, promise in self.ranker.changes().items():
            if (entry := self._waiting.get(url)) and entry[1]:
                self._queue(url, promise, entry[2])

    def refuse(self, url: str) -> None:
        """Learn that the URL chosen may not be fetched."""
        self.ranker.close(url)

    def _queue(self, url: str, promise: float, order: int) -> None:
        self._waiting[url] = (-promise, self.depths[url], order, url)
        heapq.heappush(self._heap, self._waiting[url])
        if len(self._heap) > 4 * len(self._waiting) + 1_000:
            self._heap = sorted(self._waiting.values())
