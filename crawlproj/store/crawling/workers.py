"""The workers of a fleet, and the sites that each holds."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from crawlproj.items import Site
from crawlproj.store.crawling.changes import lock_writes
from crawlproj.store.crawling.pending import SITE_COLUMNS, as_array
from crawlproj.store.database import Database
from crawlproj.store.script import Script

SILENCE_SECONDS = 7.0  # after which a worker is taken for dead

_SILENT = f"crawl_id = %(crawl)s and seen_at < now() - interval '{SILENCE_SECONDS} s'"
_ABANDONED = "crawl_id = %(crawl)s and worker is not null and worker not in (select id from store.workers)"
_WORKERS = "select id, name, started_at, servers, pages from store.workers where crawl_id = %(crawl)s"
_HEARTBEAT = f"""
    with beat as (
        update store.workers set seen_at = now(), servers = %(servers)s, pages = %(pages)s where id = %(worker)s
        returning (select revision from store.crawls where id = %(crawl)s),
            coalesce((select spent from store.budgets where crawl_id = %(crawl)s), 0) as spent
    )
    select beat.*, other.* from beat left join ({_WORKERS} and id <> %(worker)s) other on true"""
_SPEND = """
    insert into store.budgets values (%(crawl)s, 0) on conflict do nothing;
    with earlier as (select spent from store.budgets where crawl_id = %(crawl)s for update)
    update store.budgets b set spent = greatest(e.spent, least(e.spent + %(wanted)s, %(budget)s))
    from earlier e where crawl_id = %(crawl)s returning b.spent - e.spent"""
_NOT_ACTIVE = "id not in (select unnest(%(active)s::bigint[]))"
_CLAIM = f"""
    with free as (
        select id from store.sites
        where crawl_id = %(crawl)s and waiting and worker is null and resume_at <= now() and {_NOT_ACTIVE}
            and (set_aside is null or %(probe)s or exists (
                select from store.sites where crawl_id = %(crawl)s and worker is not null and set_aside is null
            ))
        order by priority desc, depth, resume_at limit %(room)s for update skip locked
    ), share as (
        select ceil((%(others)s + %(mine)s + count(*)) / %(workers)s::float) - %(mine)s as sites from free
    ), claimed as (
        update store.sites set worker = %(worker)s
        where id in (select id from free limit greatest(0, (select sites from share))::integer)
        returning {SITE_COLUMNS}
    )
    select * from claimed
    union all
    select {SITE_COLUMNS} from store.sites
    where crawl_id = %(crawl)s and worker = %(worker)s and {_NOT_ACTIVE}"""
_ANY_SITE = "select from store.sites where crawl_id = %(crawl)s"
_WORK_ELSEWHERE = f"""
    select exists ({_ANY_SITE} and worker is not null and {_NOT_ACTIVE}) as held,
        exists ({_ANY_SITE} and waiting and set_aside is null and {_NOT_ACTIVE}) as waiting,
        exists ({_ANY_SITE} and waiting and worker is null and resume_at <= now()) as free"""


@dataclass(frozen=True)
class Load:
    """How many servers this worker and the others are working on."""

    mine: int
    others: int
    workers: int


class CrawlState(NamedTuple):
    revision: int
    spent: int  # of the run's budget


class WorkerRow(NamedTuple):
    id: int
    name: str  # its machine and process
    started_at: datetime
    servers: int
    pages: int


class WorkElsewhere(NamedTuple):
    """Whether any site, beyond a worker's active ones, is in each state."""

    held: bool  # by a worker
    waiting: bool  # it has pending URLs, and is not set aside
    free: bool  # it could be claimed now


class SeedsAndScope(NamedTuple):
    seeds: list[str]
    domains: list[str]


def join(database: Database, crawl_id: int, worker: int, name: str) -> None:
    query = "insert into store.workers (id, crawl_id, name) values (%s, %s, %s) on conflict do nothing"
    database.run(query, [worker, crawl_id, name])


def leave(database: Database, crawl_id: int, worker: int) -> None:
    script = Script(database)
    lock_writes(script, crawl_id)
    script.run("delete from store.workers where id = %s", [worker])
    script.run(f"update store.sites set worker = null where {_ABANDONED} returning id", {"crawl": crawl_id})
    script.send(int)


def heartbeat(
    database: Database, crawl_id: int, worker: int, servers: int, pages: int
) -> tuple[CrawlState | None, list[WorkerRow]]:
    """Show that the worker lives. Return the crawl's state and the other workers, unless it was taken for dead."""
    rows = database.rows(_HEARTBEAT, {"crawl": crawl_id, "worker": worker, "servers": servers, "pages": pages})
    return CrawlState(*rows[0][:2]) if rows else None, [WorkerRow(*row[2:]) for row in rows if row.id]


def evict_silent_workers(database: Database, crawl_id: int) -> None:
    """Remove workers that have gone quiet, and free their sites. Rows that a commit holds are left for next time."""
    database.run(
        f"""delete from store.workers where id in (select id from store.workers where {_SILENT} for update skip locked);
        update store.sites set worker = null
        where id in (select id from store.sites where {_ABANDONED} for update skip locked)""",
        {"crawl": crawl_id},
    )


def claim_sites(
    database: Database, crawl_id: int, worker: int, load: Load, active: Collection[int], room: int, probe: bool
) -> tuple[list[Site], WorkElsewhere]:
    """Take the sites handed to this worker and its share of the free ones."""
    parameters = {"crawl": crawl_id, "worker": worker, "active": as_array(active), "room": max(room, 0), "probe": probe}
    rows = database.fetch(Site, _CLAIM, parameters | vars(load))
    return rows, database.fetch(WorkElsewhere, _WORK_ELSEWHERE, parameters)[0]


def spend(database: Database, crawl_id: int, wanted: int, budget: int) -> int:
    """Take so many requests from the run's budget, and return how many there were."""
    return int(database.value(_SPEND, {"crawl": crawl_id, "wanted": wanted, "budget": budget}))


def seeds_and_scope(database: Database, crawl_id: int) -> SeedsAndScope:
    query = "select seeds, domains || adopted from store.crawls where id = %s"
    return database.fetch(SeedsAndScope, query, [crawl_id])[0]


def live_workers(database: Database, crawl_id: int) -> list[WorkerRow]:
    return database.fetch(WorkerRow, f"{_WORKERS} and not ({_SILENT}) order by started_at", {"crawl": crawl_id})
