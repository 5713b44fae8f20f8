"""The process pool, which parses for crawls and for archives. An item that ends its process costs only itself."""

import asyncio
import fcntl
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from crawlproj.errors import UserError
from crawlproj.parsing.child import LENGTH_BYTES, READY, framed
from crawlproj.parsing.limits import OVER_LIMITS, ParseError
from crawlproj.runtime.processes import python_module

PIPE_BYTES = 2**18
TRIES = 2  # for each item, since its process may have been killed from outside


class _DiedError(Exception):
    def __init__(self, at_work: bool, started: bool) -> None:
        self.at_work = at_work  # on this very job, not on one ahead of it
        self.started = started


class _Process:
    """One child, which answers its jobs in order."""

    def __init__(self, setup: bytes) -> None:
        self.waiting: deque[asyncio.Future[list[Any]]] = deque()
        self._unsent = [setup]
        self._input: asyncio.WriteTransport | None = None
        self.task = asyncio.create_task(self._run())

    def submit(self, job: bytes) -> asyncio.Future[list[Any]]:
        self.waiting.append(future := asyncio.get_running_loop().create_future())
        if self._input is None:
            self._unsent.append(job)
        elif not self._input.is_closing():
            self._input.write(job)
        return future

    async def _run(self) -> None:
        loop, replies, started = asyncio.get_running_loop(), asyncio.StreamReader(2**22), False
        try:
            with suppress(asyncio.IncompleteReadError), ExitStack() as stack:
                child = stack.enter_context(_start_child())
                stack.callback(child.kill)
                output, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(replies), child.stdout)
                stack.callback(output.close)
                self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, child.stdin)
                stack.callback(self._close_input)
                self._input.writelines(self._unsent)
                self._unsent.clear()
                started = await replies.readexactly(len(READY)) == READY
                while True:
                    length = int.from_bytes(await replies.readexactly(LENGTH_BYTES))
                    results = pickle.loads(await replies.readexactly(length))
                    if not (future := self.waiting.popleft()).done():
                        future.set_result(results)
        finally:
            for place, future in enumerate(self.waiting):
                if not future.done():
                    future.set_exception(_DiedError(place == 0, started))

    def _close_input(self) -> None:
        if self._input and not self._input.is_closing():
            self._input.abort()


def _start_child() -> subprocess.Popen[bytes]:
    # Otherwise glibc returns each page's tree to the system, and the next page pays to have it back.
    keep_memory = {"MALLOC_TRIM_THRESHOLD_": str(2**26), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
    child = subprocess.Popen(
        python_module("crawlproj.parsing.child"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**keep_memory, **os.environ, "OPENBLAS_NUM_THREADS": "1"},  # each thread's buffers count toward the limit
        process_group=0,  # Ctrl-C is for the command, which still needs its last pages
    )
    if sys.platform == "linux":
        for pipe in filter(None, (child.stdin, child.stdout)):
            with suppress(PermissionError):  # the user's pipes have used up their allowance
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    return child


class ProcessPool[T, R]:
    """Applies a function in up to `most` processes, each of which has its own copy of it.

    Another process starts when each has `backlog` jobs waiting. It calls `warm_up` before its first job.
    """

    def __init__(
        self, function: Callable[[T], R], most: int, backlog: int = 1, warm_up: Callable[[], object] | None = None
    ) -> None:
        self._setup, self._most, self._backlog = framed((function, warm_up)), most, backlog
        self._processes: list[_Process] = []

    def start(self) -> None:
        """Start a process ahead of the first job."""
        self._processes.append(_Process(self._setup))

    async def apply(self, items: Sequence[T]) -> list[R | ParseError]:
        """Return each item's result, or why it has none. The items go to one process, as one job."""
        job, deaths = framed(items), 0
        while deaths < TRIES:
            try:
                return await self._least_busy().submit(job)
            except _DiedError as death:
                deaths += death.at_work
                if deaths == TRIES and not death.started:
                    raise UserError("The process that parses pages does not start: see its error above.") from None
                if death.at_work and death.started and len(items) > 1:
                    break
        if len(items) == 1:
            return [ParseError(OVER_LIMITS)]
        return [result for item in items for result in await self.apply([item])]

    async def close(self) -> None:
        for process in self._processes:
            process.task.cancel()
        await asyncio.gather(*(process.task for process in self._processes), return_exceptions=True)

    def _least_busy(self) -> _Process:
        self._processes = [process for process in self._processes if not process.task.done()]
        process = min(self._processes, key=lambda process: len(process.waiting), default=None)
        if process is None or (len(process.waiting) >= self._backlog and len(self._processes) < self._most):
            self._processes.append(process := _Process(self._setup))
        return process
