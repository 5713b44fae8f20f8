"""The changes that have been made to crawls with `steer`, and what is in force as a result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from crawlproj.parsing.blocklist import Blocklist, host_in_url
from crawlproj.store.database import Database
from crawlproj.store.encoding import storable

_OF_CRAWL = "from store.steering where crawl_id = %s or crawl_id is null"


class Action(StrEnum):
    BLOCK = "block"
    UNBLOCK = "unblock"
    DELAY = "delay"
    UNDELAY = "undelay"
    SEED = "seed"
    UNSEED = "unseed"
    PAUSE = "pause"
    RESUME = "resume"
    STOP = "stop"
    DROP = "drop"  # a kept setting
    DELETE = "delete"  # a host's data


_DONE = {
    Action.BLOCK: "blocked {}",
    Action.UNBLOCK: "unblocked {}",
    Action.DELAY: "gave {} a pause of {seconds:g} s",
    Action.UNDELAY: "gave {} the usual pause again",
    Action.SEED: "added the seed{s} {}",
    Action.UNSEED: "withdrew the seed{s} {}",
    Action.PAUSE: "paused the crawl",
    Action.RESUME: "resumed the crawl",
    Action.STOP: "stopped the crawl",
    Action.DROP: "dropped the setting{s} {}",
    Action.DELETE: "deleted what was held from {}",
}


class Change(NamedTuple):
    action: str
    subjects: Sequence[str] = ()
    seconds: float | None = None
    reason: str | None = None
    for_all: bool = False  # crawls
    made_at: datetime | None = None
    number: int = 0

    @property
    def done(self) -> str:
        """What was done, such as "blocked example.edu"."""
        names = ", ".join(self.subjects[:5]) + f" and {len(self.subjects) - 5:,} more" * (len(self.subjects) > 5)
        text = _DONE[Action(self.action)].format(names, seconds=self.seconds, s="s" * (len(self.subjects) > 1))
        return text + " for all crawls" * self.for_all


@dataclass
class InForce:
    """Each block, pause and seed, with the change that made it."""

    blocks: dict[tuple[str, bool], Change] = field(default_factory=dict)  # by block, and whether it is for all crawls
    delays: dict[str, Change] = field(default_factory=dict)
    seeds: dict[str, Change] = field(default_factory=dict)
    paused: Change | None = None

    @cached_property
    def blocklist(self) -> Blocklist:
        return Blocklist(block for block, _ in self.blocks)

    @property
    def seconds_by_host(self) -> dict[str, float]:
        return {host: change.seconds or 0.0 for host, change in self.delays.items()}


def in_force(changes: Iterable[Change]) -> InForce:
    state = InForce()
    for change in changes:
        if change.action in (Action.PAUSE, Action.RESUME):
            state.paused = change if change.action == Action.PAUSE else None
        for subject in change.subjects:
            match change.action:
                case Action.BLOCK:
                    state.blocks[subject, change.for_all] = change
                case Action.UNBLOCK:
                    state.blocks.pop((subject, change.for_all), None)
                case Action.DELAY:
                    state.delays[subject] = change
                case Action.UNDELAY:
                    state.delays.pop(subject, None)
                case Action.SEED:
                    state.seeds[subject] = change
                case Action.UNSEED:
                    state.seeds.pop(subject, None)
    return state


def changes_of(database: Database, crawl_id: int | None) -> list[Change]:
    """Return the changes to this crawl and to all crawls, oldest first."""
    columns = "action, subjects, seconds, reason, crawl_id is null, made_at, number"
    return database.fetch(Change, f"select {columns} {_OF_CRAWL} order by number", [crawl_id])


def count_changes(database: Database, crawl_id: int) -> int:
    return int(database.value(f"select count(*) {_OF_CRAWL}", [crawl_id]))


def steering_of(database: Database, crawl_id: int | None) -> InForce:
    return in_force(changes_of(database, crawl_id))


def record_change(database: Database, crawl_id: int | None, change: Change) -> None:
    database.run(
        """insert into store.steering (crawl_id, made_at, action, subjects, seconds, reason)
        values (%s, clock_timestamp(), %s, %s, %s, %s)""",
        [crawl_id, str(change.action), list(change.subjects), change.seconds, storable(change.reason)],
    )


def deleted_host_since(database: Database, crawl_id: int, moment: datetime) -> bool:
    return any(c.action == Action.DELETE and c.made_at and c.made_at > moment for c in changes_of(database, crawl_id))


def inherit_steering(database: Database, crawl_id: int, earlier_id: int) -> None:
    """Give a crawl that starts afresh the blocks and pauses of the one that it replaces."""
    database.run(
        """insert into store.steering (crawl_id, made_at, action, subjects, seconds, reason)
        select %s, made_at, action, subjects, seconds, reason from store.steering
        where crawl_id = %s and action in ('block', 'unblock', 'delay', 'undelay', 'pause', 'resume')
        order by number""",
        [crawl_id, earlier_id],
    )


def seconds_since_request(database: Database, crawl_id: int, hosts: list[str]) -> dict[str, float]:
    query = """
        select host, greatest(extract(epoch from now() - max(asked))::float, 0)
        from store.sites s left join store.robots r using (id),
            store.host_of(origin) host, greatest(s.requested_at, r.fetched_at) asked
        where s.crawl_id = %s and split_part(origin, ':', 2) = any(%s::text[]) and asked is not null group by 1"""
    keys = [f"//{host_in_url(host)}".split(":")[0] for host in hosts]  # as in the index sites_by_host
    return dict(database.rows(query, [crawl_id, keys]))
