"""Mends the times that a run stored while the clock was ahead, which would keep pages from ever being due."""

from datetime import datetime, timedelta

from crawlproj.store.crawling.changes import change_urls
from crawlproj.store.database import Database

_LATER = "crawl_id = %(crawl)s and {} > %(later)s"
_DUE = f"""
    update store.urls u set outcome = 'pending' where u.outcome = 'fetched' and u.id in (
        select id from store.pages where {_LATER.format("fetched_at")}
        union all select id from store.sitemaps where {_LATER.format("fetched_at")}
    )"""
_REWIND = f"""
    update store.pages set fetched_at = %(now)s, first_fetched_at = least(first_fetched_at, %(now)s)
    where {_LATER.format("fetched_at")};
    update store.page_changes set changed_at = %(now)s, fetched_at = least(fetched_at, %(now)s)
    where {_LATER.format("changed_at")};
    update store.link_changes set changed_at = %(now)s where {_LATER.format("changed_at")};
    update store.robots set fetched_at = %(now)s where {_LATER.format("fetched_at")};
    update store.sites set trouble_since = now() where {_LATER.format("trouble_since")} and trouble is not null;
    update store.crawls set revisited_at = %(now)s where id = %(crawl)s and revisited_at > %(later)s;
    update store.crawls set measured_at = '-infinity' where id = %(crawl)s and measured_at > now()"""


def rewind_future(database: Database, crawl_id: int, now: datetime, tolerance: timedelta) -> None:
    """Move to now the times that are ahead by more than the tolerance. A page of unknown age is due."""
    parameters = {"crawl": crawl_id, "now": now, "later": now + tolerance}
    change_urls(database, parameters, _DUE)
    database.run(_REWIND, parameters)
