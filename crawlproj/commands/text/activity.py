"""What `status` prints of hosts, the latest pages and the settings."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from crawlproj.analysis.activity import Activity, HostActivity, activity_of
from crawlproj.commands.text.steering import in_force_table
from crawlproj.runtime.terminal import count, duration, table
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.queries.hosts import Fetch, fetches_from, latest_fetches, require_host
from crawlproj.store.setups import as_typed

MOST_HOSTS = 15


def activity_parts(database: Database, crawl: Crawl, activity: Activity) -> list[str]:
    parts = []
    if activity.hosts:
        more = len(activity.hosts) - MOST_HOSTS
        rest = f"\n  and {more:,} more, which --hosts lists" * (more > 0)
        parts.append(f"Hosts\n{hosts_table(activity.hosts[:MOST_HOSTS], '  ')}{rest}")
    if latest := latest_fetches(database, crawl.id):
        parts.append("Latest pages\n" + table([(_second(f.fetched_at), _answer(f), f.url) for f in latest], "  "))
    if steered := in_force_table(activity.steering):
        parts.append(f"Steering\n{steered}")
    if activity.chief_settings:
        parts.append(f"Settings\n{settings_table(activity.chief_settings, activity, '  ')}")
    return parts


def time_left(activity: Activity) -> list[tuple[str, str]]:
    if (host := activity.slowest) is None:
        return []
    pending = count(host.pending, "pending URL")
    return [("Slowest", f"{host.host} needs at least {duration(host.seconds_left)} for its {pending}")]


def hosts_table(hosts: Sequence[HostActivity], indent: str = "") -> str:
    rows = [(h.host, h.pages, h.pending, h.errors, duration(h.pause), _second(h.last_request), h.remark) for h in hosts]
    return table([("host", "pages", "pending", "errors", "pause", "last request", ""), *rows], indent)


def settings_table(settings: dict[str, Any], activity: Activity, indent: str = "") -> str:
    rows = [(name, "kept" * (name in activity.kept), as_typed(value)) for name, value in sorted(settings.items())]
    return table(rows, indent)


def describe_host(database: Database, crawl: Crawl, host: str) -> str:
    """Answer a webmaster's "what did you fetch from us, and when?"."""
    require_host(database, crawl, host)
    activity, fetches = activity_of(database, crawl, host), fetches_from(database, crawl.id, host)
    facts = [("Host", host), ("Crawl", crawl.name), ("Fetched", count(len(fetches), "URL"))]
    if fetches:
        first = min(fetch.first_fetched_at or fetch.fetched_at for fetch in fetches)
        facts.append(("Between", f"{_second(first)} and {_second(fetches[0].fetched_at)}"))
    facts += [(name, as_typed(value)) for name in ("USER_AGENT", "CONTACT") if (value := activity.settings.get(name))]
    rows = [
        (_second(f.fetched_at), _answer(f), f.size or "", f.visits or "", _second(f.first_fetched_at), f.url)
        for f in fetches
    ]
    parts = [table(facts), hosts_table(activity.hosts) * bool(activity.hosts)]
    parts.append(table([("last fetched", "answer", "bytes", "visits", "first fetched", "URL"), *rows]) * bool(rows))
    return "\n\n".join(filter(None, parts))


def host_facts(database: Database, crawl: Crawl, host: str) -> dict[str, Any]:
    require_host(database, crawl, host)
    known = [asdict(each) for each in activity_of(database, crawl, host).hosts]
    fetches = [{k: v for k, v in f._asdict().items() if k != "total"} for f in fetches_from(database, crawl.id, host)]
    return {"crawl": crawl.name, "host": host, **(known[0] if known else {}), "fetches": fetches}


def activity_facts(database: Database, crawl: Crawl) -> dict[str, Any]:
    activity = activity_of(database, crawl)
    return {
        "paused": activity.steering.paused is not None,
        "hosts": list(map(asdict, activity.hosts)),
        "latest": [fetch.url for fetch in latest_fetches(database, crawl.id)],
        "settings": activity.settings | activity.kept,
        "kept": sorted(activity.kept),
    }


def _answer(fetch: Fetch) -> str:
    return (fetch.answer or "")[:40]


def _second(when: datetime | None) -> str:
    """With its offset, for a webmaster to find in a log."""
    return when.astimezone().strftime("%Y-%m-%d %H:%M:%S%z") if when else ""
