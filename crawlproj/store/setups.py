"""How each crawl is set up: the settings that it keeps, and those with which it last ran."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from psycopg2.extras import Json

from crawlproj.store.database import Database


@dataclass(frozen=True)
class Setup:
    kept: dict[str, Any] = field(default_factory=dict)  # given with -s, in the last run or an earlier one
    in_force: dict[str, Any] = field(default_factory=dict)  # in the last run, wherever they came from
    source: str = ""  # the settings module and crawlproj's version
    overridden: dict[str, int] = field(default_factory=dict)  # for each kept setting, a hash of that module's value
    secrets: list[str] = field(default_factory=list)  # the names of those that were given and could not be kept


def as_typed(value: Any) -> str:
    """Return a setting's value much as it is given with -s."""
    if isinstance(value, list):
        return " ".join(map(as_typed, value))
    if isinstance(value, dict):
        return json.dumps(value, sort_keys=True, ensure_ascii=False) if value else ""
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def stored_setup(database: Database, crawl_id: int) -> Setup:
    query = "select kept, in_force, source, overridden, secrets from store.setups where crawl_id = %s"
    return database.fetch_one(Setup, query, [crawl_id]) or Setup()


def store_setup(database: Database, crawl_id: int, setup: Setup) -> None:
    values = {name: Json(value) if isinstance(value, dict) else value for name, value in asdict(setup).items()}
    database.run(
        """insert into store.setups values (%(crawl)s, %(kept)s, %(in_force)s, %(source)s, %(overridden)s, %(secrets)s)
        on conflict (crawl_id) do update set (kept, in_force, source, overridden, secrets)
            = (excluded.kept, excluded.in_force, excluded.source, excluded.overridden, excluded.secrets)""",
        {"crawl": crawl_id, **values},
    )
