"""What `steer` lists."""

from crawlproj.runtime.terminal import moment, table
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.steering import Change, InForce, changes_of, in_force

MOST_SEEDS = 20


def listing(database: Database, crawl: Crawl | None) -> str:
    changes = changes_of(database, crawl.id if crawl else None)
    if not changes:
        return f"The crawl {crawl.name} has not been steered." if crawl else "Nothing is blocked for all crawls."
    history = table([(_when(change), change.done, change.reason or "") for change in changes], "  ")
    return f"In force\n{in_force_table(in_force(changes)) or '  nothing'}\n\nChanges\n{history}"


def in_force_table(state: InForce) -> str:
    rows = [("paused", "", state.paused)] if state.paused else []
    rows += [("block", block + " (all crawls)" * for_all, change) for (block, for_all), change in state.blocks.items()]
    rows += [("delay", f"{host}={change.seconds:g}", change) for host, change in state.delays.items()]
    rows += [("seed", url, change) for url, change in list(state.seeds.items())[-MOST_SEEDS:]]
    more = f"\n  and {len(state.seeds) - MOST_SEEDS:,} earlier seeds" * (len(state.seeds) > MOST_SEEDS)
    cells = [(kind, what, f"since {_when(change)}", change.reason or "") for kind, what, change in rows]
    return table(cells, "  ") + more


def _when(change: Change) -> str:
    return moment(change.made_at) if change.made_at else ""
