"""What `status` prints."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from crawlproj.analysis.activity import activity_of
from crawlproj.analysis.coverage import gaps
from crawlproj.commands.text.activity import activity_parts, time_left
from crawlproj.commands.text.coverage import not_seen
from crawlproj.commands.text.rendering import rendering_of_sites
from crawlproj.runtime.terminal import count, duration, moment, table
from crawlproj.store.crawling.workers import live_workers
from crawlproj.store.crawls import Crawl, all_crawls
from crawlproj.store.database import Database
from crawlproj.store.encoding import ARCHIVES, EDGE_LIST, NAMED
from crawlproj.store.queries import status
from crawlproj.store.queries.reports import fetch_span


def state(crawl: Crawl) -> str:
    return "running" if crawl.running else crawl.ending or "ended abruptly"


def listing(database: Database) -> str:
    rows: list[tuple[object, ...]] = []
    for crawl in all_crawls(database):
        counts = status.counts(database, crawl.id)
        pages = counts.pages + counts.skipped.get(NAMED, 0)
        rows.append((crawl.name, crawl.spider, pages, counts.pending, moment(crawl.updated_at), state(crawl)))
    if not rows:
        return "There are no crawls yet. Start one with: crawlproj crawl domain -a seeds=URL"
    return table([("crawl", "spider", "pages", "pending", "last active", "state"), *rows])


def describe(database: Database, crawl: Crawl) -> str:
    counts = status.counts(database, crawl.id)
    if crawl.spider == EDGE_LIST:
        size = [("Nodes", f"{sum(counts.skipped.values()):,}"), ("Links", f"{counts.links:,}")]
        return table([("Graph", f"{crawl.name} ({crawl.spider})"), ("Ingested", moment(crawl.updated_at)), *size])
    activity = activity_of(database, crawl)
    facts = [
        ("Crawl", f"{crawl.name} ({crawl.spider})"),
        ("State", state(crawl) + ", paused with steer" * bool(activity.steering.paused)),
        *([("Cause", crawl.failure)] if crawl.failure else []),
        ("Seeds", _some(crawl.seeds)),
        ("Scope", _some([*crawl.domains, *crawl.adopted]) if crawl.domains else "the open web"),
        ("Active", f"{moment(crawl.created_at)} to {moment(crawl.updated_at)}"),
        ("Fetched", f"{count(counts.pages, 'page')}, {counts.errors:,} with errors"),
        ("Links", f"{counts.links:,}"),
        ("Pending", count(counts.pending, "URL")),
    ]
    if crawl.spider == ARCHIVES:
        span = " to ".join(map(moment, fetch_span(database, crawl) or ()))
        facts = [fact for fact in facts if fact[1] and fact[0] not in ("Scope", "Pending")] + [("Captured", span)]
    elif crawl.running and counts.rate:
        left = max(counts.pending / counts.rate, activity.slowest.seconds_left if activity.slowest else 0)
        facts.append(("Rate", f"{counts.rate:,.1f} pages/s, at least {duration(left)} left"))
    parts = [table(facts + time_left(activity))]
    if workers := live_workers(database, crawl.id):
        rows = [(worker.name, moment(worker.started_at), worker.servers, worker.pages) for worker in workers]
        parts.append("Workers\n" + table([("name", "since", "servers", "pages"), *rows], "  "))
    if unseen := not_seen(gaps(database, crawl.id, counts), most_examples=status.SHOWN):
        parts.append("\n".join(unseen))
    if counts.skipped:
        parts.append("Skipped URLs\n" + table(counts.skipped.items(), "  "))
    parts += rendering_of_sites(status.scripted_sites(database, crawl.id))
    parts += _sites("Slow sites", status.slow_sites(database, crawl.id), "{0.seconds:.1f} s a response")
    parts += _sites("Sites with traps", status.trapped_sites(database, crawl.id), "{0.skipped:,} skipped")
    return "\n\n".join(parts + activity_parts(database, crawl, activity))


def facts_of(database: Database, crawl: Crawl) -> dict[str, Any]:
    """Return what `status --json` prints."""
    counts = status.counts(database, crawl.id)
    unseen = gaps(database, crawl.id, counts)
    return {
        "crawl": crawl.name,
        "spider": crawl.spider,
        "state": state(crawl),
        "complete": state(crawl) in ("complete", "ingested") and not unseen,
        "updated_at": crawl.updated_at.isoformat(),
        **{name: getattr(counts, name) for name in ("pages", "errors", "links", "pending", "skipped")},
        "not_seen": list(map(asdict, unseen)),
    }


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _sites(heading: str, rows: Sequence[status.SlowSite | status.TrappedSite], remark: str) -> list[str]:
    if not rows:
        return []
    more = f"\n  and {rows[0].total - len(rows):,} more" if rows[0].total > len(rows) else ""
    return [f"{heading}\n{table([(row.origin, remark.format(row)) for row in rows], '  ')}{more}"]
