"""Reads the changes that `steer` is given, checks them, and makes all or none."""

import argparse
import math
import re
from collections.abc import Iterator
from dataclasses import replace

from scrapy.settings import BaseSettings
from scrapy.spiderloader import get_spider_loader

from crawlproj.errors import UserError
from crawlproj.formats.seeds import read_seeds
from crawlproj.parsing.blocklist import read_block, read_host
from crawlproj.runtime.terminal import count, printable
from crawlproj.store.crawling.bare_seeds import undecided, with_https
from crawlproj.store.crawling.blocked import BLOCKED, apply_blocks, mark_blocked
from crawlproj.store.crawling.changes import lock_writes
from crawlproj.store.crawling.steered_seeds import add_seeds, withdraw_seeds
from crawlproj.store.crawls import Crawl, all_crawls, get_crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import ARCHIVES, EDGE_LIST
from crawlproj.store.queries.hosts import known_hosts
from crawlproj.store.queries.status import counts
from crawlproj.store.setups import store_setup, stored_setup
from crawlproj.store.steering import Action, Change, record_change, steering_of

LONGEST_DELAY = 86_400
_LIST = re.compile(r"[\s,;]+")


class Seeding(Change):
    """A change that adds seeds."""

    bare: frozenset[str]  # those that were given without a scheme


def read_changes(options: argparse.Namespace) -> list[Change]:
    """Return the changes in the order in which they are made: first those that undo."""
    seeds, unseeds = ([seed for text in given for seed in read_seeds(text)] for given in (options.seed, options.unseed))
    seeding = Seeding(Action.SEED, _distinct(seed.url for seed in seeds), reason=options.reason, for_all=options.all)
    seeding.bare = frozenset(seed.url for seed in seeds if seed.bare)

    def change(action: Action, subjects: Iterator[str], seconds: float | None = None) -> Change:
        return Change(action, _distinct(subjects), seconds, options.reason, options.all)

    changes = [
        change(Action.UNBLOCK, map(read_block, _words(options.unblock))),
        change(Action.UNDELAY, map(read_host, _words(options.undelay))),
        change(Action.UNSEED, (seed.url for seed in unseeds)),
        change(Action.DROP, map(str.upper, _words(options.drop))),
        change(Action.BLOCK, map(read_block, _words(options.block))),
        *(change(Action.DELAY, iter([host]), seconds) for host, seconds in map(_read_delay, options.delay)),
        seeding,
    ]
    switches = [action for action in (Action.PAUSE, Action.RESUME, Action.STOP) if getattr(options, action)]
    return [*(each for each in changes if each.subjects), *(change(action, iter(())) for action in switches)]


def _distinct(subjects: Iterator[str]) -> list[str]:
    return list(dict.fromkeys(subjects))


def _words(arguments: list[str]) -> list[str]:
    """Split lists of names. What has a path is one URL, whose commas are its own."""
    return [word for text in arguments for word in ([text] if "/" in text else _LIST.split(text.strip(" ,;")))]


def _read_delay(text: str) -> tuple[str, float]:
    host, _, number = text.rpartition("=")
    try:
        seconds = float(number.strip().removesuffix("s"))
    except ValueError:
        seconds = math.nan
    if not host or not 0 <= seconds <= LONGEST_DELAY:
        raise UserError(f"{text[:80]!r} is no pause: write HOST=SECONDS, with 0 to {LONGEST_DELAY:,} seconds.")
    return read_host(host), seconds


def steer(database: Database, crawl: Crawl | None, changes: list[Change], settings: BaseSettings) -> str:
    """Make the changes to a crawl, or else to all crawls, and return what to tell the user."""
    if crawl is None and any(change.action not in (Action.BLOCK, Action.UNBLOCK) for change in changes):
        raise UserError("Only blocks can be made for all crawls: name a crawl for the other changes, without --all.")
    if crawl and crawl.spider in (ARCHIVES, EDGE_LIST):
        raise UserError(f"{crawl.name!r} was loaded from files, and fetches nothing: name a crawl, or give --all.")
    lines = []
    with database.transaction():
        if crawl:
            lock_writes(database, crawl.id)
        for change in changes:
            _check(database, crawl, change)
            notes = list(_apply(database, get_crawl(database, crawl.name), change, settings)) if crawl else []
            record_change(database, crawl.id if crawl else None, change)
            lines += [f"{change.done[0].upper()}{change.done[1:]}.", *notes]
        if crawl:
            mark_blocked(database, crawl.id)
    crawls = [crawl] if crawl else all_crawls(database)
    for each in crawls if crawl is None else ():
        apply_blocks(database, each.id)
    if any(change.action in (Action.BLOCK, Action.UNBLOCK) for change in changes):
        blocked = sum(counts(database, each.id).skipped.get(BLOCKED, 0) for each in crawls)
        lines.append(f"Blocks now keep {count(blocked, 'known URL')} from being fetched.")
    lines += _still_blocked(database, crawl, changes)
    if crawl and not crawl.running and not any(change.action == Action.DROP for change in changes):
        lines.append("The crawl is not running, and its next run will obey.")
    return "\n".join(map(printable, lines))


def _check(database: Database, crawl: Crawl | None, change: Change) -> None:
    """Refuse to undo what is not in force, which is most likely a slip of the keyboard."""
    state, listing = steering_of(database, crawl.id if crawl else None), f"steer {crawl.name if crawl else '--all'}"
    for subject in change.subjects:
        if change.action == Action.UNBLOCK and (subject, change.for_all) not in state.blocks:
            if (subject, True) in state.blocks:
                raise UserError(f"{subject} is blocked for all crawls: undo that with `steer --all --unblock`.")
            raise UserError(f"There is no block {subject}: give one as `crawlproj {listing}` lists it.")
        if change.action == Action.UNDELAY and subject not in state.delays:
            raise UserError(f"{subject} has no pause of its own: `crawlproj {listing}` lists the hosts that have.")
    if change.action == Action.STOP and crawl and not crawl.running:
        raise UserError(f"The crawl {crawl.name!r} is not running: to hold its next run back, give --pause.")


def _apply(database: Database, crawl: Crawl, change: Change, settings: BaseSettings) -> Iterator[str]:
    """Do to the stored crawl what a change needs beyond its record, and yield what the user should know."""
    subjects = list(change.subjects)
    if isinstance(change, Seeding):
        urls, bare = [url for url in subjects if url not in change.bare], undecided(sorted(change.bare), crawl.seeds)
        for domain in add_seeds(database, crawl, urls, bare, _seeds_set_scope(settings, crawl)):
            yield f"{domain} joins the scope."
    elif change.action == Action.UNSEED:
        known = {*crawl.seeds, *crawl.bare_seeds}
        subjects = [url if url in known or with_https(url) not in known else with_https(url) for url in subjects]
        if unknown := [url for url in subjects if url not in known]:
            raise UserError(f"{unknown[0]} is not a seed of {crawl.name!r}: `crawlproj status` shows its seeds.")
        for domain in withdraw_seeds(database, crawl, subjects):
            yield f"{domain} leaves the scope."
    elif change.action == Action.DROP:
        _drop(database, crawl, subjects)
        yield "The next run takes the value in settings.py."
    elif change.action == Action.DELAY and subjects[0] not in (hosts := known_hosts(database, crawl.id)):
        under = sorted(host for host in hosts if host.endswith(f".{subjects[0]}"))
        yield f"The crawl has not met that host yet{f', and {under[0]} is another' if under else ''}."


def _seeds_set_scope(settings: BaseSettings, crawl: Crawl) -> bool:
    loader = get_spider_loader(settings)
    return crawl.spider in loader.list() and getattr(loader.load(crawl.spider), "bound_to_seeds", False)


def _drop(database: Database, crawl: Crawl, names: list[str]) -> None:
    setup = stored_setup(database, crawl.id)
    if unknown := [name for name in names if name not in (*setup.kept, *setup.secrets)]:
        cure = f"choose among {', '.join(sorted(setup.kept))}" if setup.kept else "edit settings.py instead"
        raise UserError(f"The crawl {crawl.name!r} keeps no setting {unknown[0]}: {cure}.")
    kept = {name: value for name, value in setup.kept.items() if name not in names}
    secrets = [name for name in setup.secrets if name not in names]
    store_setup(database, crawl.id, replace(setup, kept=kept, secrets=secrets))


def _still_blocked(database: Database, crawl: Crawl | None, changes: list[Change]) -> Iterator[str]:
    blocklist = steering_of(database, crawl.id if crawl else None).blocklist
    for change in changes:
        for subject in change.subjects if change.action in (Action.UNBLOCK, Action.SEED) else ():
            url = subject if change.action == Action.SEED else f"http://{subject}{'/' * ('/' not in subject)}"
            if block := blocklist.blocking(url):
                yield f"{subject} is still covered by the block {block}."
