"""Apply a function to a stream of items on all cores, keeping their order.

Each item has the parser's limits of time and memory, and one that exceeds them costs only itself.
"""

import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from crawlproj.errors import UserError
from crawlproj.formats.archives.records import DamagedError
from crawlproj.parsing.limits import OVER_LIMITS, become_parser, parser_environment, restart_clock, unparsable
from crawlproj.runtime.processes import CORES, python_module

T = TypeVar("T")
R = TypeVar("R")
BATCH_BYTES, BATCH_ITEMS = 2**20, 500
BATCHES_AHEAD = 8  # for each worker, so that none rests while the caller writes
PIPE_BYTES = 2**18
MOST_WORKERS = 8  # one reader cannot keep more busy


class _Worker[T, R]:
    def __init__(self, function: Callable[[T], R]) -> None:
        self._function, self._ended = function, False
        self._process: subprocess.Popen[bytes] | None = None

    def apply(self, items: list[T], tries: int = 2) -> list[R | DamagedError]:
        with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
            self._process = self._process or self._start()
            results: list[R | DamagedError] = _ask(self._process, items)
            return results
        self.reap()
        if len(items) > 1:
            return [result for item in items for result in self.apply([item])]
        return self.apply(items, tries - 1) if tries > 1 else [DamagedError(OVER_LIMITS)]

    def end(self) -> None:
        self._ended = True
        if process := self._process:
            process.kill()

    def reap(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                process.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        if self._ended:
            raise UserError("The work was stopped.")
        command = python_module("crawlproj.formats.archives.workers")
        # In a group of its own, it does not get the Ctrl-C that is meant for the command.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=parser_environment(),
            process_group=0,
            pipesize=PIPE_BYTES,
        )
        try:
            _ask(self._process, self._function)
        except EOFError, BrokenPipeError:
            raise UserError("A parser process could not start: see to what it printed, then try again.") from None
        return self._process


def in_parallel[T, R](
    function: Callable[[T], R], items: Iterable[T], size: Callable[[T], int]
) -> Generator[tuple[T, R | DamagedError]]:
    """Yield each item with its result, or with what went wrong. Each process has its own copy of `function`."""
    most, workers = min(CORES, MOST_WORKERS), []
    idle: SimpleQueue[_Worker[T, R]] = SimpleQueue()

    def apply(batch: list[T]) -> list[R | DamagedError]:
        try:
            worker = idle.get_nowait()
        except Empty:
            workers.append(worker := _Worker(function))
        try:
            return worker.apply(batch)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(most)
    ahead: deque[tuple[list[T], Future[list[R | DamagedError]], int]] = deque()
    try:
        for batch, weight in _batches(items, size):
            ahead.append((batch, threads.submit(apply, batch), max(weight, BATCH_BYTES)))
            while len(ahead) > most and sum(entry[2] for entry in ahead) > most * BATCHES_AHEAD * BATCH_BYTES:
                batch, results, _ = ahead.popleft()
                yield from zip(batch, results.result(), strict=True)
        for batch, results, _ in ahead:
            yield from zip(batch, results.result(), strict=True)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.end()
        threads.shutdown()
        for worker in workers:
            worker.reap()


def _batches[T](items: Iterable[T], size: Callable[[T], int]) -> Iterator[tuple[list[T], int]]:
    batch, weight = [], 0
    for item in items:
        batch.append(item)
        weight += size(item)
        if weight >= BATCH_BYTES or len(batch) >= BATCH_ITEMS:
            yield batch, weight
            batch, weight = [], 0
    if batch:
        yield batch, weight


def _ask(process: subprocess.Popen[bytes], message: object) -> Any:
    assert process.stdin and process.stdout
    process.stdin.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    process.stdin.flush()
    return pickle.load(process.stdout)


def _serve() -> None:
    become_parser()
    results: list[object] = []  # the first reply only says that the function has arrived
    with suppress(EOFError, pickle.UnpicklingError):
        function = pickle.load(sys.stdin.buffer)
        while True:
            sys.stdout.buffer.write(pickle.dumps(results, pickle.HIGHEST_PROTOCOL))
            sys.stdout.buffer.flush()
            results = [_attempt(function, item) for item in pickle.load(sys.stdin.buffer)]


def _attempt[T, R](function: Callable[[T], R], item: T) -> R | DamagedError:
    restart_clock()
    try:
        return function(item)
    except DamagedError as error:
        return error
    except Exception as error:
        return DamagedError(unparsable(error))


if __name__ == "__main__":
    _serve()
