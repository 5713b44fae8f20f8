"""Puts into effect what `steer` has stored: all of it as a run begins, and then each new change."""

import asyncio
import logging

from crawlproj.engine.bare_seeds import BareSeeds
from crawlproj.engine.run import CrawlRun
from crawlproj.frontier.enqueuer import Enqueuer
from crawlproj.frontier.frontier import Frontier
from crawlproj.parsing.blocklist import Blocklist, host_in_url
from crawlproj.parsing.urls import host_of
from crawlproj.runtime.terminal import printable
from crawlproj.store.crawling.bare_seeds import stored_seeds
from crawlproj.store.crawling.blocked import apply_blocks
from crawlproj.store.crawling.runs import reopen_seeds
from crawlproj.store.crawling.workers import seeds_and_scope
from crawlproj.store.steering import Action, Change, changes_of, count_changes, in_force, seconds_since_request

logger = logging.getLogger(__name__)
POLL_SECONDS = 0.25
STOPPED = "steered"  # the run's reason for closing


class SteeringWatcher:
    def __init__(self, run: CrawlRun, frontier: Frontier, enqueuer: Enqueuer, bare_seeds: BareSeeds) -> None:
        assert run.record
        self._run, self._record = run, run.record
        self._frontier, self._enqueuer, self._bare_seeds = frontier, enqueuer, bare_seeds
        database, crawl = run.record.connection, run.record.crawl
        changes = changes_of(database, crawl.id)
        self._known = {change.number for change in changes}
        self._enforce(changes)
        if run.steering.paused:
            logger.warning("The crawl is paused, and waits for `crawlproj steer %s --resume`.", crawl.name)

    async def watch_for_ever(self) -> None:
        database = self._record.database
        while True:
            await asyncio.sleep(POLL_SECONDS)
            # Counted, since two changes need not commit in the order of their numbers.
            if await database.call(count_changes) != len(self._known):
                changes = await database.call(changes_of)
                new = [change for change in changes if change.number not in self._known]
                self._known = {change.number for change in changes}
                self._enforce(changes)
                await self._follow(new)

    def _enforce(self, changes: list[Change]) -> None:
        state, steering = in_force(changes), self._run.steering
        steering.blocklist, steering.paused = state.blocklist, state.paused is not None
        steering.slowed = state.delays.keys()
        self._run.gate.set_delays(state.seconds_by_host)

    async def _follow(self, new: list[Change]) -> None:
        for change in new:
            logger.info("Steering has %s.", printable(change.done))
        actions = {change.action for change in new}
        if Action.STOP in actions:
            self._run.stop(STOPPED)
            return
        self._enqueuer.forget()  # URLs that it has offered may now have other outcomes, or be deleted
        named = Blocklist(block for change in new for block in _hosts_named(change))
        for site in self._frontier.sites.values():
            if Action.PAUSE in actions or named.touching(site.host):
                site.reconsider()
        # Until now this worker judged by the earlier state, and its refusals may not even be committed.
        await self._record.writer.flush()
        if actions & {Action.SEED, Action.UNSEED}:
            await self._learn_seeds()
        if Action.DELAY in actions:
            slowed = list(self._run.steering.slowed)
            self._run.gate.note_requests(await self._record.database.call(seconds_since_request, slowed))
        if Action.UNBLOCK in actions:
            await self._record.database.call(apply_blocks)
        self._frontier.reload()

    async def _learn_seeds(self) -> None:
        run, database = self._run, self._record.database
        (bare, seeds), stored = await database.call(stored_seeds), await database.call(seeds_and_scope)
        run.router.trust([*seeds, *bare])
        run.scope.replace(stored.domains)
        await self._record.writer.flush()
        await database.call(reopen_seeds, seeds, stored.domains or [])
        self._bare_seeds.decide_again()


def _hosts_named(change: Change) -> list[str]:
    """Return the change's subjects as blocks."""
    match change.action:
        case Action.BLOCK | Action.UNBLOCK:
            return list(change.subjects)
        case Action.DELAY | Action.UNDELAY:
            return [f"{host_in_url(host)}/" for host in change.subjects]
        case Action.UNSEED:
            return [f"{host_in_url(host_of(url))}/" for url in change.subjects]
    return []
