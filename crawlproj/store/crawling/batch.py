"""What a crawl has learnt since the last commit, and the one transaction that records it.

Committing a batch twice does no harm, since a lost connection can leave it unknown whether the first time worked.
"""

import time
from dataclasses import dataclass, field
from typing import Any

from crawlproj.items import Kind, Page, Skip, Target
from crawlproj.store.crawling.changes import Changes, Rank, as_json, lock_writes
from crawlproj.store.crawling.learning import record_learning
from crawlproj.store.crawling.pages import forget_pages, page_row, record_pages, record_revisits
from crawlproj.store.crawling.session_ids import SessionId, record_session_ids
from crawlproj.store.database import Database
from crawlproj.store.encoding import storable

Row = dict[str, Any]
PENDING, FETCHED = Skip("pending"), Skip("fetched")
LATEST = 10  # pages that `status` lists
REORDERED: Rank = (-1e9, 0)  # outranks any URL, so that a site whose priorities have moved is read again


@dataclass
class Batch:
    pages: list[Row] = field(default_factory=list)
    revisits: list[Row] = field(default_factory=list)
    settled: list[Row] = field(default_factory=list)  # what became of URLs that the frontier took
    offers: dict[int, Row] = field(default_factory=dict)  # URLs that are new, or reached in a better way
    priorities: dict[int, float] = field(default_factory=dict)  # of pending URLs, which may rise or fall
    again: dict[int, Row] = field(default_factory=dict)  # URLs to fetch once more
    robots: dict[int, Row] = field(default_factory=dict)
    sitemaps: dict[int, Row] = field(default_factory=dict)
    session_ids: list[SessionId] = field(default_factory=list)
    traffic: dict[int, Row] = field(default_factory=dict)  # by site
    retired: dict[int, Row] = field(default_factory=dict)  # sites that the frontier lets go of
    troubles: dict[int, Row] = field(default_factory=dict)  # of whole sites, as they begin and end
    pauses: dict[str, float] = field(default_factory=dict)
    seeds: list[str] = field(default_factory=list)
    adopted: list[str] = field(default_factory=list)
    clues: list[Row] = field(default_factory=list)
    lessons: list[Row] = field(default_factory=list)
    words: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.began: float | None = None  # when its first URL was settled

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def add_page(self, target: Target, page: Page, link_ids: list[int], failed: bool) -> None:
        (self.revisits if target.revisit else self.pages).append(page_row(target.id, page, link_ids, failed))
        self.settle(target, FETCHED if failed else target.checked_despite or FETCHED)
        self._traffic(target.site_id)["pages"] += not target.revisit

    def add_request(self, site_id: int, seconds: float) -> None:
        traffic = self._traffic(site_id)
        traffic["requests"] += 1
        traffic["seconds"] += seconds

    def settle(self, target: Target, outcome: Skip) -> None:
        """Record what became of a URL: FETCHED, PENDING for another try, or skipped."""
        self.began = self.began or time.monotonic()
        row = {"id": target.id, "site_id": target.site_id, "depth": target.depth, "kind": target.kind}
        row |= {"listed": target.listed, "tries": target.tries if outcome.reason == "pending" else 0}
        self.settled.append(row | {"outcome": outcome.reason, "detail": storable(outcome.detail)})

    def _traffic(self, site_id: int) -> Row:
        return self.traffic.setdefault(site_id, {"id": site_id, "pages": 0, "requests": 0, "seconds": 0.0})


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
_OFFER = f"""
    insert into store.urls as u (id, site_id, parent, crawl_id, depth, priority, kind, hops, listed, outcome, url,
        detail, request)
    select id, site_id, parent, %(crawl)s, depth, coalesce(priority, 0), coalesce(kind, {Kind.SUSPECT:d}),
        coalesce(hops, 0), listed is true, outcome, url, detail, request
    from json_to_recordset(%(rows)s) n (
        id bigint, site_id bigint, parent bigint, depth integer, priority real, kind smallint, hops smallint,
        listed boolean, outcome text, url text, detail text, request jsonb
    )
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
    where excluded.depth is not null and ({_NEARER} or excluded.kind > u.kind or excluded.listed > u.listed
        or (excluded.priority > u.priority and u.outcome <> 'fetched'))"""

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

_ROBOTS_CHANGED = """
    update store.urls u set outcome = 'pending', detail = null
    where u.crawl_id = %(crawl)s and u.outcome = 'robots.txt' and u.site_id = any(%(sites)s::bigint[])"""
_ROBOTS = """
    with new as (
        select id, fetched_at, crawl_delay, decode(body, 'hex') as body
        from json_to_recordset(%(rows)s) n (id bigint, fetched_at timestamptz, crawl_delay float, body text)
    ), kept as (
        insert into store.robots select id, %(crawl)s, fetched_at, crawl_delay, body from new
        on conflict (id) do update
        set fetched_at = excluded.fetched_at, crawl_delay = excluded.crawl_delay, body = excluded.body
    )
    select id from new join store.robots old using (id) where old.body <> new.body"""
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
_ALIVE = "update store.crawls set updated_at = now() where id = %(crawl)s and updated_at < now() - interval '1 s'"
_PACE = f"""
    insert into store.paces as p values (%(crawl)s, now(), %(pages)s, %(latest)s::bigint[])
    on conflict (crawl_id) do update set counted_at = now(), pages = p.pages * store.faded(p.counted_at) + %(pages)s,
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
_WAKE_PARKED = """
    update store.sites set resume_at = now() where id in (
        select best.id from (
            select leaves, count(*) from json_to_recordset(%(rows)s) n (leaves text) where leaves is not null group by 1
        ) n, lateral (
            select id from store.sites where crawl_id = %(crawl)s and parked_on = n.leaves and resume_at > now()
            order by priority desc, depth, resume_at limit n.count
        ) best
    )"""
_TROUBLES = """
    update store.sites s set trouble = n.trouble, trouble_since = case when n.trouble is not null then now() end
    from json_to_recordset(%(rows)s) n (id bigint, trouble text)
    where s.id = n.id and s.trouble is distinct from n.trouble"""
_PAUSES = """
    insert into store.pauses as p
    select key, to_timestamp(value::float), now() from json_each_text(%(rows)s) order by key
    on conflict (name) do update set until = greatest(p.until, excluded.until), stored_at = now()"""


def commit(database: Database, crawl_id: int, batch: Batch) -> dict[int, Rank]:
    """Record the batch, and return the best new rank of each site that gained pending URLs."""
    with database.transaction():
        lock_writes(database, crawl_id)
        return record_batch(database, crawl_id, batch)


def record_batch(database: Database, crawl_id: int, batch: Batch) -> dict[int, Rank]:
    """As `commit`, within a transaction that holds the crawl's write lock."""

    def given(rows: Any = None, **more: Any) -> dict[str, Any]:
        return {"crawl": crawl_id, "rows": as_json(rows), **more}

    changes = Changes(database)
    if batch.pages:
        record_pages(database, crawl_id, batch.pages)
    if batch.revisits:
        record_revisits(database, crawl_id, batch.revisits)
    if batch.settled:
        changes.run(_SETTLE, given(batch.settled), lowered="u.depth < n.depth")
    if batch.offers:
        changes.run(_OFFER, given(list(batch.offers.values())), lowered="u.xmax <> 0")
    if batch.again:
        wrong = [url_id for url_id, row in batch.again.items() if row.get("wrong")]
        forget_pages(database, crawl_id, _NEVER_TRUE, ids=list(batch.again), wrong=wrong)
        changes.run(_AGAIN, given(list(batch.again.values())))
    if recovered := [site_id for site_id, row in batch.troubles.items() if row["trouble"] is None]:
        changes.run(_RECOVERED, given(sites=recovered))
    if batch.robots and (changed := database.rows(_ROBOTS, given(list(batch.robots.values())))):
        changes.run(_ROBOTS_CHANGED, given(sites=[row.id for row in changed]))
    if batch.adopted:
        database.run(_ADOPT, given(domains=batch.adopted))
        changes.run(NOW_IN_SCOPE, given(domains=batch.adopted))
    if batch.seeds:
        database.run(_SEEDS, given(seeds=batch.seeds))
    gained = changes.finish()
    if batch.priorities:
        moves = Changes(database)
        moves.run(_PRIORITIES, given(ids=list(batch.priorities), priorities=list(batch.priorities.values())))
        gained |= dict.fromkeys(moves.finish(), REORDERED)
    if batch.clues or batch.lessons or batch.words:
        record_learning(database, crawl_id, batch.clues, batch.lessons, batch.words)
    for statement, rows in (
        (_SITEMAPS, batch.sitemaps),
        (_TRAFFIC, batch.traffic),
        (_TROUBLES, batch.troubles),
        (_RETIRE, batch.retired),
        (_WAKE_PARKED, batch.retired),
    ):
        if rows:
            database.run(statement, given(list(rows.values())))
    record_session_ids(database, crawl_id, batch.session_ids)
    if batch.pauses:
        database.run(_PAUSES, given(batch.pauses))
    if fetched := batch.pages + batch.revisits:
        database.run(_PACE, given(pages=len(fetched), latest=[row["id"] for row in fetched[-LATEST:]]))
    database.run(_ALIVE, given())
    return gained
