"""The one transaction that records a batch, in one round trip.

Committing a batch twice does no harm, since a lost connection can leave it unknown whether the first time worked.

A fleet's workers commit at the same time. Each locks the URLs that it will change and then the sites, in the order of
their ids. Depths stay exact because storing a page's links and lowering its depth both lock its URL: whichever comes
second sees the first, and passes the depth on. That takes locks out of order, so two commits can still block each
other. One that has waited too long for a row starts again as the crawl's only writer.
"""

import logging
from typing import Any

from psycopg2.errors import DeadlockDetected, LockNotAvailable

from crawlproj.items import Kind
from crawlproj.store.crawling.batch import Batch
from crawlproj.store.crawling.changes import GAINED_SITES, Changes, Gain, as_json, lock_writes
from crawlproj.store.crawling.learning import record_clues, record_lessons
from crawlproj.store.crawling.pages import forget_pages, record_pages, record_revisits
from crawlproj.store.crawling.pending import as_array
from crawlproj.store.crawling.session_ids import record_session_ids
from crawlproj.store.database import WRITING, Database

logger = logging.getLogger(__name__)

LATEST = 10  # pages that `status` lists
LONGEST_WAIT = "400ms"  # for a row. PostgreSQL would report a deadlock after a second.

_SHARE_WRITES = f"select pg_advisory_xact_lock_shared(%s, %s); set local lock_timeout = '{LONGEST_WAIT}'"

# A URL may have been reached in a better way since the frontier loaded it. Then a refusal no longer stands, nor does
# a fetch as a page of what has turned out to be a sitemap.
_SETTLE = f"""
    update store.urls u set tries = n.tries, detail = n.detail, outcome = case
        when n.outcome = 'fetched' and (u.kind = n.kind or u.kind <> {Kind.SITEMAP:d}) then n.outcome
        when (u.depth, u.kind, u.listed) = (n.depth, n.kind, n.listed) then n.outcome
        else 'pending' end
    from json_to_recordset(%(rows)s) n (
        id bigint, depth integer, kind smallint, listed boolean, tries smallint, outcome text, detail text
    ) where u.id = n.id and (u.outcome <> 'fetched' or n.outcome = 'fetched')"""

_NEARER = "(excluded.depth < u.depth or u.depth is null)"
_IS_BETTER = f"""excluded.depth is not null and ({_NEARER} or excluded.kind > u.kind or excluded.listed > u.listed
    or (excluded.priority > u.priority and u.outcome <> 'fetched'))"""
_OFFERS = """json_to_recordset(%(rows)s) excluded (
    id bigint, site_id bigint, parent bigint, depth integer, priority real, kind smallint, hops smallint,
    listed boolean, outcome text, url text, detail text, request jsonb
)"""
# An offer locks a URL even if it changes nothing, and all workers offer the popular ones.
_NEWS_IN_ORDER = f"""
    where (select ({_IS_BETTER}) is true from store.urls u where u.id = excluded.id) is not false order by id"""
_LOCK = """
    select count(*) from (
        select from store.{} where id = any(%(ids)s::bigint[] || array({})) order by id for update
    ) locked"""
_LOCK_URLS = _LOCK.format(
    "urls", f"select id from {_OFFERS} where (select {_IS_BETTER} from store.urls u where u.id = excluded.id)"
)
_OFFER = f"""
    insert into store.urls as u (id, site_id, parent, crawl_id, depth, priority, kind, hops, listed, outcome, url,
        detail, request)
    select id, site_id, parent, %(crawl)s, depth, coalesce(priority, 0), coalesce(kind, {Kind.SUSPECT:d}),
        coalesce(hops, 0), listed is true, outcome, url, detail, request
    from {_OFFERS} {{order}}
    on conflict (id) do update set
        depth = least(u.depth, excluded.depth),
        parent = case when {_NEARER} then excluded.parent else u.parent end,
        hops = case when {_NEARER} then excluded.hops else u.hops end,
        priority = case when u.depth is null then excluded.priority else greatest(u.priority, excluded.priority) end,
        kind = greatest(u.kind, excluded.kind),
        listed = u.listed or excluded.listed,
        request = case when u.depth is null then excluded.request else u.request end,
        detail = case when u.outcome in ('pending', 'fetched') then u.detail else excluded.detail end,
        outcome = case
            when excluded.kind = {Kind.SITEMAP:d} and u.kind < excluded.kind then 'pending'
            when u.outcome in ('pending', 'fetched') then u.outcome
            when u.depth is null or u.outcome = excluded.outcome then excluded.outcome
            else 'pending' end
    where {_IS_BETTER}"""

# Seeds keep their place. The `||` stops the planner from reading every pending URL through an index on outcome.
_PRIORITIES = """
    update store.urls u set priority = n.priority
    from unnest(%(ids)s::bigint[], %(priorities)s::real[]) n (id, priority)
    where u.id = n.id and u.outcome || '' = 'pending' and u.depth > 0 and u.priority <> n.priority"""

# A redirect that only wanted a cookie was never the page's true state, so it leaves no history.
# Nor does an answer that turned out to be its site's trouble.
_NEVER_TRUE = "(id = any(%(ids)s::bigint[]) and (status between 300 and 399 or id = any(%(wrong)s::bigint[])))"
_AGAIN = """
    update store.urls u set outcome = 'pending', request = n.request
    from json_to_recordset(%(rows)s) n (id bigint, request jsonb)
    where u.id = n.id and u.outcome in ('fetched', 'scope', 'extension')"""
# A first visit that failed just before its site recovered may have met the site's trouble.
_RECOVERED = """
    update store.urls u set outcome = 'pending' from store.pages p
    where p.crawl_id = %(crawl)s and p.failed and p.fetched_at = p.first_fetched_at
        and p.fetched_at > now() - interval '1 day'
        and u.id = p.id and u.site_id = any(%(sites)s::bigint[]) and u.outcome = 'fetched'"""

_NEW_ROBOTS = "json_to_recordset(%(rows)s) n (id bigint, fetched_at timestamptz, crawl_delay float, body text)"
_CHANGED = f"""
    select id from {_NEW_ROBOTS} where decode(n.body, 'hex') <> (select body from store.robots where id = n.id)"""
# The first condition spares reading any URL when no file has changed.
_ROBOTS_CHANGED = f"""
    update store.urls u set outcome = 'pending', detail = null
    where exists ({_CHANGED}) and u.crawl_id = %(crawl)s and u.outcome = 'robots.txt' and u.site_id in ({_CHANGED})"""
_ROBOTS = f"""
    insert into store.robots select id, %(crawl)s, fetched_at, crawl_delay, decode(body, 'hex') from {_NEW_ROBOTS}
    on conflict (id) do update
    set fetched_at = excluded.fetched_at, crawl_delay = excluded.crawl_delay, body = excluded.body"""
_SITEMAPS = """
    insert into store.sitemaps select id, %(crawl)s, now(), entries, error
    from json_to_recordset(%(rows)s) n (id bigint, entries integer, error text)
    on conflict (id) do update set fetched_at = now(), entries = excluded.entries, error = excluded.error"""

_ADOPT = """
    update store.crawls set revision = revision + 1,
        adopted = adopted || array(select unnest(%(domains)s::text[]) except select unnest(domains || adopted))
    where id = %(crawl)s and not domains || adopted @> %(domains)s::text[]"""
NOW_IN_SCOPE = """
    update store.urls u set outcome = 'pending' where u.crawl_id = %(crawl)s and u.outcome = 'scope'
        and exists (select from unnest(%(domains)s::text[]) domain where strpos(u.url, domain) > 0)"""
_ALIVE = """
    update store.crawls set updated_at = now() where id = (
        select id from store.crawls where id = %(crawl)s and updated_at < now() - interval '1 s' for update skip locked
    )"""
_PACE = f"""
    insert into store.paces as p values (%(crawl)s, now(), %(pages)s, %(latest)s::bigint[])
    on conflict (crawl_id, writer) do update
    set counted_at = now(), pages = p.pages * store.faded(p.counted_at) + %(pages)s,
        latest = p.latest[cardinality(p.latest) + cardinality(excluded.latest) - {LATEST - 1}:] || excluded.latest"""
_SEEDS = """
    update store.crawls set revision = revision + 1,
        seeds = seeds || array(select unnest(%(seeds)s::text[]) except select unnest(seeds))
    where id = %(crawl)s"""

_TRAFFIC = """
    update store.sites s set pages = s.pages + n.pages, requests = s.requests + n.requests,
        seconds = s.seconds + n.seconds, requested_at = case when n.requests > 0 then now() else s.requested_at end
    from json_to_recordset(%(rows)s) n (id bigint, pages bigint, requests bigint, seconds float) where s.id = n.id"""
_RETIRE = """
    update store.sites s set failures = n.failures, set_aside = n.set_aside,
        parked_on = case when best.depth is not null then n.parked_on end,
        resume_at = now() + n.rest * interval '1 s', waiting = best.depth is not null,
        worker = case when best.depth is not null then n.successor end,
        priority = coalesce(best.priority, 0), depth = coalesce(best.depth, 0)
    from json_to_recordset(%(rows)s) n (id bigint, failures integer, set_aside text, rest float, worker bigint,
        successor bigint, parked_on text)
    left join lateral (
        select priority, depth from store.urls where site_id = n.id and outcome = 'pending'
        order by priority desc, depth limit 1
    ) best on true
    where s.id = n.id and s.worker is not distinct from n.worker"""
_NEXT_PARKED = """
    select best.id from (
        select leaves, count(*) from json_to_recordset(%(rows)s) n (leaves text) where leaves is not null group by 1
    ) n, lateral (
        select id from store.sites where crawl_id = %(crawl)s and parked_on = n.leaves and resume_at > now()
        order by priority desc, depth, resume_at limit n.count
    ) best"""
_WAKE_PARKED = f"update store.sites set resume_at = now() where id in ({_NEXT_PARKED})"
# So a site that is retired either sees another commit's new URLs, or is marked as waiting by that commit afterwards.
_LOCK_SITES = _LOCK.format("sites", f"select id from {GAINED_SITES} n {{more}}")
_TROUBLES = """
    update store.sites s set trouble = n.trouble, trouble_since = case when n.trouble is not null then now() end
    from json_to_recordset(%(rows)s) n (id bigint, trouble text)
    where s.id = n.id and s.trouble is distinct from n.trouble"""
_PAUSES = """
    insert into store.pauses as p
    select key, to_timestamp(value::float), now() from json_each_text(%(rows)s) order by key
    on conflict (name) do update set until = greatest(p.until, excluded.until), stored_at = now()"""


def commit(database: Database, crawl_id: int, batch: Batch, shared: bool = False) -> dict[int, Gain]:
    """Record the batch, and return the sites that gained pending URLs. With `shared`, others may commit meanwhile."""
    if shared and not (batch.seeds or batch.adopted):
        try:
            return _record(database, crawl_id, batch, shared=True)
        except LockNotAvailable, DeadlockDetected:
            logger.debug("A commit waited too long for another, and is repeated alone.")
    return _record(database, crawl_id, batch, shared=False)


def _record(database: Database, crawl_id: int, batch: Batch, shared: bool) -> dict[int, Gain]:
    """What other workers are likeliest to wait for comes last."""
    changes = Changes(database)
    if shared:
        changes.run(_SHARE_WRITES, [WRITING, crawl_id])
    else:
        lock_writes(changes, crawl_id)
    if batch.pages:
        record_pages(changes, crawl_id, batch.pages)
    if batch.revisits:
        record_revisits(changes, crawl_id, batch.revisits)
    if fetched := batch.pages + batch.revisits:
        changes.run(_PACE, _given(crawl_id, pages=len(fetched), latest=[row["id"] for row in fetched[-LATEST:]]))
    if batch.sitemaps:
        changes.run(_SITEMAPS, _given(crawl_id, batch.sitemaps))
    _record_urls(changes, crawl_id, batch, shared)
    record_clues(changes, crawl_id, batch.clues, batch.lessons)
    record_session_ids(changes, crawl_id, batch.session_ids)
    if batch.pauses:
        changes.run(_PAUSES, {"rows": as_json(batch.pauses)})
    _record_sites(changes, crawl_id, batch, shared)
    record_lessons(changes, crawl_id, batch.lessons, batch.words)
    changes.run(_ALIVE, _given(crawl_id))
    return changes.gains()


def _record_urls(changes: Changes, crawl_id: int, batch: Batch, shared: bool) -> None:
    offers = _given(crawl_id, batch.offers)
    if shared and (batch.settled or batch.offers or batch.again or batch.priorities):
        ids = [*(row["id"] for row in batch.settled), *batch.again, *batch.priorities]
        changes.run(_LOCK_URLS, offers | {"ids": as_array(ids)})
    if batch.settled:
        changes.change(_SETTLE, {"rows": as_json(batch.settled)}, lowered="u.depth < n.depth")
    if batch.offers:
        changes.change(_OFFER.format(order=_NEWS_IN_ORDER * shared), offers, lowered="u.xmax <> 0")
    if batch.again:
        wrong = [url_id for url_id, row in batch.again.items() if row.get("wrong")]
        forget_pages(changes, crawl_id, _NEVER_TRUE, ids=list(batch.again), wrong=wrong)
        changes.change(_AGAIN, _given(crawl_id, batch.again))
    if recovered := [site_id for site_id, row in batch.troubles.items() if row["trouble"] is None]:
        changes.change(_RECOVERED, _given(crawl_id, sites=recovered))
    if batch.robots:
        robots = _given(crawl_id, batch.robots)
        changes.change(_ROBOTS_CHANGED, robots)
        changes.run(_ROBOTS, robots)
    if batch.adopted:
        changes.run(_ADOPT, _given(crawl_id, domains=batch.adopted))
        changes.change(NOW_IN_SCOPE, _given(crawl_id, domains=batch.adopted))
    if batch.seeds:
        changes.run(_SEEDS, _given(crawl_id, seeds=batch.seeds))
    changes.pass_depths_on()
    if batch.priorities:
        moves = {"ids": list(batch.priorities), "priorities": list(batch.priorities.values())}
        changes.change(_PRIORITIES, moves, reordered=True)


def _record_sites(changes: Changes, crawl_id: int, batch: Batch, shared: bool) -> None:
    retired = _given(crawl_id, batch.retired)
    if shared:
        ids = as_array({*batch.traffic, *batch.troubles, *batch.retired})
        changes.run(_LOCK_SITES.format(more=f"union all {_NEXT_PARKED}" * bool(batch.retired)), retired | {"ids": ids})
    changes.mark_sites()
    if batch.traffic:
        changes.run(_TRAFFIC, _given(crawl_id, batch.traffic))
    if batch.troubles:
        changes.run(_TROUBLES, _given(crawl_id, batch.troubles))
    if batch.retired:
        changes.run(f"{_RETIRE}; {_WAKE_PARKED}", retired)


def _given(crawl_id: int, rows: dict[int, Any] | None = None, **more: Any) -> dict[str, Any]:
    return {"crawl": crawl_id, "rows": as_json(list((rows or {}).values())), **more}
