"""Run a statement that changes URLs, and follow up: mark sites that gained work, and pass lower depths on."""

from typing import Any

import orjson

from crawlproj.store.database import WRITING, Database
from crawlproj.store.encoding import FOLLOWED, TAG_BITS, TAG_NUMBERS

Rank = tuple[float, int]  # as items.Target.rank

CLICK = f"(k.mark & {TAG_BITS} <> {TAG_NUMBERS['redirect']})::integer"
IS_FOLLOWED = f"k.mark & {FOLLOWED} <> 0"

_FOLLOW_UP = """
    with changed as (
        {statement} returning u.id, u.site_id, u.crawl_id, u.url, u.outcome, u.priority, u.depth, {lowered} as lowered
    ), best as (
        select site_id, min(crawl_id) as crawl_id, min(url collate "C") as url, max(priority) as priority,
            min(depth) as depth
        from changed where outcome = 'pending' group by site_id
    ), marked as (
        insert into store.sites as s (id, crawl_id, origin, priority, depth)
        select site_id, crawl_id, split_part(url, '/', 1) || '//' || split_part(url, '/', 3), priority, depth from best
        on conflict (id) do update set waiting = true, priority = excluded.priority, depth = excluded.depth
        where not s.waiting or (-excluded.priority, excluded.depth) < (-s.priority, s.depth)
    )
    select site_id as id, priority, depth from best
    union all
    select id, null, null from changed c where lowered and exists (select from store.links l where l.id = c.id)"""

_PASS_DEPTH_ON = f"""
    update store.urls u
    set depth = n.depth, parent = n.parent, outcome = case u.outcome when 'depth' then 'pending' else u.outcome end
    from (
        select distinct on (k.target) k.target, s.id as parent, s.depth + {CLICK} as depth
        from store.urls s join store.links l on l.id = s.id, unnest(l.targets, l.marks) k (target, mark)
        where s.id = any(%(sources)s::bigint[]) and {IS_FOLLOWED}
        order by k.target, 3
    ) n
    where u.id = n.target and n.depth < u.depth"""


def as_json(rows: Any) -> str:
    return orjson.dumps(rows).decode()


def lock_writes(database: Database, crawl_id: int) -> None:
    """Make this transaction the crawl's only writer, so that workers neither deadlock nor miss each other's depths."""
    database.run("select pg_advisory_xact_lock(%s, %s)", [WRITING, crawl_id])


class Changes:
    """The changes to URLs within one transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lowered: set[int] = set()
        self._gained: dict[int, Rank] = {}

    def run(self, statement: str, parameters: dict[str, Any], lowered: str = "false") -> None:
        """Run an insert or update on `store.urls u`. `lowered` is SQL: whether the row's links may lag its depth."""
        for row in self._database.rows(_FOLLOW_UP.format(statement=statement, lowered=lowered), parameters):
            if row.depth is None:
                self._lowered.add(row.id)
            else:
                rank = -row.priority, row.depth
                self._gained[row.id] = min(rank, self._gained.get(row.id, rank))

    def finish(self) -> dict[int, Rank]:
        """Lower the descendants of every lowered page, and return the best new rank of each site that gained work."""
        while self._lowered:
            sources, self._lowered = list(self._lowered), set()
            self.run(_PASS_DEPTH_ON, {"sources": sources}, lowered="true")
        return self._gained
