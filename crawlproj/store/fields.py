"""The researcher's own fields: their values as JSON, and as a column each."""

import math
import re
from collections.abc import Collection, Mapping
from datetime import date, time
from decimal import Decimal
from pathlib import PurePath
from typing import Any, NamedTuple

from crawlproj.errors import UserError
from crawlproj.store.database import Database
from crawlproj.store.encoding import storable

MOST_COLUMNS = 1_000  # PostgreSQL allows 1,664 in a result
_FIT_FOR_A_COLUMN = re.compile(r"\w[\w .:/-]*")  # a name may have come from a crawled page
_TYPES = """
    select key as name, case
        when bool_and(jsonb_typeof(value) = 'boolean') then 'boolean'
        when bool_and(value::text ~ '^-?[0-9]{1,18}$') then 'bigint'
        when bool_and(jsonb_typeof(value) = 'number') then 'float8'
        else 'text' end as type
    from store.pages, jsonb_each(fields) where crawl_id = %s and fields is not null
    group by key order by count(*) desc, key"""


class FieldColumn(NamedTuple):
    field: str
    name: str
    sql: str  # its value, from a column named `fields`


def field_columns(database: Database, crawl_id: int, taken: Collection[str]) -> tuple[list[FieldColumn], bool]:
    """Return a typed column for each field, and whether any field is left without one.

    A field whose name is `taken`, such as title, gets the column field_title.
    """
    rows, columns = database.rows(_TYPES, [crawl_id]), list[FieldColumn]()
    names = {*taken, *(row.name for row in rows)}
    for field, kind in rows:
        name = field
        while name in taken or (name != field and name in names):
            name = f"field_{name}"
        if _FIT_FOR_A_COLUMN.fullmatch(name) and len(name.encode()) < 64 and len(columns) < MOST_COLUMNS:
            names.add(name)
            columns.append(FieldColumn(field, name, f"(fields ->> '{field}')::{kind}"))
    return sorted(columns), len(columns) < len(rows)


def storable_fields(url: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields that have a value, in the types that JSON has."""
    stored = {}
    for name, value in fields.items():
        try:
            if (plain := _plain(value)) is not None:
                stored[storable(str(name)) or ""] = plain
        except (TypeError, RecursionError) as error:
            raise UserError(
                f"The field {name!r} of {url} cannot be stored ({error}): give it text, numbers, dates, lists or dicts."
            ) from None
    return stored


def _plain(value: Any) -> Any:
    match value:
        case None | bool():
            return value
        case str() | PurePath():
            return storable(str(value))
        case int() if abs(value) < 2**63:
            return int(value)
        case int():
            return str(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case date() | time():
            return value.isoformat()
        case Mapping():
            return {storable(str(key)): _plain(each) for key, each in value.items()}
        case list() | tuple():
            return list(map(_plain, value))
        case set() | frozenset():
            return sorted(map(_plain, value), key=str)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return _plain(value.tolist())
    raise TypeError(f"it holds a {type(value).__name__}")
