"""The work on one site: take its best URL, ask the rules, wait for a turn, have it fetched, and note how that went."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from crawlproj.download.attempt import Attempt
from crawlproj.download.errors import FetchError, LongPauseError, NotLeasedError, RefusedError
from crawlproj.download.gate import Gate
from crawlproj.download.network import NetworkMonitor
from crawlproj.download.reservations import Reservation, Reservations
from crawlproj.frontier.answers import Answer, answer_of_attempt, answer_of_error
from crawlproj.frontier.control import ControlRequests
from crawlproj.frontier.crowding import Crowding
from crawlproj.frontier.leases import Leases
from crawlproj.frontier.limiter import BestFirstLimiter
from crawlproj.frontier.monitor import Decision, Judge, MonitorOptions, SiteMonitor
from crawlproj.frontier.rules import Rules
from crawlproj.frontier.steering import Steering
from crawlproj.frontier.trouble_log import TroubleLog
from crawlproj.frontier.window import Window
from crawlproj.frontier.writer import BatchWriter
from crawlproj.items import Kind, Site, Target
from crawlproj.parsing.urls import host_of
from crawlproj.runtime.interruption import Interruption
from crawlproj.store.encoding import storable

LONGEST_BACK_OFF = 3600.0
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
    network: NetworkMonitor
    options: MonitorOptions
    controls: ControlRequests
    fetch: Callable[[Target, Reservation, Judge], Awaitable[Attempt]]  # returns when the download has ended
    wake_engine: Callable[[], None]
    steering: Steering = field(default_factory=Steering)
    crowding: Crowding = field(default_factory=Crowding)
    log: TroubleLog = field(default_factory=TroubleLog)
    idle: set[int] = field(default_factory=set)  # the sites that can do nothing until the next commit


class SiteCrawler:
    def __init__(self, site: Site, context: SiteContext, others_need_room: Callable[[], bool]) -> None:
        self.window = Window()
        self._site, self.host = site, host_of(site.origin)
        self._context, self._others_need_room = context, others_need_room
        self._monitor = SiteMonitor(site, context.options, context.network)
        self._stored_trouble = site.trouble
        self._waiting = Interruption()  # of all that comes before a page's request
        self._set_aside: str | None = None  # why, once it is set aside in this turn of work
        self._server: str | None = None  # on which it counts as active
        self._parked_on: str | None = None
        self._successor: int | None = None  # the worker that the site goes to
        self._rest: float | None = None  # once set, the site leaves the frontier for so many seconds

    @property
    def is_set_aside(self) -> bool:
        """A site that is tried again counts as set aside until it answers well."""
        return bool(self._set_aside or (self._site.set_aside and self._monitor.trouble))

    async def run(self, after: float) -> None:
        """Fetch the site's URLs until it has none left or must rest, and then take it out of the frontier."""
        await asyncio.sleep(after)
        slice_ends, crowding = time.monotonic() + TIME_SLICE, self._context.crowding
        while self._rest is None and await self._has_work():
            try:
                await self._fetch_next()
            except InterruptedError:
                pass
            except NotLeasedError as error:
                self._rest, self._successor = 0.0, error.successor
            except LongPauseError as error:
                self._monitor.trouble = str(error)
                self._put_aside(error.seconds)
            if self._rest is None and time.monotonic() > slice_ends:
                if self._server and crowding.has_parked(self._server):
                    self._park(self._server)
                elif self._others_need_room():
                    self._rest = 0.0
        while self.window.taken:
            await self._wait_for_commit()
        if self._rest is None:
            self._monitor.note_finished()
        if self._server:
            crowding.leave(self._server)
        self.store_trouble()
        self._context.writer.batch.retired[self._site.id] = self._exit_state()
        self._context.writer.request_commit()

    def reconsider(self) -> None:
        """Stop waiting for a turn and choose afresh, since the crawl has been steered or its budget is spent."""
        self.window.more = self.window.outranked = True
        self._waiting.interrupt()

    def store_trouble(self) -> None:
        if (trouble := self._monitor.trouble) != self._stored_trouble:
            self._stored_trouble = trouble
            self._context.writer.batch.troubles[self._site.id] = {"id": self._site.id, "trouble": storable(trouble)}

    def _exit_state(self) -> dict[str, object]:
        """Return what is stored of the site while it is out of the frontier."""
        # A site that was woken and then handed over, or parked again, has not used the place that it was woken for.
        woken_for = None if self._parked_on or self._successor else self._site.parked_on
        return {
            "id": self._site.id,
            "failures": self._monitor.failures,
            "set_aside": storable(self._set_aside),
            "rest": self._rest or 0.0,
            "worker": self._context.leases.worker_id,
            "successor": self._successor,
            "parked_on": self._parked_on or (self._site.parked_on if self._successor else None),
            "leaves": self._server or woken_for,
        }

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
        self._back_off()
        if self._rest is not None:
            return
        if context.leases.budget_spent:
            raise NotLeasedError
        if not context.steering.judge(self.window.targets[0]):  # a blocked URL is skipped at once
            async with self._waiting.allowed():
                await context.gate.wait_out_pause(self.host)
                await context.steering.wait_while_paused()
        if not self.window.targets:
            return
        # After a doubtful answer try the far end, so that one broken folder is not taken for a broken site.
        limiter, last = context.limiter, self._monitor.last_doubt is not None
        target = await limiter.take(self.window, last) if limiter else self.window.take(last)
        if target is None:
            self._rest = 0.0
            return
        target.site = self._site
        try:
            await context.leases.check_site(target)
            async with self._waiting.allowed():
                context.steering.check(target.url)
                ready = not context.steering.paused and await self._has_room(target)
                if not (ready and await self._passes_control(target) and await self._fetch(target)):
                    self.window.put_back(target)
        except RefusedError as refusal:
            context.writer.batch.settle(target, refusal.skip)
            if limiter:
                context.writer.request_commit()
        except LongPauseError, NotLeasedError, InterruptedError:
            self.window.put_back(target)
            raise

    def _back_off(self) -> None:
        """Act on what the monitor has learnt since the last request."""
        monitor, gate = self._monitor, self._context.gate
        steps, monitor.back_off_steps = monitor.back_off_steps, 0
        seconds = min(max(gate.pace.delay, 0.1) * 2 ** min(steps, 20), LONGEST_BACK_OFF)
        if monitor.must_rest:
            self._put_aside(seconds if steps else max(seconds, TIME_SLICE))
        elif steps:
            gate.back_off(self.host, seconds)
        self.store_trouble()

    async def _has_room(self, target: Target) -> bool:
        """Count the site among those active on its server, or park it if there are too many."""
        context = self._context
        if self._server is None:
            if skip := context.rules.judge(target):
                raise RefusedError(skip)
            server = (await context.reservations.prepare(target.url, _proxy(target))).server
            # A best-first crawl chooses among all its active sites, so it parks one only when it must.
            if context.crowding.is_crowded(server) and (context.limiter is None or self._others_need_room()):
                self._park(server)
                return False
            context.crowding.enter(server)
            self._server = server
        return True

    async def _passes_control(self, target: Target) -> bool:
        if target.kind == Kind.SITEMAP or not self._monitor.wants_control(target):
            return True
        for wrong in await self._context.controls.check(self._monitor, target):
            self._context.options.forget(wrong)
        return not self._monitor.back_off_steps

    async def _fetch(self, target: Target) -> bool:
        context, monitor = self._context, self._monitor
        try:
            await context.rules.clear(target)
        except FetchError as error:
            answer = answer_of_error(error, str(error), failed=True)
            if not error.permanent and not monitor.note_unreadable(target, answer):
                return False
            reservation = Reservation(target.url, self.host, error)
        else:
            reservation = await context.reservations.prepare(target.url, _proxy(target))
        number = monitor.begin()
        try:
            await context.reservations.acquire(reservation)
            self._waiting.forbid()
            if not reservation.error:  # only now, so that no part of the budget waits out a pause
                await context.leases.check_budget(target)
            attempt = await context.fetch(target, reservation, partial(self._judge, number, target))
        finally:
            context.reservations.release(reservation)
        if isinstance(attempt.interruption, LongPauseError | NotLeasedError):
            raise attempt.interruption
        if attempt.seconds is not None:
            context.writer.batch.add_request(self._site.id, attempt.seconds)
        # A failure that was retried, or that of a sitemap, has not been put to the monitor.
        if attempt.failed and not monitor.has_judged(number) and (failure := answer_of_attempt(target, attempt)):
            monitor.note_doubt(number, target, failure)
        return True

    def _judge(self, number: int, target: Target, answer: Answer, may_repeat: bool) -> Decision:
        """A page is judged once it is parsed, so a trouble may begin and end between two requests."""
        decision = self._monitor.judge(number, target, answer, may_repeat)
        self.store_trouble()
        return decision

    def _park(self, server: str) -> None:
        self._parked_on, self._rest = server, self._context.crowding.park(server)

    def _put_aside(self, seconds: float) -> None:
        monitor = self._monitor
        why = monitor.trouble = monitor.trouble or (monitor.last_doubt.problem if monitor.last_doubt else "it fails")
        if not self._site.set_aside:
            self._context.log.note_set_aside(self._site.origin, why)
        self._set_aside, self._rest = why, seconds


def _proxy(target: Target) -> str | None:
    return (target.request or {}).get("meta", {}).get("proxy") or None
