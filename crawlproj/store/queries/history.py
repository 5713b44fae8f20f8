"""Change over time: the pages and links that were gained and lost."""

from datetime import datetime

from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database

# A page counts while it answers with success or a redirect.
_DIFFERENCES = """
    with page_states as (
        select p.id, coalesce(p.status < 400, false) as is_there,
            coalesce(p.first_fetched_at <= %(since)s and case when c.id is null then p.status else c.status end < 400,
                false) as was_there
        from store.pages p left join (
            select distinct on (id) id, status from store.page_changes
            where crawl_id = %(crawl)s and changed_at > %(since)s order by id, changed_at
        ) c using (id)
        where p.crawl_id = %(crawl)s and (p.first_fetched_at > %(since)s or c.id is not null)
    ), link_states as (
        select c.source, c.target, coalesce(l.targets @> array[c.target], false) as is_there,
            c.mark is not null as was_there
        from (
            select distinct on (source, target) source, target, mark from store.link_changes
            where crawl_id = %(crawl)s and changed_at > %(since)s order by source, target, changed_at
        ) c
        join store.pages p on p.id = c.source and p.first_fetched_at <= %(since)s
        left join store.links l on l.id = c.source
        union all
        select l.id, unnest(l.targets), true, false from store.pages p join store.links l using (id)
        where p.crawl_id = %(crawl)s and p.first_fetched_at > %(since)s
    )
    select case when is_there then 'gained' else 'lost' end as change, 'page' as what, u.url, null as target
    from page_states join store.urls u using (id) where is_there <> was_there
    union all
    select case when is_there then 'gained' else 'lost' end, 'link', s.url, t.url
    from link_states k join store.urls s on s.id = k.source join store.urls t on t.id = k.target
    where is_there <> was_there
    order by what desc, change, url, target"""


def differences(database: Database, crawl: Crawl, since: datetime) -> str:
    """Return the query for the pages and links that were gained or lost since a time."""
    with database.connection.cursor() as cursor:
        return cursor.mogrify(_DIFFERENCES, {"crawl": crawl.id, "since": since}).decode()
