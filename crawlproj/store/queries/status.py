"""How far a crawl has got, and which sites and seeds give it trouble."""

from dataclasses import dataclass
from typing import NamedTuple

from crawlproj.items import Kind
from crawlproj.store.database import Database

SLOW_SECONDS = 1.0
SHOWN = 10
LATEST_RENDERED = 10_000  # pages that are counted, so that `status` takes no longer as a crawl grows
_RATE = """
    select sum(pages * store.faded(counted_at) / greatest(0.1, 60 * (1 - store.faded(started_at))))
    from store.paces p join store.crawls c on c.id = p.crawl_id where c.id = %s"""


@dataclass(frozen=True)
class Counts:
    pages: int
    errors: int  # pages that failed, or answered with a status from 400 up
    links: int
    pending: int
    skipped: dict[str, int]  # by reason, commonest first
    rate: float  # pages a second, in about the last minute


class SlowSite(NamedTuple):
    origin: str
    seconds: float  # for a response, on average
    total: int  # of slow sites


class TrappedSite(NamedTuple):
    origin: str
    skipped: int  # URLs
    total: int  # of sites with traps


class ScriptedSite(NamedTuple):
    origin: str
    rendered: int
    reason: str  # the commonest RenderReason, and `sample` only if there is no other
    total: int  # of sites with rendered pages
    counted: int  # pages of all sites


class PendingSite(NamedTuple):
    origin: str
    pending: int  # URLs
    trouble: str | None
    total: int  # of sites with pending URLs


class SeedTrouble(NamedTuple):
    url: str
    outcome: str
    why: str


def counts(database: Database, crawl_id: int) -> Counts:
    query = """select subject, kind, sum(count)::bigint from store.tallies where crawl_id = %s
        group by 1, 2 having sum(count) > 0 order by 3 desc, kind"""
    tallies: dict[str, dict[str, int]] = {"urls": {}, "pages": {}, "links": {}}
    for subject, kind, count in database.rows(query, [crawl_id]):
        tallies[subject][kind] = count
    urls, pages, links = tallies.values()
    urls.pop("fetched", None)
    rate = database.value(_RATE, [crawl_id]) or 0.0
    return Counts(sum(pages.values()), pages.get("error", 0), links.get("all", 0), urls.pop("pending", 0), urls, rate)


def fetched_in_run(database: Database, crawl_id: int) -> int:
    query = """select count(*) from store.pages
        where crawl_id = %(crawl)s and fetched_at >= (select started_at from store.crawls where id = %(crawl)s)"""
    return int(database.value(query, {"crawl": crawl_id}))


def slow_sites(database: Database, crawl_id: int) -> list[SlowSite]:
    """Return the slowest sites, slowest first."""
    return database.fetch(
        SlowSite,
        """select origin, seconds / requests as seconds, count(*) over () as total from store.sites
        where crawl_id = %s and requests > 0 and seconds >= %s * requests order by 2 desc, 1 limit %s""",
        [crawl_id, SLOW_SECONDS, SHOWN],
    )


def scripted_sites(
    database: Database, crawl_id: int, latest: int | None = LATEST_RENDERED, most: int = SHOWN
) -> list[ScriptedSite]:
    """Return the sites with most of the latest rendered pages, or of all if `latest` is None."""
    return database.fetch(
        ScriptedSite,
        """select s.origin, count(*),
            coalesce(mode() within group (order by nullif(p.render_reason, 'sample')), 'sample'),
            count(*) over (), sum(count(*)) over ()
        from (
            select id, render_reason from store.pages where crawl_id = %s and rendered order by fetched_at desc limit %s
        ) p join store.urls u using (id) join store.sites s on s.id = u.site_id
        group by s.origin order by 2 desc, 1 limit %s""",
        [crawl_id, latest, most],
    )


def trapped_sites(database: Database, crawl_id: int) -> list[TrappedSite]:
    return database.fetch(
        TrappedSite,
        """select split_part(url, '/', 1) || '//' || split_part(url, '/', 3) as origin, count(*) as skipped,
            count(*) over () as total
        from store.urls where crawl_id = %s and outcome in ('trap', 'redirects')
        group by 1 order by 2 desc, 1 limit %s""",
        [crawl_id, SHOWN],
    )


def pending_sites(database: Database, crawl_id: int, most: int) -> list[PendingSite]:
    return database.fetch(
        PendingSite,
        """select s.origin, u.pending, coalesce(s.trouble, s.set_aside), count(*) over () from (
            select site_id, count(*) as pending from store.urls where crawl_id = %s and outcome = 'pending' group by 1
        ) u join store.sites s on s.id = u.site_id order by 2 desc, 1 limit %s""",
        [crawl_id, most],
    )


def seed_troubles(database: Database, crawl_id: int) -> list[SeedTrouble]:
    """Return the seeds, and the URLs that they redirect to, that failed, were skipped or are still pending."""
    return database.fetch(
        SeedTrouble,
        f"""select u.url, u.outcome, case u.outcome
            when 'fetched' then coalesce(p.error, 'HTTP ' || p.status)
            when 'pending' then coalesce(s.trouble, u.detail, 'not tried')
            else 'skipped by the rule ' || u.outcome || coalesce(', ' || u.detail, '') end as why
        from store.urls u left join store.pages p using (id) left join store.sites s on s.id = u.site_id
        where u.crawl_id = %s and u.depth = 0 and u.kind <> {Kind.SITEMAP:d}
            and (u.outcome <> 'fetched' or p.error is not null or p.status >= 400)
        order by u.outcome = 'scope' desc, u.url limit %s""",
        [crawl_id, SHOWN],
    )
