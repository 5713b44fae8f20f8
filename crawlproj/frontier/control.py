"""Finds a site's control page, and asks for it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from crawlproj.download.errors import FetchError, RefusedError
from crawlproj.frontier.answers import NO_LINKS, Answer, answer_of_error
from crawlproj.frontier.monitor import ControlPage, SiteMonitor
from crawlproj.frontier.rules import Rules
from crawlproj.items import Kind, Target
from crawlproj.store.async_database import AsyncDatabase
from crawlproj.store.crawling.pending import sound_page_near


@dataclass(frozen=True)
class ControlRequests:
    database: AsyncDatabase
    rules: Rules
    ask: Callable[[Target], Awaitable[Answer | None]]  # through the gate, and unknown to the spider

    async def check(self, monitor: SiteMonitor, target: Target) -> list[Target]:
        """Tell the monitor how a control page for this URL fares, and return what `judge_control` does."""
        control, answer = monitor.recent_control(target) or await self._stored(target), None
        if control:
            try:
                # It was fetched before, so only robots.txt and the like may forbid it now.
                await self.rules.clear(replace(control.target, kind=Kind.EMBEDDED, depth=0, revisit=True))
                answer = await self.ask(control.target)
            except FetchError as error:
                answer = answer_of_error(error, str(error), failed=True)
            except RefusedError:
                pass
        if control is None or answer is None:
            monitor.note_no_control()
            return []
        return monitor.judge_control(control, answer)

    async def _stored(self, target: Target) -> ControlPage | None:
        page = await self.database.call(sound_page_near, target)
        if page is None or page.stored is None:
            return None
        page.site = target.site
        marks = {("text", page.stored.digest), *(() if page.stored.some_links else [NO_LINKS])}
        return ControlPage(page, frozenset(marks))
