"""What a crawl is: its name, seeds and scope, from this run's arguments and what earlier runs stored."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from scrapy.crawler import Crawler

from crawlproj.engine.interfaces import YieldsPages
from crawlproj.errors import UserError
from crawlproj.frontier.definition import Definition
from crawlproj.parsing.domains import own_domain, within
from crawlproj.parsing.urls import host_of
from crawlproj.store.crawling.bare_seeds import reopen_unanswered, undecided
from crawlproj.store.crawls import Crawl, ensure_crawl, find_crawl, get_crawl, lock_crawl, opening, rename_crawl
from crawlproj.store.database import Database
from crawlproj.store.steering import inherit_steering

logger = logging.getLogger(__name__)


def definition_of(crawler: Crawler) -> Definition:
    spider = crawler.spider
    assert spider is not None
    if isinstance(spider, YieldsPages):
        return spider.definition()
    name = getattr(spider, "crawl", None)
    name = name if isinstance(name, str) else None
    domains = [domain.lower() for domain in getattr(spider, "allowed_domains", None) or ()] or None
    return Definition(name or spider.name, spider.name, [], domains, needs_seeds=False, afresh=not name)


@contextmanager
def open_crawl(database: Database, wanted: Definition, shared: bool) -> Iterator[Crawl]:
    """Lock the crawl, new or stored, and yield it with the seeds and scope that this run adds.

    Its `running` says whether other workers are at it. If none is, none may join until the block ends.
    """
    if wanted.needs_seeds and not wanted.seeds and not find_crawl(database, wanted.name):
        raise UserError(f"There is no crawl named {wanted.name!r} to carry on: start it with -a seeds=URL.")
    earlier = _put_aside_if_complete(database, wanted) if wanted.afresh else None
    crawl = ensure_crawl(database, wanted.name, wanted.spider, wanted.arguments)
    if earlier:
        inherit_steering(database, crawl.id, earlier.id)
    if not shared:
        lock_crawl(database, crawl)
    with opening(database, crawl):
        crawl = get_crawl(database, wanted.name)
        if shared:
            lock_crawl(database, crawl, shared)
        crawl = replace(crawl, running=shared and crawl.running)
        known = {*crawl.seeds, *crawl.bare_seeds}
        domains = _scope(crawl, wanted, [seed for seed in wanted.seeds if seed not in known])
        seeds = crawl.seeds if crawl.running else reopen_unanswered(database, crawl)
        seeds = list(dict.fromkeys([*seeds, *(seed for seed in wanted.seeds if seed not in wanted.bare_seeds)]))
        bare = undecided([seed for seed in wanted.seeds if seed in wanted.bare_seeds], seeds)
        crawl = replace(crawl, seeds=seeds, bare_seeds=list(dict.fromkeys([*crawl.bare_seeds, *bare])), domains=domains)
        if not crawl.running:
            yield crawl
            return
    yield crawl


def is_carried_on(crawl: Crawl, wanted: Definition) -> bool:
    """Say whether a run with this definition goes on with the stored crawl of its name, or starts afresh."""
    return not (wanted.afresh and crawl.spider == wanted.spider and crawl.ending == "complete" and not crawl.running)


def _put_aside_if_complete(database: Database, wanted: Definition) -> Crawl | None:
    crawl = find_crawl(database, wanted.name)
    if crawl and not is_carried_on(crawl, wanted):
        name = f"{crawl.name[:150]}-{crawl.created_at.astimezone():%Y%m%d-%H%M%S}"
        name += f"-{crawl.id}" if find_crawl(database, name) else ""
        rename_crawl(database, crawl, name)
        logger.info("Starting afresh. The last crawl is now named %s, until you `crawlproj delete` it.", name)
        return crawl
    return None


def _scope(crawl: Crawl, wanted: Definition, new_seeds: list[str]) -> list[str] | None:
    if wanted.domains is None:
        if not wanted.bound_to_seeds:
            return crawl.domains
        return list(dict.fromkeys([*(crawl.domains or ()), *(own_domain(host_of(seed)) for seed in new_seeds)]))
    if crawl.rules and crawl.domains is None:
        left_out = "the open web"
    else:
        left_out = ", ".join(domain for domain in crawl.domains or () if not within(domain, wanted.domains))
    if left_out:
        raise UserError(
            f"The crawl {crawl.name!r} covers {left_out}, which these domains leave out: "
            "keep its scope, or choose another name with -a crawl=NAME."
        )
    return wanted.domains
