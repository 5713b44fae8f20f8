"""Puts into the batch what became of each URL that was requested."""

from dataclasses import dataclass, field, replace

from crawlproj.frontier.enqueuer import Enqueuer
from crawlproj.frontier.strategy import Strategy
from crawlproj.frontier.writer import BatchWriter
from crawlproj.items import Link, Page, Skip, Target
from crawlproj.store.crawling.batch import PENDING

MOST_TRIES = 100  # that are counted


@dataclass(slots=True)
class _Requested:
    """What must commit together with a URL's outcome."""

    children: list[tuple[Target, bool]] = field(default_factory=list)  # its requests, and if each is `dont_filter`
    again: bool = False
    wrong: bool = False  # its outcome is its site's trouble


class Recorder:
    def __init__(self, writer: BatchWriter, enqueuer: Enqueuer, strategy: Strategy) -> None:
        self._writer, self._enqueuer, self._strategy = writer, enqueuer, strategy
        self._requested: dict[int, _Requested] = {}
        self.pages = self.errors = 0

    def expect(self, target: Target) -> None:
        """Learn that a URL is being requested. One of `add_page`, `skip`, `retry` and `abandon` follows."""
        self._requested[target.id] = _Requested()

    def expects(self, target: Target) -> bool:
        return target.id in self._requested

    def add_child(self, parent: Target, child: Target, again: bool) -> None:
        """Offer a request that the parent's response led to, in the same batch as the parent's outcome."""
        if requested := self._requested.get(parent.id):
            requested.children.append((child, again))
        else:
            self._enqueuer.offer(child, parent.id, again)

    def add_page(self, target: Target, page: Page, failed: bool) -> None:
        """Record a page and its links, and offer what they lead to. `failed` means in a way that may pass."""
        requested = self._requested.get(target.id)
        if requested is None:  # a spider yielded two pages for one response
            return
        children = {child.url: child.id for child, _ in requested.children}
        if children:
            links = {link.target: link for link in page.links}
            for url in children:
                if url != page.url:
                    links.setdefault(url, Link(url, tag="request")).skip = None
            page = replace(page, links=list(links.values()))
        if not target.checked_despite:
            self._strategy.observe(target, page)
        priorities = [target.priority] * len(page.links) if page.redirect else self._strategy.priorities(page)
        self._offer_children(target)
        link_ids = self._enqueuer.offer_links(target, page, priorities, offered=children)
        self._writer.batch.add_page(target, page, link_ids, failed)
        if requested.again:
            self._enqueuer.fetch_again(target, requested.wrong)
        self.pages += 1
        self.errors += bool(page.error or (page.status or 0) >= 400)

    def skip(self, target: Target, skip: Skip) -> None:
        self._offer_children(target)
        self._writer.batch.settle(target, skip)

    def retry(self, target: Target, why: str) -> None:
        self.skip(replace(target, tries=min(target.tries + 1, MOST_TRIES)), Skip(PENDING.reason, why))

    def abandon(self, target: Target) -> None:
        """Record nothing, so that the URL stays pending."""
        self._requested.pop(target.id, None)

    def fetch_again(self, url: str) -> None:
        """Fetch a URL once more, after any request for it that is under way."""
        target = self._enqueuer.target(url, 0)
        if requested := self._requested.get(target.id):
            requested.again = True
        else:
            self._enqueuer.fetch_again(target)

    def forget(self, target: Target) -> None:
        """Drop what has been or will be recorded for a URL's first visit, and make it pending again."""
        if requested := self._requested.get(target.id):
            requested.again = requested.wrong = True
        else:
            self._enqueuer.fetch_again(target, wrong=True)

    def _offer_children(self, parent: Target) -> None:
        for child, again in self._requested.pop(parent.id, _Requested()).children:
            self._enqueuer.offer(child, parent.id, again)
