"""The browsers of a run. Each has one page at a time, so a page that loops or crashes costs no other."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass

from crawlproj.items import Rendering, Resource
from crawlproj.parsing.urls import origin_of
from crawlproj.rendering.browser import Browser
from crawlproj.rendering.cdp import NoBrowserError, StalledError
from crawlproj.rendering.resources import Wanted
from crawlproj.rendering.visit import Visit
from crawlproj.runtime.processes import CORES

MOST_LIGHTPANDAS, MOST_CHROMIUMS = 32, 4
WORKING = min(2 * CORES, 16)  # pages that are begun at once
HEAD_START = 0.3  # seconds after which a page is taken to be waiting at the gate, and another is begun
SAMPLE_HEAD_START = 0.5  # samples take turns, since starting a browser costs as much as several of them
IDLE_SECONDS = 60.0
MOST_PAGES = 500  # for one process, whose memory creeps up


@dataclass(eq=False, slots=True)
class _Member:
    browser: Browser
    pages: int = 0
    site: str = ""  # of its last page, whose scripts it may still have compiled
    retirement: asyncio.TimerHandle | None = None


class BrowserPool:
    def __init__(self, chromium: str | None, user_agent: str, get: Callable[[Wanted], Awaitable[Resource]]) -> None:
        self._chromium, self._user_agent, self._get = chromium, user_agent, get
        self._room = asyncio.Semaphore(MOST_CHROMIUMS if chromium else MOST_LIGHTPANDAS)
        self._working = asyncio.Semaphore(WORKING)
        self._sampling = asyncio.Semaphore(1)
        self._idle: list[_Member] = []
        self._closing: set[asyncio.Task[None]] = set()
        self._has_run = False
        self.failure: str | None = None  # why no browser can run

    async def render(self, url: str, html: str, is_sample: bool = False) -> Rendering:
        """Raises BrowserError."""
        turn = _head_start(self._sampling, SAMPLE_HEAD_START) if is_sample else nullcontext()
        async with turn, self._room, _head_start(self._working, HEAD_START):
            with suppress(StalledError):  # that browser is retired, and another is tried
                return await self._render(url, html)
            return await self._render(url, html)

    async def close(self) -> None:
        for member in list(self._idle):
            self._retire(member)
        await asyncio.gather(*self._closing)

    async def _render(self, url: str, html: str) -> Rendering:
        if self.failure:
            raise NoBrowserError(self.failure)
        member = self._take(origin_of(url))
        try:
            if not member.pages:
                await member.browser.start()
                self._has_run = True
            rendering = await Visit(member.browser, url, html, self._get).run(self._user_agent)
        except BaseException as error:
            if isinstance(error, NoBrowserError) and not self._has_run:
                self.failure = str(error)
            self._retire(member)
            raise
        member.pages, member.site = member.pages + 1, origin_of(url)
        self._idle.append(member)
        rest = IDLE_SECONDS if member.pages < MOST_PAGES else 0
        member.retirement = asyncio.get_running_loop().call_later(rest, self._retire, member)
        return rendering

    def _take(self, site: str) -> _Member:
        usable = [member for member in reversed(self._idle) if member.browser.alive and member.pages < MOST_PAGES]
        if not usable:
            return _Member(Browser(self._chromium))
        member = next((member for member in usable if member.site == site), usable[0])
        self._withdraw(member)
        return member

    def _withdraw(self, member: _Member) -> None:
        if member.retirement and member in self._idle:
            member.retirement.cancel()
            self._idle.remove(member)

    def _retire(self, member: _Member) -> None:
        self._withdraw(member)
        self._closing.add(task := asyncio.create_task(member.browser.close()))
        task.add_done_callback(self._closing.discard)


@asynccontextmanager
async def _head_start(semaphore: asyncio.Semaphore, seconds: float) -> AsyncIterator[None]:
    """Hold the semaphore, but for no more than so many seconds."""
    await semaphore.acquire()
    timer = asyncio.create_task(asyncio.sleep(seconds))
    timer.add_done_callback(lambda _: semaphore.release())
    try:
        yield
    finally:
        timer.cancel()
