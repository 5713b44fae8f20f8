"""What a crawl is doing at each host, and which host decides how long it has left. `status` and `serve` show it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.queries.hosts import HostRow, held_back, host_rows
from crawlproj.store.setups import stored_setup
from crawlproj.store.steering import InForce, steering_of

ALWAYS_SHOWN = (
    *("USER_AGENT", "CONTACT", "ROBOTSTXT_OBEY", "DOWNLOAD_DELAY", "DELAY_FACTOR", "DOWNLOAD_SLOTS"),
    *("DEPTH_LIMIT", "HOST_PAGE_BUDGET", "URL_ALLOW", "URL_DENY"),
)


@dataclass(frozen=True)
class HostActivity:
    host: str
    pages: int
    pending: int
    errors: int
    requests: int
    pause: float  # seconds between requests, without jitter
    last_request: datetime | None
    seconds_left: float  # at least, for the pending URLs that its budget allows
    remark: str  # its blocks, or its trouble


@dataclass(frozen=True)
class Activity:
    hosts: list[HostActivity]  # those with most time left first, and then the largest
    steering: InForce
    settings: dict[str, Any]  # of the last run
    kept: dict[str, Any]

    @property
    def slowest(self) -> HostActivity | None:
        return self.hosts[0] if self.hosts and self.hosts[0].seconds_left else None

    @property
    def chief_settings(self) -> dict[str, Any]:
        """Those that the crawl keeps, and those that a webmaster would ask about."""
        return {name: self.settings[name] for name in ALWAYS_SHOWN if self.settings.get(name)} | self.kept


def activity_of(database: Database, crawl: Crawl, host: str | None = None) -> Activity:
    setup, steering = stored_setup(database, crawl.id), steering_of(database, crawl.id)
    held = held_back(database, crawl.id)
    hosts = [_activity(row, setup.in_force, steering, held) for row in host_rows(database, crawl.id, host)]
    hosts.sort(key=lambda each: (-each.seconds_left, -each.pages, each.host))
    return Activity(hosts, steering, setup.in_force, setup.kept)


def _activity(row: HostRow, settings: dict[str, Any], steering: InForce, held: dict[str, float]) -> HostActivity:
    def number(name: str) -> float:
        return float(settings.get(name) or 0)

    slots = {name.lower(): slot for name, slot in (settings.get("DOWNLOAD_SLOTS") or {}).items()}
    own = steering.delays[row.host].seconds if row.host in steering.delays else slots.get(row.host, {}).get("delay")
    delay = number("DOWNLOAD_DELAY") if own is None else float(own)
    pause = max(delay, number("DELAY_FACTOR") * row.response_seconds, row.crawl_delay)
    to_fetch = min(row.pending, max(budget - row.pages, 0)) if (budget := number("HOST_PAGE_BUDGET")) else row.pending
    left = to_fetch * (pause + row.response_seconds) + max(held.get(row.host, 0.0) - pause, 0) if to_fetch else 0.0
    blocks = steering.blocklist.touching(row.host)
    remark = f"blocked: {', '.join(blocks)}" if blocks else row.trouble or ""
    return HostActivity(
        row.host, row.pages, row.pending, row.errors, row.requests, pause, row.requested_at, left, remark
    )
