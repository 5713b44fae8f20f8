"""A value for each page, from a column of `pages` or from one of the researcher's fields."""

import pyarrow as pa

from crawlproj.errors import UserError
from crawlproj.graph.disk import TableSpool
from crawlproj.store import bulk
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database

_COLUMNS = """
    select attname from pg_attribute
    where attrelid = 'pages'::regclass and attnum > 0 and attname not in ('crawl', 'fields') order by attnum"""
_FIELDS = "select distinct jsonb_object_keys(fields) from store.pages where crawl_id = %s order by 1"
_VALUES = """
    select url, value #>> '{{}}' from pages, jsonb_path_query({}, 'lax $[*]') value
    where crawl = %(crawl)s and value #>> '{{}}' <> ''"""


def read_values(database: Database, crawl: Crawl, name: str) -> pa.Table:
    """Return the columns url and value, as text. A page has no row without a value, and one for each item of a list.

    A field goes before a column of the same name. `year` is that of `published`.
    """
    fields, columns = database.column(_FIELDS, [crawl.id]), database.column(_COLUMNS)
    sources = {column: f'to_jsonb("{column}")' for column in columns}
    sources |= {"year": "to_jsonb(extract(year from published))"} | dict.fromkeys(fields, "fields -> %(name)s")
    if name not in sources:
        raise UserError(f"The pages have no field or column {name!r}: use one of {', '.join(reversed(sources))}.")
    schema = pa.schema({"url": pa.string(), "value": pa.string()})
    spool, parameters = TableSpool(schema), {"crawl": crawl.name, "name": name}
    bulk.read_batches(database, _VALUES.format(sources[name]), parameters, schema, spool.append)
    return spool.table()
