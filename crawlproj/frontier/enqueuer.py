"""Turns links into offers to the database: each URL once, and again only if it is reached in a better way."""

from collections.abc import Mapping, Sequence
from typing import Any

from crawlproj.frontier.rules import Rules
from crawlproj.frontier.writer import BatchWriter
from crawlproj.items import Kind, Link, Page, Target
from crawlproj.parsing.urls import origin_of
from crawlproj.runtime.cache import RecentCache
from crawlproj.store.crawling.batch import PENDING
from crawlproj.store.crawling.blocked import BLOCKED
from crawlproj.store.encoding import row_id

REMEMBERED = 100_000  # forgetting a URL costs only an offer that the database ignores
UNREACHED = (2**31, float("-inf"), Kind.SUSPECT)


def new_target(crawl_id: int, url: str, depth: int, **more: Any) -> Target:
    return Target(row_id(crawl_id, url), row_id(crawl_id, origin_of(url)), url, depth, **more)


class Enqueuer:
    def __init__(self, crawl_id: int, writer: BatchWriter, rules: Rules) -> None:
        self._crawl_id, self._writer = crawl_id, writer
        self.judge = rules.judge
        self.forget()

    def forget(self) -> None:
        self._offered: RecentCache[int, tuple[int, float, int]] = RecentCache(REMEMBERED)  # depth, priority and kind

    def target(self, url: str, depth: int, **more: Any) -> Target:
        return new_target(self._crawl_id, url, depth, **more)

    def offer_links(
        self, source: Target, page: Page, priorities: Sequence[float], offered: Mapping[str, int]
    ) -> list[int]:
        """Offer what a page links to, and return each target's id. `offered` has the ids of URLs that need no offer."""
        depth, hops = source.depth + 1, 0
        if link := page.redirect:
            # A redirect is not a click, and its target is wanted for whatever its source was.
            depth, hops, link.kind = source.depth, source.hops + 1, Kind(source.kind)
        ids = [offered.get(link.target) or row_id(self._crawl_id, link.target) for link in page.links]
        for link, link_id, priority in zip(page.links, ids, priorities, strict=True):
            known = self._offered.get(link_id)
            if link.skip:
                if known is None:
                    self._add_unfollowed(link, link_id, source.id)
            elif known is None or depth < known[0] or priority > known[1] or link.kind > known[2]:
                if link.target in offered:
                    continue
                site_id = row_id(self._crawl_id, origin_of(link.target))
                self.offer(Target(link_id, site_id, link.target, depth, priority, link.kind, hops), source.id)
        return ids

    def offer(self, target: Target, parent: int | None, again: bool = False) -> None:
        """Offer a URL, of which the database keeps the best offer. With `again` it is fetched even if it has been."""
        if again:
            self.fetch_again(target)
        earlier = self._writer.batch.offers.get(target.id)
        if earlier and "depth" in earlier:
            if earlier["depth"] <= target.depth:
                target.depth, target.hops, parent = earlier["depth"], earlier["hops"], earlier["parent"]
            target.priority, target.kind = max(target.priority, earlier["priority"]), max(target.kind, earlier["kind"])
            target.listed, target.request = target.listed or earlier["listed"], earlier["request"]
        known = self._offered.get(target.id) or UNREACHED
        self._offered[target.id] = (
            min(target.depth, known[0]),
            max(target.priority, known[1]),
            max(target.kind, known[2]),
        )
        outcome = self.judge(target) or PENDING
        if outcome.reason == BLOCKED:  # `delete --host` may remove its row, which the next link must then bring back
            self._offered.pop(target.id)
        self._writer.batch.offers[target.id] = {
            "id": target.id,
            "site_id": target.site_id,
            "url": target.url,
            "parent": parent,
            "depth": target.depth,
            "priority": target.priority,
            "kind": target.kind,
            "hops": target.hops,
            "listed": target.listed,
            "request": target.request,
            "outcome": outcome.reason,
            "detail": outcome.detail,
        }

    def fetch_again(self, target: Target, wrong: bool = False) -> None:
        self._writer.batch.again[target.id] = {"id": target.id, "request": target.request, "wrong": wrong}

    def _add_unfollowed(self, link: Link, link_id: int, parent: int) -> None:
        """Record the target of a link that is not followed. It has no depth until some other link is."""
        assert link.skip
        self._offered[link_id] = UNREACHED
        row = {"id": link_id, "site_id": row_id(self._crawl_id, origin_of(link.target)), "url": link.target}
        self._writer.batch.offers.setdefault(
            link_id, row | {"parent": parent, "outcome": link.skip.reason, "detail": link.skip.detail}
        )
