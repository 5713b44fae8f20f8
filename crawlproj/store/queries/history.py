"""Change over time: the pages and links that were gained and lost, within a crawl or between two."""

from datetime import datetime

from crawlproj.items import CHECKED, SOFT_404
from crawlproj.parsing.twins import TWIN_PARTS
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import NAMED

# History holds what each change replaced, so the first change after a moment has the state at that moment.
_PAGES_AT = """select distinct on (id) id, status from store.page_changes
        where crawl_id = %(crawl)s and changed_at > %({})s order by id, changed_at"""
_LINKS_AT = """select distinct on (source, target) source, target, mark from store.link_changes
        where crawl_id = %(crawl)s and changed_at > %({})s order by source, target, changed_at"""

# A page counts while it answers with success or a redirect.
_DIFFERENCES = f"""
    with new_pages as (
        select id from store.pages
        where crawl_id = %(crawl)s and first_fetched_at > %(since)s and first_fetched_at <= %(until)s
    ), last_links as (
        {_LINKS_AT.format("until")}
    ), page_states as (
        select p.id, coalesce(case when z.id is null then p.status else z.status end < 400, false) as is_there,
            coalesce(p.first_fetched_at <= %(since)s and case when c.id is null then p.status else c.status end < 400,
                false) as was_there
        from store.pages p
        left join ({_PAGES_AT.format("since")}) c using (id)
        left join ({_PAGES_AT.format("until")}) z using (id)
        where p.crawl_id = %(crawl)s and p.first_fetched_at <= %(until)s
            and (p.first_fetched_at > %(since)s or c.id is not null)
    ), link_states as (
        select c.source, c.target, c.mark is not null as was_there, case when z.source is not null
            then z.mark is not null else coalesce(l.targets @> array[c.target], false) end as is_there
        from ({_LINKS_AT.format("since")}) c
        join store.pages p on p.id = c.source and p.first_fetched_at <= %(since)s
        left join last_links z using (source, target)
        left join store.links l on l.id = c.source
        union all
        select l.id, k.target, false, true from new_pages join store.links l using (id), unnest(l.targets) k (target)
        where not exists (select from last_links z where (z.source, z.target) = (l.id, k.target))
        union all
        select source, target, false, true from last_links join new_pages on id = source where mark is not null
    )
    select case when is_there then 'gained' else 'lost' end as change, 'page' as what, u.url, null as target
    from page_states join store.urls u using (id) where is_there <> was_there
    union all
    select case when is_there then 'gained' else 'lost' end, 'link', s.url, t.url
    from link_states k join store.urls s on s.id = k.source join store.urls t on t.id = k.target
    where is_there <> was_there
    order by what desc, change, url, target"""

# A URL is compared without the parts in which twins differ, since sites move to https and gain or lose `www.`.
# `side` sums to 1 for what only the old crawl has, and to 2 for what only the new one has.
_BETWEEN = f"""
    with names as (
        select id, url, case crawl_id when %(old)s then 1 else 2 end as side, outcome = '{NAMED}' as listed,
            case when %(raw)s then url else regexp_replace(url, %(twin_parts)s, '', 'g') end collate "C" as name
        from store.urls where crawl_id in (%(old)s, %(new)s)
    ), there as (
        select n.* from names n left join store.pages p using (id)
        where n.listed
            or p.status < 400 and p.role is distinct from '{CHECKED}' and p.placeholder is distinct from '{SOFT_404}'
    ), changes as (
        select bit_or(side) as side, 'page' as what, max(url) as url, null as target from there group by name
        union all
        select bit_or(s.side), 'link', max(s.url), max(t.url)
        from there s join store.links l using (id) cross join unnest(l.targets) k (id) join names t on t.id = k.id
        where s.name <> t.name group by s.name, t.name
    )
    select case side when 2 then 'gained' else 'lost' end as change, what, url, target from changes where side < 3
    order by what desc, change, url, target"""


def differences_between(database: Database, old: Crawl, new: Crawl, raw: bool = False) -> str:
    """Return the query for the pages and links that only one of two crawls has. `raw` compares URLs as they are."""
    with database.connection.cursor() as cursor:
        return cursor.mogrify(_BETWEEN, {"old": old.id, "new": new.id, "raw": raw, "twin_parts": TWIN_PARTS}).decode()


def differences(database: Database, crawl: Crawl, since: datetime, until: datetime | None = None) -> str:
    """Return the query for the pages and links that were gained or lost between two times, or from one until now."""
    with database.connection.cursor() as cursor:
        return cursor.mogrify(_DIFFERENCES, {"crawl": crawl.id, "since": since, "until": until or "infinity"}).decode()
