"""Brings a crawl's stored URLs into line with the blocks in force."""

from crawlproj.items import Skip
from crawlproj.parsing.blocklist import Blocklist
from crawlproj.parsing.urls import host_of
from crawlproj.store.crawling.changes import as_json, change_urls, lock_writes
from crawlproj.store.database import Database
from crawlproj.store.steering import steering_of

BLOCKED = "blocked"

_SET = """
    update store.urls u set outcome = n.outcome, detail = n.detail
    from json_to_recordset(%(rows)s) n (id bigint, outcome text, detail text) where u.id = n.id"""
# A site with nothing left to fetch is taken up at once, so that a running crawl lets go of it.
_LEFT_ALONE = """
    update store.sites s set trouble = null, trouble_since = null, set_aside = null, parked_on = null, resume_at = now()
    where id = any(%s::bigint[])"""


def skip_for(block: str) -> Skip:
    return Skip(BLOCKED, f"`steer` has blocked {block}")


def apply_blocks(database: Database, crawl_id: int) -> None:
    with database.transaction():
        lock_writes(database, crawl_id)
        mark_blocked(database, crawl_id)


def mark_blocked(database: Database, crawl_id: int) -> None:
    """Skip the pending URLs that a block covers, and make pending those that none covers any longer."""
    blocklist = steering_of(database, crawl_id).blocklist
    query = "select id, url, detail from store.urls where crawl_id = %s and outcome = %s"
    urls = database.rows(query, [crawl_id, BLOCKED])
    if sites := _touched_sites(database, crawl_id, blocklist):
        query = "select id, url, null from store.urls where site_id = any(%s::bigint[]) and outcome = 'pending'"
        urls += [row for row in database.fetch(lambda *row: row, query, [list(sites)]) if blocklist.blocking(row[1])]
        database.run(_LEFT_ALONE, [[site for site, origin in sites.items() if blocklist.blocking(f"{origin}/")]])
    rows = []
    for url_id, url, detail in urls:
        skip = skip_for(block) if (block := blocklist.blocking(url)) else Skip("pending")
        if not block or skip.detail != detail:
            rows.append({"id": url_id, "outcome": skip.reason, "detail": skip.detail})
    if rows:
        change_urls(database, {"rows": as_json(rows)}, _SET)


def _touched_sites(database: Database, crawl_id: int, blocklist: Blocklist) -> dict[int, str]:
    query = "select id, origin from store.sites where crawl_id = %s and (waiting or trouble is not null)"
    sites = database.rows(query, [crawl_id]) if blocklist else []
    return {site.id: site.origin for site in sites if blocklist.touching(host_of(site.origin))}
