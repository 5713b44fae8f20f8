"""Statements that change URLs, and what follows from them: lower depths are passed on, and sites gain work.

All go in one round trip, so each leaves notes for the later ones, in settings that last as long as the transaction.
"""

from typing import Any, NamedTuple

import orjson

from crawlproj.store.database import WRITING, Database
from crawlproj.store.encoding import FOLLOWED, TAG_BITS, TAG_NUMBERS
from crawlproj.store.script import Script

Rank = tuple[float, int]  # as items.Target.rank
REORDERED: Rank = (-1e9, 0)  # outranks any URL, so that a site whose priorities have moved is read again

CLICK = f"(k.mark & {TAG_BITS} <> {TAG_NUMBERS['redirect']})::integer"
IS_FOLLOWED = f"k.mark & {FOLLOWED} <> 0"

_LOWERED, _GAINED = "'crawlproj.lowered'", "'crawlproj.gained'"
_NO_NOTES = f"select set_config({_LOWERED}, '{{}}', true), set_config({_GAINED}, '[]', true)"
_NOTING = f"""
    with changed as (
        {{statement}}
        returning u.id, u.site_id, u.crawl_id, u.url, u.outcome, u.priority, u.depth, {{lowered}} as lowered
    ), best as (
        select site_id as id, min(crawl_id) as crawl_id, max(priority) as priority, min(depth) as depth,
            split_part(min(url collate "C"), '/', 1) || '//' || split_part(min(url collate "C"), '/', 3) as origin,
            {{reordered}} as reordered
        from changed where outcome = 'pending' group by site_id
    )
    select
        set_config({_LOWERED}, (
            current_setting({_LOWERED})::bigint[] || array(select id from changed where lowered)
        )::text, true) is null,
        set_config({_GAINED}, (
            current_setting({_GAINED})::jsonb || (select coalesce(jsonb_agg(best), '[]') from best)
        )::text, true) is null"""
GAINED_SITES = f"""(
    select distinct on (id) id, crawl_id, origin, priority, depth,
        bool_or(reordered) over (partition by id) as reordered
    from json_to_recordset(current_setting({_GAINED})::json) n (
        id bigint, crawl_id integer, origin text, priority real, depth integer, reordered boolean
    ) order by id, priority desc, depth
)"""
_MARK_SITES = f"""
    insert into store.sites as s (id, crawl_id, origin, priority, depth)
    select id, crawl_id, origin, priority, depth from {GAINED_SITES} n
    on conflict (id) do update set waiting = true, priority = excluded.priority, depth = excluded.depth
    where not s.waiting or (-excluded.priority, excluded.depth) < (-s.priority, s.depth)"""
_GAINS = f"""
    select id, priority, depth, reordered, (select worker from store.sites s where s.id = n.id) from {GAINED_SITES} n"""

_PASS_DEPTH_ON = f"""
    update store.urls u
    set depth = n.depth, parent = n.parent, outcome = case u.outcome when 'depth' then 'pending' else u.outcome end
    from (
        select distinct on (k.target) k.target, s.id as parent, s.depth + {CLICK} as depth
        from store.urls s join store.links l on l.id = s.id, unnest(l.targets, l.marks) k (target, mark)
        where s.id = any($1) and {IS_FOLLOWED}
        order by k.target, 3
    ) n
    where u.id = n.target and n.depth < u.depth"""
# Links are read by a later statement than the one that lowered their page, which may have waited for their writer.
_PASS_DEPTHS_ON = f"""
    do $$
    declare
        sources bigint[];
    begin
        loop
            sources := current_setting({_LOWERED});
            exit when sources = '{{}}';
            sources := array(select id from store.links where id = any(sources));
            exit when sources = '{{}}';
            perform set_config({_LOWERED}, '{{}}', true);
            execute $step${_NOTING.format(statement=_PASS_DEPTH_ON, lowered="true", reordered=False)}$step$
            using sources;
        end loop;
    end $$"""


class Gain(NamedTuple):
    """What a site has gained in pending URLs."""

    rank: Rank  # of the best
    worker: int | None  # that holds the site


def as_json(rows: Any) -> str:
    return orjson.dumps(rows).decode()


def lock_writes(database: Database | Script, crawl_id: int) -> None:
    """Make this transaction the crawl's only writer."""
    database.run("select pg_advisory_xact_lock(%s, %s)", [WRITING, crawl_id])


class Changes(Script):
    """A script that changes URLs. `finish` sends it, or else its three steps do, with other statements between them."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.run(_NO_NOTES)

    def change(self, sql: str, parameters: dict[str, Any], lowered: str = "false", reordered: bool = False) -> None:
        """Add an insert or update on `store.urls u`. `lowered` is SQL: whether the row's links may lag its depth."""
        self.run(_NOTING.format(statement=sql, lowered=lowered, reordered=reordered), parameters)

    def pass_depths_on(self) -> None:
        self.run(_PASS_DEPTHS_ON)

    def mark_sites(self) -> None:
        self.run(_MARK_SITES)

    def gains(self) -> dict[int, Gain]:
        """Send the script, and return each site that gained work."""
        self.run(_GAINS)
        return dict(self.send(_gain))

    def finish(self) -> dict[int, Gain]:
        self.pass_depths_on()
        self.mark_sites()
        return self.gains()


def change_urls(database: Database, parameters: dict[str, Any], *statements: str) -> None:
    """Run inserts or updates on `store.urls u` that lower no depth."""
    changes = Changes(database)
    for statement in statements:
        changes.change(statement, parameters)
    changes.finish()


def _gain(site_id: int, priority: float, depth: int, reordered: bool, worker: int | None) -> tuple[int, Gain]:
    return site_id, Gain(REORDERED if reordered else (-priority, depth), worker)
