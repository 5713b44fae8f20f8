"""Seeds that were given without a scheme.

`crawls.bare_seeds` has each as an http URL. One is undecided until `crawls.seeds` has it with either scheme.
"""

from crawlproj.parsing.urls import normalise, origin_of
from crawlproj.store.crawling.changes import CLICK
from crawlproj.store.crawling.pages import forget_pages
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import LOCK_SPACE, Database
from crawlproj.store.encoding import row_id
from crawlproj.store.tallies import LESS_URLS

BARE_SEEDS_LOCK = LOCK_SPACE + 11
_UNANSWERED = """
    select url, id from unnest(%s::text[], %s::bigint[], %s::bigint[]) seed (url, id, site_id)
    where not exists (select from store.pages p where p.id = seed.id and p.status is not null)
        and not exists (select from store.robots r where r.id = seed.site_id)"""
# A URL that some page links to stays, as the target of that link.
_DEMOTE = f"""
    update store.urls u set depth = n.depth, parent = n.parent from (
        select distinct on (k.target) k.target, s.id as parent, s.depth + {CLICK} as depth
        from store.links l join store.urls s using (id) cross join unnest(l.targets, l.marks) k (target, mark)
        where l.crawl_id = %(crawl)s and k.target = any(%(ids)s::bigint[]) order by k.target, 3
    ) n where u.id = n.target returning u.id"""
_DELETE = f"with gone as (delete from store.urls where id = any(%(ids)s::bigint[]) returning outcome) {LESS_URLS}"


def with_https(url: str) -> str:
    return normalise(f"https{url.removeprefix('http')}") or url


def undecided(bare_seeds: list[str], seeds: list[str]) -> list[str]:
    known = set(seeds)
    return [url for url in bare_seeds if url not in known and with_https(url) not in known]


def stored_seeds(database: Database, crawl_id: int) -> tuple[list[str], list[str]]:
    """Return the crawl's bare seeds and its seeds."""
    [(bare_seeds, seeds)] = database.rows("select bare_seeds, seeds from store.crawls where id = %s", [crawl_id])
    return bare_seeds, seeds


def served(database: Database, crawl_id: int, urls: list[str]) -> set[str]:
    """Return those of the URLs that the crawl has as sound pages."""
    query = """select url from unnest(%s::text[], %s::bigint[]) seed (url, id) join store.pages using (id)
        where status between 200 and 299"""
    return {row.url for row in database.rows(query, [urls, [row_id(crawl_id, url) for url in urls]])}


def try_to_lock(database: Database, crawl_id: int) -> bool:
    """Become the one worker that decides schemes, if no other is."""
    return bool(database.value("select pg_try_advisory_lock(%s, %s)", [BARE_SEEDS_LOCK, crawl_id]))


def unlock(database: Database, crawl_id: int) -> None:
    database.run("select pg_advisory_unlock(%s, %s)", [BARE_SEEDS_LOCK, crawl_id])


def reopen_unanswered(database: Database, crawl: Crawl) -> list[str]:
    """Make each bare seed whose site has never answered undecided again, and return the crawl's other seeds."""
    urls = list({form for url in crawl.bare_seeds for form in (url, with_https(url))}.intersection(crawl.seeds))
    keys = [row_id(crawl.id, url) for url in urls], [row_id(crawl.id, origin_of(url)) for url in urls]
    unanswered: dict[str, int] = dict(database.rows(_UNANSWERED, [urls, *keys])) if urls else {}
    seeds = [url for url in crawl.seeds if url not in unanswered]
    if unanswered:
        with database.transaction():
            linked = {row.id for row in database.rows(_DEMOTE, {"crawl": crawl.id, "ids": list(unanswered.values())})}
            ids = list(set(unanswered.values()) - linked)
            forget_pages(database, crawl.id, "id = any(%(ids)s::bigint[])", ids=ids)
            database.run(_DELETE, {"crawl": crawl.id, "ids": ids})
            database.run("update store.crawls set seeds = %s where id = %s", [seeds, crawl.id])
    return seeds
