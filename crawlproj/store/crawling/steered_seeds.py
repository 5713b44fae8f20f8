"""Adds seeds to a stored crawl, and withdraws them. The caller holds the crawl's write lock."""

from crawlproj.items import ORPHAN_DEPTH, Kind
from crawlproj.parsing.domains import own_domain, within
from crawlproj.parsing.urls import host_of, origin_of
from crawlproj.store.crawling.bare_seeds import with_https
from crawlproj.store.crawling.batch import Batch
from crawlproj.store.crawling.commit import commit
from crawlproj.store.crawling.depths import measure_again
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import row_id

WITHDRAWN = "withdrawn"

_ADD_BARE = """
    update store.crawls set revision = revision + 1,
        bare_seeds = bare_seeds || array(select unnest(%s::text[]) except select unnest(bare_seeds))
    where id = %s"""
_UNSEED = """
    update store.crawls set seeds = %(seeds)s, bare_seeds = %(bare)s, adopted = %(adopted)s, revision = revision + 1
    where id = %(crawl)s;
    update store.urls set depth = 1 where id = any(%(ids)s::bigint[]) and depth = 0"""
_WITHDRAW = f"""
    update store.urls set outcome = '{WITHDRAWN}', detail = 'it was a seed, and no link leads to it'
    where id = any(%(ids)s::bigint[]) and outcome = 'pending' and depth > {ORPHAN_DEPTH} and not listed"""


def add_seeds(database: Database, crawl: Crawl, urls: list[str], bare: list[str], widen: bool) -> list[str]:
    """Make the URLs pending, and leave the `bare` ones for a run to give a scheme. Return what joins the scope."""
    batch = Batch(seeds=urls)
    for url in urls:
        row = {"id": row_id(crawl.id, url), "site_id": row_id(crawl.id, origin_of(url)), "url": url, "depth": 0}
        batch.offers[row_id(crawl.id, url)] = row | {"kind": Kind.PAGE, "outcome": "pending"}
    if widen and crawl.domains is not None:
        scope = {*crawl.domains, *crawl.adopted}
        outside = (host for host in map(host_of, [*urls, *bare]) if not within(host, scope))
        batch.adopted = list(dict.fromkeys(map(own_domain, outside)))
    commit(database, crawl.id, batch)
    database.run(_ADD_BARE, [bare, crawl.id])
    return batch.adopted


def withdraw_seeds(database: Database, crawl: Crawl, urls: list[str]) -> list[str]:
    """Make the URLs ordinary ones. Return the domains that only they had added, which leave the scope."""
    gone = {*urls, *(with_https(url) for url in urls if url in crawl.bare_seeds)}
    seeds, bare = ([url for url in given if url not in gone] for given in (crawl.seeds, crawl.bare_seeds))
    theirs, others = {own_domain(host_of(url)) for url in gone}, {host_of(url) for url in (*seeds, *bare)}
    leaving = [name for name in crawl.adopted if name in theirs and not any(within(host, [name]) for host in others)]
    parameters = {"crawl": crawl.id, "ids": [row_id(crawl.id, url) for url in gone], "seeds": seeds, "bare": bare}
    database.run(_UNSEED, parameters | {"adopted": [name for name in crawl.adopted if name not in leaving]})
    measure_again(database, crawl.id)
    database.run(_WITHDRAW, parameters)
    return leaving
