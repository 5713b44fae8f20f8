"""Measure all depths afresh. A new link can only lower depths, which a commit sees to; a lost one can raise them."""

from crawlproj.items import ORPHAN_DEPTH
from crawlproj.store.crawling.changes import CLICK, IS_FOLLOWED, lock_writes
from crawlproj.store.database import Database

_LINKS_WERE_LOST = """
    select from store.crawls c join store.link_changes k on k.crawl_id = c.id and k.changed_at > c.measured_at
    where c.id = %s and k.mark is not null limit 1"""
_START = """
    create temporary table reached (id bigint primary key, depth integer, parent bigint, round integer) on commit drop;
    create index on reached (round);
    insert into reached select id, 0, null, 0 from store.urls where crawl_id = %s and depth = 0 and parent is null"""
_STEP = f"""
    insert into reached as r
    select distinct on (k.target) k.target, s.depth + {CLICK}, s.id, s.round + 1
    from reached s join store.links l using (id), unnest(l.targets, l.marks) k (target, mark)
    where s.round = %s and {IS_FOLLOWED} order by k.target, 2
    on conflict (id) do update set depth = excluded.depth, parent = excluded.parent, round = excluded.round
    where excluded.depth < r.depth"""
_APPLY = f"""
    update store.urls u set depth = coalesce(r.depth, {ORPHAN_DEPTH + 1}), parent = r.parent
    from store.urls old left join reached r using (id)
    where u.id = old.id and old.crawl_id = %s and old.depth < {ORPHAN_DEPTH}
        and (r.depth is distinct from old.depth or not exists (
            select from store.links l where l.id = old.parent and l.targets @> array[old.id]
        ) and old.parent is not null)"""


def remeasure(database: Database, crawl_id: int) -> bool:
    """Bring depths up to date if links were lost, and say if they were. What no path reaches becomes an orphan."""
    if not database.run(_LINKS_WERE_LOST, [crawl_id]):
        return False
    with database.transaction():
        lock_writes(database, crawl_id)
        measure_again(database, crawl_id)
    return True


def measure_again(database: Database, crawl_id: int) -> None:
    """Measure every depth from the seeds, within a transaction that holds the crawl's write lock."""
    database.run(_START, [crawl_id])
    round_number = 0
    while database.run(_STEP, [round_number]):
        round_number += 1
    database.run(_APPLY, [crawl_id])
    database.run("update store.crawls set measured_at = now() where id = %s", [crawl_id])


def measure_from(database: Database, crawl_id: int, seed_ids: list[int]) -> None:
    """Measure the depths of a crawl that had no frontier. What no path from these seeds reaches has none."""
    with database.transaction():
        database.run(_START, [None])
        database.run("insert into reached select unnest(%s::bigint[]), 0, null, 0", [seed_ids])
        round_number = 0
        while database.run(_STEP, [round_number]):
            round_number += 1
        database.run(
            """update store.urls u set depth = r.depth, parent = case when r.id is null then u.parent else r.parent end
            from store.urls old left join reached r using (id)
            where u.id = old.id and old.crawl_id = %s and (r.depth, r.parent) is distinct from (old.depth, old.parent)
                and coalesce(r.depth, old.depth) is not null""",
            [crawl_id],
        )
