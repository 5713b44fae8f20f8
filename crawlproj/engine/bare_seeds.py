"""Gives a scheme to each seed that has none, as a browser does: https if that answers, and otherwise http.

Each is tried by asking for robots.txt, which any robot may ask for. It joins the crawl as soon as it is decided.
"""

import asyncio

from crawlproj.download.errors import ConnectError, FetchError, LongPauseError, RefusedError
from crawlproj.engine.run import CrawlRun
from crawlproj.frontier.enqueuer import Enqueuer
from crawlproj.frontier.seeds import Seeds
from crawlproj.parsing.urls import origin_of
from crawlproj.store.crawling.bare_seeds import served, stored_seeds, try_to_lock, undecided, unlock, with_https

TRIED_AT_ONCE = 1_000
TRY_SECONDS = 5.0  # a firewall may drop what is sent to the port, and never say so
POLL_SECONDS = 0.25
MOST_BYTES = 16_384


class BareSeeds:
    def __init__(self, run: CrawlRun, enqueuer: Enqueuer, seeds: Seeds) -> None:
        assert run.record
        self._run, self._record, self._enqueuer, self._seeds = run, run.record, enqueuer, seeds
        self._decided = asyncio.Event()
        if not undecided(run.record.crawl.bare_seeds, run.record.crawl.seeds):
            self._decided.set()

    @property
    def busy(self) -> bool:
        return not self._decided.is_set()

    async def decide_all(self) -> None:
        """In a fleet one worker decides, while the others stand by."""
        database = self._record.database
        while self.busy and undecided(*await database.call(stored_seeds)):
            if await database.call(try_to_lock):
                await self._decide(undecided(*await database.call(stored_seeds)))
                await self._record.writer.flush()
                await database.call(unlock)
            else:
                await asyncio.sleep(POLL_SECONDS)
        self._decided.set()

    def decide_again(self) -> None:
        """Learn that more may have been stored."""
        if not self.busy:
            self._decided.clear()
            self._run.tasks.spawn(self.decide_all())

    async def given_seeds(self) -> list[str]:
        """Return this run's seeds, once each has its scheme."""
        await self._decided.wait()
        stored = set((await self._record.database.call(stored_seeds))[1])
        return [url if url in stored else with_https(url) for url in self._record.definition.seeds]

    async def _decide(self, urls: list[str]) -> None:
        crawled, queue = await self._record.database.call(served, urls), iter(urls)

        async def work() -> None:
            for url in queue:  # a site that links have led to under http is not begun again under https
                await self._run.steering.wait_while_paused()
                self._seeds.add_url(url if url in crawled else await self._choose(url, with_https(url)))

        try:
            async with asyncio.TaskGroup() as group:
                for _ in urls[:TRIED_AT_ONCE]:
                    group.create_task(work())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _choose(self, plain: str, secure: str) -> str:
        """Where neither answers, the crawl goes on to report why, and the next run chooses afresh."""
        if self._enqueuer.judge(self._enqueuer.target(secure, 0)):
            return plain
        try:
            await self._run.router.route(secure)
            error = await self._try(secure)
            # If https is there but is slow or has a bad certificate, that is what to report when http fails too.
            return plain if error and (isinstance(error, ConnectError) or not await self._try(plain)) else secure
        except FetchError, RefusedError, LongPauseError:
            return plain

    async def _try(self, url: str) -> FetchError | None:
        """Return why the site gives no answer. Any status is one."""
        reservation = await self._run.reservations.prepare(f"{origin_of(url)}/robots.txt")
        attempt = await self._run.requests.attempt(reservation, MOST_BYTES, truncate=True, timeout=TRY_SECONDS)
        if attempt.response or attempt.transfer:
            return None
        return attempt.error if isinstance(attempt.error, FetchError) else FetchError(attempt.problem)
