"""How many pages have each of the researcher's fields, and its commonest values."""

from typing import NamedTuple

from crawlproj.store.database import Database
from crawlproj.store.search.visibility import servable

MOST_FIELDS, MOST_VALUES = 30, 10
_PAGES = f"from store.pages p where p.crawl_id = %(crawl)s and p.status / 100 = 2 and {servable('p')}"
_VALUES = f"""
    with held as materialized (
        select distinct p.id, f.key, left(item #>> '{{}}', 200) as value
        from (select id, fields {_PAGES}) p, jsonb_each(p.fields) f, jsonb_path_query(f.value, 'lax $[*]') item
        where item #>> '{{}}' <> ''
    ), fields as (
        select key, count(distinct id) as pages, count(*) over () as total from held
        group by key order by 2 desc, 1 limit {MOST_FIELDS}
    ), counted as (
        select key, value, count(*) as pages, count(*) over (partition by key) as different,
            row_number() over (partition by key order by count(*) desc, value) as place
        from held join fields using (key) group by key, value
    )
    select key, f.pages, c.different, array_agg(c.value order by place), array_agg(c.pages order by place), f.total
    from fields f join counted c using (key) where place <= {MOST_VALUES}
    group by key, f.pages, c.different, f.total order by 2 desc, 1"""


class Field(NamedTuple):
    name: str
    pages: int  # that have a value
    different: int  # values; each item of a list is one
    commonest: list[str]
    counts: list[int]  # of the pages with each of those
    total: int  # of fields


def field_summaries(database: Database, crawl_id: int) -> list[Field]:
    return database.fetch(Field, _VALUES, {"crawl": crawl_id})


def listable_pages(database: Database, crawl_id: int) -> int:
    """Count the pages whose fields may be shown."""
    return int(database.value(f"select count(*) {_PAGES}", {"crawl": crawl_id}))
