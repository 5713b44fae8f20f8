"""Parse pages in worker processes, from an event loop."""

import asyncio
import pickle
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from crawlproj.errors import UserError
from crawlproj.items import Page
from crawlproj.parsing.html import Document, Study
from crawlproj.parsing.limits import OVER_LIMITS, parser_environment
from crawlproj.parsing.pages import Headers, PageReader, content_type_of
from crawlproj.parsing.worker import READY, Packed, framed, unpacked
from crawlproj.runtime.processes import CORES, python_module

BACKLOG = 8  # pages waiting for each worker, at which another is started
MOST_WORKERS = 4  # the event loop cannot keep more busy

Result = tuple[Packed, dict[int, Any]]


class DiedError(Exception):
    def __init__(self, culprit: bool, started: bool) -> None:
        self.culprit = culprit  # it was working on this very page
        self.started = started


class Worker:
    def __init__(self, setup: bytes) -> None:
        self.waiting: deque[asyncio.Future[Result]] = deque()
        self._unsent = [setup]
        self._input: asyncio.StreamWriter | None = None
        self.task = asyncio.create_task(self._run())

    def submit(self, job: bytes) -> asyncio.Future[Result]:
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
                env=parser_environment(),
            )
            assert process.stdin and process.stdout
            self._input = process.stdin
            self._input.writelines(self._unsent)
            self._unsent.clear()
            with suppress(asyncio.IncompleteReadError):
                started = await process.stdout.readexactly(len(READY)) == READY
                while True:
                    length = int.from_bytes(await process.stdout.readexactly(8))
                    result = pickle.loads(await process.stdout.readexactly(length))
                    if not (future := self.waiting.popleft()).done():
                        future.set_result(result)
        finally:
            if process:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
            for place, future in enumerate(self.waiting):
                if not future.done():
                    future.set_exception(DiedError(place == 0, started))


class ParserPool:
    def __init__(self, reader: PageReader, studies: Sequence[Study[Any]] = ()) -> None:
        """The workers also make the studies of each document, so these must be of importable modules."""
        self._studies, self._setup = studies, framed((reader, studies))
        self._workers: list[Worker] = []
        self._most = min(CORES if studies else max(CORES - 1, 1), MOST_WORKERS)  # studies outweigh the loop's work

    def start(self) -> None:
        self._workers.append(Worker(self._setup))

    async def read(self, url: str, status: int, headers: Headers, body: bytes) -> tuple[Page, Document | None]:
        """As `PageReader.read`. The document holds the findings, and is parsed again only if more is asked of it."""
        job, deaths = framed((url, status, headers, body)), 0
        while deaths < 2:  # the first may have been somebody else's doing
            try:
                packed, findings = await self._least_busy().submit(job)
            except DiedError as death:
                deaths += death.culprit
                if deaths == 2 and not death.started:
                    raise UserError("The process that parses pages does not start: see its error above.") from None
            else:
                if (page := unpacked(*packed)).digest is None:
                    return page, None
                document = Document(url, body, content_type_of(headers).decode("latin-1"))
                document.findings = {self._studies[place]: finding for place, finding in findings.items()}
                return page, document
        return Page(url, status, size=len(body), error=OVER_LIMITS), None

    async def close(self) -> None:
        for worker in self._workers:
            worker.task.cancel()
        await asyncio.gather(*(worker.task for worker in self._workers), return_exceptions=True)

    def _least_busy(self) -> Worker:
        self._workers = [worker for worker in self._workers if not worker.task.done()]
        worker = min(self._workers, key=lambda worker: len(worker.waiting), default=None)
        if worker is None or (len(worker.waiting) >= BACKLOG and len(self._workers) < self._most):
            self._workers.append(worker := Worker(self._setup))
        return worker
