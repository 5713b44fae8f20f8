"""How far a crawl has got, and what is in its way."""

from dataclasses import dataclass
from typing import Any

from crawlproj.items import Kind
from crawlproj.store.database import Database

SLOW_SECONDS = 1.0
SHOWN = 10


@dataclass(frozen=True)
class Counts:
    pages: int
    this_run: int  # pages fetched since the last run began
    errors: int  # pages that failed, or answered with a status from 400 up
    pending: int
    skipped: dict[str, int]  # by reason, commonest first
    rate: float  # pages a second, over the last minute of the last run


def counts(database: Database, crawl_id: int) -> Counts:
    query = "select outcome, count(*) from store.urls where crawl_id = %s group by 1 order by 2 desc, 1"
    outcomes = dict(database.rows(query, [crawl_id]))
    [(pages, this_run, errors, rate)] = database.rows(
        """
        with run as (
            select started_at, updated_at, greatest(started_at, updated_at - interval '1 minute') as since
            from store.crawls where id = %(crawl)s
        )
        select count(*) as pages, count(*) filter (where fetched_at >= (select started_at from run)) as this_run,
            count(*) filter (where error is not null or status >= 400) as errors,
            count(*) filter (where fetched_at >= (select since from run))
                / (select greatest(0.1, extract(epoch from updated_at - since))::float from run) as rate
        from store.pages where crawl_id = %(crawl)s""",
        {"crawl": crawl_id},
    )
    outcomes.pop("fetched", None)
    return Counts(pages, this_run, errors, outcomes.pop("pending", 0), outcomes, rate)


def pending_count(database: Database, crawl_id: int) -> int:
    return int(
        database.value("select count(*) from store.urls where crawl_id = %s and outcome = 'pending'", [crawl_id])
    )


def link_count(database: Database, crawl_id: int) -> int:
    return int(database.value("select sum(cardinality(marks)) from store.links where crawl_id = %s", [crawl_id]) or 0)


def slow_sites(database: Database, crawl_id: int) -> list[Any]:
    """Return the slowest sites, each with its mean seconds a response and the number of slow sites in all."""
    return database.rows(
        """select origin, seconds / requests as seconds, count(*) over () as total from store.sites
        where crawl_id = %s and requests > 0 and seconds >= %s * requests order by 2 desc, 1 limit %s""",
        [crawl_id, SLOW_SECONDS, SHOWN],
    )


def sites_set_aside(database: Database, crawl_id: int) -> list[Any]:
    return database.rows(
        """select origin, set_aside as why, count(*) over () as total from store.sites
        where crawl_id = %s and waiting and set_aside is not null order by 1 limit %s""",
        [crawl_id, SHOWN],
    )


def trapped_sites(database: Database, crawl_id: int) -> list[Any]:
    return database.rows(
        """select split_part(url, '/', 1) || '//' || split_part(url, '/', 3) as origin, count(*) as skipped,
            count(*) over () as total
        from store.urls where crawl_id = %s and outcome in ('trap', 'redirects')
        group by 1 order by 2 desc, 1 limit %s""",
        [crawl_id, SHOWN],
    )


def seed_troubles(database: Database, crawl_id: int) -> list[Any]:
    """Return the seeds, and the URLs they redirect to, that came to nothing, each with the reason."""
    return database.rows(
        f"""select u.url, u.outcome, case u.outcome
            when 'fetched' then coalesce(p.error, 'HTTP ' || p.status)
            when 'pending' then coalesce(s.set_aside, u.detail, 'not tried')
            else 'skipped by the rule ' || u.outcome || coalesce(', ' || u.detail, '') end as why
        from store.urls u left join store.pages p using (id) left join store.sites s on s.id = u.site_id
        where u.crawl_id = %s and u.depth = 0 and u.kind <> {Kind.SITEMAP:d}
            and (u.outcome <> 'fetched' or p.error is not null or p.status >= 400)
        order by u.outcome = 'scope' desc, u.url limit %s""",
        [crawl_id, SHOWN],
    )
