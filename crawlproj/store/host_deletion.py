"""Removes what a crawl holds from one host. Other hosts' links to it stay, and so do the URLs that they name."""

from typing import Any, NamedTuple

from crawlproj.store.analysis.names import UNNAMED, AnalysisKey, remove_results, stored_analyses
from crawlproj.store.crawling.blocked import mark_blocked
from crawlproj.store.crawling.changes import lock_writes
from crawlproj.store.crawling.depths import measure_again
from crawlproj.store.crawling.pages import forget_pages
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import ARCHIVES, EDGE_LIST, NOT_ARCHIVED
from crawlproj.store.queries.hosts import ON_HOST
from crawlproj.store.queries.tables import RESULTS
from crawlproj.store.tallies import LESS_LINKS, LESS_URLS

_URLS = f"(select u.id from store.urls u where {ON_HOST})"
_OF_SITE = "store.host_of(origin) = %(host)s"
# Each table of the schema belongs in one of these three, which a test checks.
# The rows of the crawl that are deleted, in this order:
ROWS = {
    "page_changes": f"id in {_URLS}",
    "link_changes": f"source in {_URLS}",
    "captures": f"id in {_URLS}",
    "sitemaps": f"id in {_URLS}",
    "lessons": f"id in {_URLS}",
    "clues": f"source in {_URLS}",
    "words": "true",  # learnt from the lessons
    "searches": "true",  # a trigger drops the index, and the next search builds it again
    "robots": f"id in (select id from store.sites where crawl_id = %(crawl)s and {_OF_SITE})",
    "session_ids": _OF_SITE,
    "sites": _OF_SITE,
}
# Those that `delete_host` has further steps for:
STEPS = ("pages", "links", "texts", "urls", "tallies", "analyses", *RESULTS)
# Those that hold nothing that a host served, or that the user is told of:
UNTOUCHED = (
    *("migrations", "tags", "regions", "crawls", "setups", "steering", "workers", "budgets", "paces", "pauses"),
    *("archives", "topics", "rulings"),
)

_HOLDINGS = f"""
    with its as materialized {_URLS}, pages as (select * from store.pages join its using (id))
    select (select count(*) from pages),
        (select coalesce(sum(cardinality(marks)), 0) from store.links join its using (id)),
        (select count(*) from store.texts join its using (id)),
        (select count(*) from store.page_changes join its using (id) where crawl_id = %(crawl)s)
            + (select count(*) from store.link_changes k join its on its.id = k.source where crawl_id = %(crawl)s),
        array(select file from pages where file is not null
            except select file from store.pages where file is not null and id not in (select id from its)),
        (select count(distinct file) from pages),
        (select count(*) from pages where file is not null and changes > 0),
        array(select distinct split_part(warc_record, ' ', 1) from pages where warc_record is not null),
        array(select path from store.archives where id in (select archive_id from store.captures join its using (id))),
        exists (select from store.topics where crawl_id = %(crawl)s)"""
_ELSEWHERE = f"""
    select name from store.crawls c where id <> %(crawl)s and exists (
        select from store.urls u join store.pages using (id) where {ON_HOST.replace("%(crawl)s", "c.id")}
    ) order by 1"""
_UNLINK = f"with unlinked as (delete from store.links where id in {_URLS} returning marks) {LESS_LINKS}"
_UNNAMED = f"""
    with named as (
        select unnest(targets) as id from store.links where crawl_id = %(crawl)s
        union all select target from store.link_changes where crawl_id = %(crawl)s
    ), gone as (
        delete from store.urls where id in (
            select u.id from store.urls u where {ON_HOST} and u.url <> all(%(seeds)s::text[])
            except select id from named
        ) returning outcome
    ) {LESS_URLS}"""
_ORPHANS = """
    update store.urls u set parent = null where crawl_id = %(crawl)s and parent is not null
        and not exists (select from store.urls p where p.id = u.parent)"""


class Holdings(NamedTuple):
    pages: int
    links: int
    texts: int
    changes: int
    own_files: list[str]  # under FILES_STORE: those that no other host's page, in any crawl, also has
    files: int
    changed_files: int  # URLs whose earlier files are not recorded
    warc_files: list[str]
    archives: list[memoryview]  # the paths that it was ingested from
    has_examples: bool


def holdings(database: Database, crawl: Crawl, host: str) -> Holdings:
    return database.fetch(Holdings, _HOLDINGS, {"crawl": crawl.id, "host": host})[0]


def other_crawls_holding(database: Database, crawl: Crawl, host: str) -> list[str]:
    return database.column(_ELSEWHERE, {"crawl": crawl.id, "host": host})


def is_worked_on(database: Database, crawl: Crawl, host: str) -> bool:
    """Say whether a running crawl has yet to let go of one of the host's sites."""
    query = f"select from store.sites where crawl_id = %(crawl)s and waiting and {_OF_SITE}"
    return bool(database.run(query, {"crawl": crawl.id, "host": host}))


def delete_host(database: Database, crawl: Crawl, host: str) -> None:
    """Call this in a transaction, once the host is blocked."""
    given: dict[str, Any] = {"crawl": crawl.id, "host": host, "seeds": crawl.seeds}
    lock_writes(database, crawl.id)
    # Every rank and community depends on every link, so no part of an analysis would still be true.
    for name in {UNNAMED, *(analysis.name for analysis in stored_analyses(database, crawl))}:
        remove_results(database, AnalysisKey(crawl.id, name))
    forget_pages(database, crawl.id, f"id in {_URLS}", host=host)
    database.run(_UNLINK, given)  # an edge list has links without pages
    unfetched = NOT_ARCHIVED if crawl.spider == ARCHIVES else "pending"
    database.run(
        f"""update store.urls u set outcome = %(unfetched)s, detail = null, tries = 0, listed = false
        where {ON_HOST} and outcome = 'fetched'""",
        given | {"unfetched": unfetched},
    )
    if crawl.spider not in (ARCHIVES, EDGE_LIST):
        database.run(f"update store.sites set waiting = true where crawl_id = %(crawl)s and {_OF_SITE}", given)
        mark_blocked(database, crawl.id)
        measure_again(database, crawl.id)
    for table, condition in ROWS.items():
        database.run(f"delete from store.{table} where crawl_id = %(crawl)s and {condition}", given)
    database.run(_UNNAMED, given)
    database.run(_ORPHANS, given)
    database.run("update store.crawls set updated_at = now() where id = %(crawl)s", given)
