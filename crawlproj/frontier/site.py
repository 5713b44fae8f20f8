"""The work on one site: take its best URL, ask the rules, wait for a turn, have it fetched, and note how that went."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from crawlproj.download.attempt import Attempt
from crawlproj.download.errors import FetchError, LongPauseError, NotLeasedError, RefusedError
from crawlproj.download.gate import Gate
from crawlproj.download.reservations import Reservation, Reservations
from crawlproj.frontier.leases import Leases
from crawlproj.frontier.limiter import BestFirstLimiter
from crawlproj.frontier.rules import Rules
from crawlproj.frontier.window import Window
from crawlproj.frontier.writer import BatchWriter
from crawlproj.items import Site, Target
from crawlproj.parsing.urls import host_of
from crawlproj.runtime.terminal import printable
from crawlproj.store.encoding import storable

logger = logging.getLogger(__name__)

MOST_FAILURES = 6  # of different URLs in a row; a robots.txt that cannot be read counts double
LONGEST_BACK_OFF = 3600.0
LONGEST_QUEUE = 8  # sites that may queue for one server while others wait for room in the frontier
TIME_SLICE = 60.0  # seconds after which a site makes room for those that wait


@dataclass(frozen=True)
class SiteContext:
    """What the sites of a frontier share."""

    writer: BatchWriter
    rules: Rules
    leases: Leases
    limiter: BestFirstLimiter | None
    gate: Gate
    reservations: Reservations
    fetch: Callable[[Target, Reservation], Awaitable[Attempt]]  # returns when the download has ended
    wake_engine: Callable[[], None]
    idle: set[int] = field(default_factory=set)  # the sites that can do nothing until the next commit


class SiteCrawler:
    def __init__(self, site: Site, context: SiteContext, others_need_room: Callable[[], bool]) -> None:
        self.window = Window()
        self.set_aside = site.set_aside  # why; it stays so until the site answers again
        self._site, self._host = site, host_of(site.origin)
        self._context, self._others_need_room = context, others_need_room
        self._failures = site.failures
        self._just_failed = False
        self._successor: int | None = None  # the worker that the site goes to
        self._rest: float | None = None  # once set, the site leaves the frontier for so many seconds

    async def run(self, after: float) -> None:
        """Fetch the site's URLs until it has none left or must rest, and then take it out of the frontier."""
        await asyncio.sleep(after)
        slice_ends = time.monotonic() + TIME_SLICE
        while self._rest is None and await self._has_work():
            try:
                await self._fetch_next()
            except NotLeasedError as error:
                self._rest, self._successor = 0.0, error.successor
            except LongPauseError as error:
                self._set_aside(str(error), error.seconds)
            if self._rest is None and time.monotonic() > slice_ends and self._others_need_room():
                self._rest = 0.0
        while self.window.taken:
            await self._wait_for_commit()
        self._context.writer.batch.retired[self._site.id] = self._exit_state()
        self._context.writer.request_commit()

    def _exit_state(self) -> dict[str, object]:
        """Return what is stored of the site while it is out of the frontier."""
        set_aside = storable(self.set_aside) if self._rest else None
        row = {"id": self._site.id, "failures": self._failures, "set_aside": set_aside, "rest": self._rest or 0.0}
        return row | {"worker": self._context.leases.worker_id, "successor": self._successor}

    async def _has_work(self) -> bool:
        while not self.window.targets:
            if not (self.window.more or self.window.taken):
                return False
            await self._wait_for_commit()
        if self.window.wanted and len(self.window.targets) < 64:
            self._context.writer.request_commit()
        return True

    async def _wait_for_commit(self) -> None:
        self.window.changed.clear()
        self._context.writer.request_commit()
        self._context.idle.add(self._site.id)
        await self.window.changed.wait()
        self._context.idle.remove(self._site.id)

    async def _fetch_next(self) -> None:
        context = self._context
        await context.gate.wait_out_pause(self._host)
        if not self.window.targets:
            return
        # After a failure try the far end, so that one broken folder is not taken for a broken site.
        limiter, last = context.limiter, self._just_failed
        target = await limiter.take(self.window, last) if limiter else self.window.take(last)
        if target is None:
            self._rest = 0.0
            return
        target.site = self._site
        try:
            await self._fetch(target)
        except RefusedError as refusal:
            context.writer.batch.settle(target, refusal.skip)
            if limiter:
                context.writer.request_commit()
        except LongPauseError, NotLeasedError:
            self.window.put_back(target)
            raise
        except FetchError as error:
            self.window.put_back(target)
            self._note_failure(str(error), weight=2, tries=0)

    async def _fetch(self, target: Target) -> None:
        context, reservation = self._context, await self._prepare(target)
        if self._others_need_room() and context.gate.queue_length(reservation.server) >= LONGEST_QUEUE:
            self.window.put_back(target)
            self._rest = TIME_SLICE
            return
        try:
            await context.reservations.acquire(reservation)
            attempt = await context.fetch(target, reservation)
        finally:
            context.reservations.release(reservation)
        if isinstance(attempt.interruption, LongPauseError | NotLeasedError):
            raise attempt.interruption
        if attempt.seconds is not None:
            context.writer.batch.add_request(self._site.id, attempt.seconds)
        self._just_failed = attempt.failed
        if attempt.failed:
            # A retry tells about the page, and only a first try about the site.
            self._note_failure(attempt.problem, int(not target.tries or bool(self.set_aside)), target.tries + 1)
        else:
            self._failures, self.set_aside = 0, None

    async def _prepare(self, target: Target) -> Reservation:
        context = self._context
        try:
            await context.leases.check_site(target)
            await context.rules.clear(target)
        except FetchError as error:
            if not error.permanent:
                raise
            return Reservation(target.url, self._host, error)
        await context.leases.check_budget(target)
        proxy = target.request and target.request.get("meta", {}).get("proxy")
        return await context.reservations.prepare(target.url, proxy or None)

    def _note_failure(self, problem: str, weight: int, tries: int) -> None:
        self._failures += weight
        steps = max(self._failures // max(weight, 1), 1) if weight else tries
        seconds = min(max(self._context.gate.pace.delay, 0.1) * 2 ** min(steps, 20), LONGEST_BACK_OFF)
        if self._failures >= MOST_FAILURES:
            self._set_aside(problem, seconds)
        else:
            self._context.gate.back_off(self._host, seconds)

    def _set_aside(self, why: str, seconds: float) -> None:
        if not self.set_aside:
            logger.warning("%s is set aside: %s.", self._site.origin, printable(why))
        self.set_aside, self._rest = why, seconds
