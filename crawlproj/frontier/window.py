"""The few best pending URLs of one site, held in memory."""

import asyncio
import time
from collections import deque

from crawlproj.items import Target
from crawlproj.store.crawling.changes import Rank

SMALLEST, LARGEST = 16, 1024


class Window:
    """Its size follows the site's pace, so all windows together hold some seconds of work."""

    def __init__(self) -> None:
        self.targets: deque[Target] = deque()
        self.taken: set[int] = set()  # the database still calls these pending
        self.more = True  # the database may hold others
        self.outranked = False  # and among them better ones
        self.changed = asyncio.Event()
        self._size = SMALLEST
        self._filled_at = time.monotonic()
        self._taken_since = 0

    @property
    def wanted(self) -> int:
        """How many URLs to load now."""
        low = self.more and (self.outranked or len(self.targets) <= self._size // 2)
        return self._size + len(self.taken) if low else 0

    def take(self, last: bool = False) -> Target:
        """Take the best URL, or else the last that has not been tried."""
        target = next((t for t in reversed(self.targets) if not t.tries), self.targets[0]) if last else self.targets[0]
        self.targets.remove(target)
        self.taken.add(target.id)
        self._taken_since += 1
        return target

    def put_back(self, target: Target) -> None:
        self.taken.discard(target.id)
        self.more = True
        self.targets.appendleft(target)

    def settle(self, target_id: int) -> None:
        """Learn that the outcome of a URL that was taken is committed."""
        self.taken.discard(target_id)
        self.changed.set()

    def notify_pending(self, best: Rank) -> None:
        """Learn that the database has gained pending URLs, of this rank at best."""
        self.more = True
        self.outranked |= bool(self.targets) and best < self.targets[-1].rank

    def fill(self, targets: list[Target], asked: int) -> None:
        self.targets = deque(target for target in targets if target.id not in self.taken)
        self.more, self.outranked = len(targets) == asked, False
        now = time.monotonic()
        pace = self._taken_since / max(now - self._filled_at, 0.001)
        self._size = int(min(max(2 * pace, SMALLEST, self._size // 2), 4 * self._size, LARGEST))
        self._filled_at, self._taken_since = now, 0
        self.changed.set()
