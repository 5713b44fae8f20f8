"""When a page is due again.

A page's weight is the square root of its estimated changes per REVISIT_DAYS, kept between 1/8 and 1. Its interval is
REVISIT_DAYS times the crawl's mean weight over its own, so the crawl makes as many requests as a fixed interval would.
The root and the cap keep a page that changes faster than any schedule could follow from taking all the visits.
"""

from datetime import UTC, datetime, timedelta

from crawlproj.items import CHECKED
from crawlproj.store.crawling.changes import change_urls, lock_writes
from crawlproj.store.crawling.clock import rewind_future
from crawlproj.store.database import Database

CLOCK_TOLERANCE = timedelta(minutes=10)

_DUE_TIMES = """
    select id, fetched_at + least(%(days)s * avg(weight) over () / weight, case when failed then 1 end)
        * interval '1 day' as due_at
    from (
        select id, fetched_at, failed, least(1, greatest(0.125, sqrt(
            (changes + 0.5) / (1 + extract(epoch from fetched_at - first_fetched_at)::float / 86400
                / greatest(%(days)s, 1e-9))
        ))) as weight
        from store.pages where crawl_id = %(crawl)s
    ) weighed"""
UNREAD_SITEMAP = "entries = 0 and error is not null and error not in ('HTTP 404', 'HTTP 410')"
_OLD = "crawl_id = %(crawl)s and fetched_at + %(days)s * interval '1 day' <= %(now)s"
_MARK_PAGES = f"""
    update store.urls u set outcome = 'pending' where u.outcome = 'fetched' and u.id in (
        select id from ({_DUE_TIMES}) pages where due_at <= %(now)s union all select id from store.sitemaps
        where {_OLD} or (crawl_id = %(crawl)s and {UNREAD_SITEMAP} and fetched_at + interval '1 hour' <= %(now)s)
    )"""
# Were nothing else due on a site, its robots.txt would never be read again.
_MARK_FORBIDDEN = f"""
    update store.urls u set outcome = 'pending'
    where u.crawl_id = %(crawl)s and u.outcome = 'robots.txt'
        and u.site_id in (select id from store.robots where {_OLD})"""
_MARK_CHECKED = f"""
    update store.urls u set outcome = 'pending'
    where u.outcome in ('scope', 'extension')
        and u.id in (select id from store.pages where {_OLD} and role = '{CHECKED}')"""
_NOTE_FIRST = f"""
    update store.crawls set revisited_at = %(now)s where id = %(crawl)s and revisited_at is null
        and exists (select from ({_DUE_TIMES}) pages where due_at <= %(now)s)"""
_NEXT_DUE = f"select min(due_at) from ({_DUE_TIMES}) pages join store.urls u using (id) where u.outcome = 'fetched'"


def mark_due(database: Database, crawl_id: int, days: float, now: datetime | None = None) -> None:
    """Make all that is due pending."""
    now = now or datetime.now(UTC)
    parameters = {"crawl": crawl_id, "days": days, "now": now}
    with database.transaction():
        lock_writes(database, crawl_id)
        # With REVISIT_DAYS=0 nothing is being fetched meanwhile, so no allowance is made for other workers' clocks.
        rewind_future(database, crawl_id, now, CLOCK_TOLERANCE if days else timedelta())
        database.run(_NOTE_FIRST, parameters)
        change_urls(database, parameters, _MARK_PAGES, _MARK_FORBIDDEN, _MARK_CHECKED)


def next_due(database: Database, crawl_id: int, days: float) -> datetime | None:
    due: datetime | None = database.value(_NEXT_DUE, {"crawl": crawl_id, "days": days})
    return due
