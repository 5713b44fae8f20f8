"""What a report shows of the change between two moments. An `until` of None is the present."""

from datetime import datetime
from typing import NamedTuple

from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.queries.history import differences
from crawlproj.store.queries.reports import ROWS

_WITHIN = "crawl_id = %(crawl)s and {0} > %(since)s and {0} <= coalesce(%(until)s::timestamptz, 'infinity')"
_TIMELINE = f"""
    select date_trunc(%(unit)s, at) as at, sum(page) as pages, sum(1 - page) as links from (
        select first_fetched_at, 1 from store.pages where {_WITHIN.format("first_fetched_at")}
        union all
        select changed_at, 1 from store.page_changes where {_WITHIN.format("changed_at")}
        union all
        select changed_at, 0 from store.link_changes where {_WITHIN.format("changed_at")}
    ) events (at, page) group by 1 order by 1"""
_EDITED = f"""
    select u.url, p.title, c.changes, count(*) over () from (
        select id, count(*) as changes, bool_and(status < 400) as was_there
        from store.page_changes where {_WITHIN.format("changed_at")} group by id
    ) c
    join store.pages_at(%(crawl)s, coalesce(%(until)s::timestamptz, 'infinity')) p using (id)
    join store.urls u using (id)
    where c.was_there and p.status < 400 order by c.changes desc, u.url limit {ROWS}"""


class Difference(NamedTuple):
    change: str  # "gained" or "lost"
    what: str  # "page" or "link"
    url: str
    target: str | None  # of a link
    total: int  # with the same `change` and `what`


class EditedPage(NamedTuple):
    url: str
    title: str | None
    changes: int
    total: int  # of such pages


class ChangePeriod(NamedTuple):
    at: datetime  # when it starts
    pages: int  # new or changed
    links: int  # gained, lost or changed


def first_differences(database: Database, crawl: Crawl, since: datetime, until: datetime | None) -> list[Difference]:
    """Return the first of each kind that `diff` lists."""
    query = f"""select change, what, url, target, total from (
        select *, count(*) over kind as total, row_number() over (kind order by url, target) as place
        from ({differences(database, crawl, since, until)}) d window kind as (partition by change, what)
    ) d where place <= {ROWS} order by place"""
    return [Difference(*row) for row in database.rows(query)]


def edited_pages(database: Database, crawl: Crawl, since: datetime, until: datetime | None) -> list[EditedPage]:
    """Return pages that were there throughout, and that most visits found changed."""
    return database.fetch(EditedPage, _EDITED, {"crawl": crawl.id, "since": since, "until": until})


def timeline(
    database: Database, crawl: Crawl, since: datetime, until: datetime | None, unit: str
) -> list[ChangePeriod]:
    """Return the changes in each `unit` of time, such as "day", that has any."""
    return database.fetch(ChangePeriod, _TIMELINE, {"crawl": crawl.id, "since": since, "until": until, "unit": unit})
