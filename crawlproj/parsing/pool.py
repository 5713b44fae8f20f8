"""Parse pages in worker processes, from an event loop."""

import asyncio
import os
import pickle
from collections import deque
from contextlib import suppress

from crawlproj.errors import UserError
from crawlproj.items import Page
from crawlproj.parsing.pages import Headers, PageReader
from crawlproj.parsing.worker import READY, framed, unpacked
from crawlproj.processes import python_module

BACKLOG = 8  # pages waiting for each worker, at which another is started
MOST_WORKERS = 4  # the event loop cannot keep more busy
# Otherwise glibc returns each page's tree to the system, and the next page pays to have it back.
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**26), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


class DiedError(Exception):
    def __init__(self, culprit: bool, started: bool) -> None:
        self.culprit = culprit  # it was working on this very page
        self.started = started


class Worker:
    def __init__(self) -> None:
        self.waiting: deque[asyncio.Future[Page]] = deque()
        self._unsent: list[bytes] = []
        self._input: asyncio.StreamWriter | None = None
        self.task = asyncio.create_task(self._run())

    def submit(self, job: bytes) -> asyncio.Future[Page]:
        self.waiting.append(future := asyncio.get_running_loop().create_future())
        if self._input is None:
            self._unsent.append(job)
        elif not self._input.is_closing():
            self._input.write(job)
        return future

    async def _run(self) -> None:
        process, started = None, False
        try:
            process = await asyncio.create_subprocess_exec(
                *python_module("crawlproj.parsing.worker"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=2**22,
                env=KEEP_MEMORY | dict(os.environ),
            )
            assert process.stdin and process.stdout
            self._input = process.stdin
            self._input.writelines(self._unsent)
            self._unsent.clear()
            with suppress(asyncio.IncompleteReadError):
                started = await process.stdout.readexactly(len(READY)) == READY
                while True:
                    length = int.from_bytes(await process.stdout.readexactly(8))
                    page = unpacked(*pickle.loads(await process.stdout.readexactly(length)))
                    if not (future := self.waiting.popleft()).done():
                        future.set_result(page)
        finally:
            if process:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
            for place, future in enumerate(self.waiting):
                if not future.done():
                    future.set_exception(DiedError(place == 0, started))


class ParserPool:
    def __init__(self, reader: PageReader) -> None:
        self._reader = reader
        self._workers: list[Worker] = []
        self._most = min(max((os.cpu_count() or 1) - 1, 1), MOST_WORKERS)

    def start(self) -> None:
        self._workers.append(Worker())

    async def read(self, url: str, status: int, headers: Headers, body: bytes) -> Page:
        job, deaths = framed((self._reader, url, status, headers, body)), 0
        while deaths < 2:  # the first may have been somebody else's doing
            try:
                return await self._least_busy().submit(job)
            except DiedError as death:
                deaths += death.culprit
                if deaths == 2 and not death.started:
                    raise UserError("The process that parses pages does not start: see its error above.") from None
        return Page(url, status, size=len(body), error="it could not be parsed within the limits of time and memory")

    async def close(self) -> None:
        for worker in self._workers:
            worker.task.cancel()
        await asyncio.gather(*(worker.task for worker in self._workers), return_exceptions=True)

    def _least_busy(self) -> Worker:
        self._workers = [worker for worker in self._workers if not worker.task.done()]
        worker = min(self._workers, key=lambda worker: len(worker.waiting), default=None)
        if worker is None or (len(worker.waiting) >= BACKLOG and len(self._workers) < self._most):
            self._workers.append(worker := Worker())
        return worker
