"""Apply a function to a stream of items in the process pool, from code that has no event loop."""

import asyncio
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Thread

import uvloop

from crawlproj.parsing.limits import ParseError
from crawlproj.parsing.processes import ProcessPool
from crawlproj.runtime.processes import CORES

BATCH_BYTES, BATCH_ITEMS = 2**20, 500
BATCHES_AHEAD = 8  # for each process, so that none rests while the caller writes
MOST_PROCESSES = 8  # one reader cannot keep more busy


def in_parallel[T, R](
    function: Callable[[T], R], items: Iterable[T], size: Callable[[T], int]
) -> Generator[tuple[T, R | ParseError]]:
    """Yield each item with its result, or with what went wrong, in order. `size` gives an item's bytes."""
    most = min(CORES, MOST_PROCESSES)
    ahead: deque[tuple[list[T], Future[list[R | ParseError]], int]] = deque()
    with _in_thread(ProcessPool(function, most), 2 * most) as submit:
        for batch, weight in _batches(items, size):
            ahead.append((batch, submit(batch), max(weight, BATCH_BYTES)))
            while len(ahead) > most and sum(entry[2] for entry in ahead) > most * BATCHES_AHEAD * BATCH_BYTES:
                batch, results, _ = ahead.popleft()
                yield from zip(batch, results.result(), strict=True)
        for batch, results, _ in ahead:
            yield from zip(batch, results.result(), strict=True)


@contextmanager
def _in_thread[T, R](
    pool: ProcessPool[T, R], at_once: int
) -> Iterator[Callable[[list[T]], Future[list[R | ParseError]]]]:
    """Run the pool in a thread, and give a function that submits a job. Jobs beyond `at_once` wait their turn."""
    loop, done, room = uvloop.new_event_loop(), asyncio.Event(), asyncio.Semaphore(at_once)

    async def apply(batch: list[T]) -> list[R | ParseError]:
        async with room:
            return await pool.apply(batch)

    def run() -> None:
        # As it ends, the runner cancels every task: the jobs, and those that own the processes.
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(done.wait())

    thread = Thread(target=run, daemon=True)
    thread.start()
    try:
        yield lambda batch: asyncio.run_coroutine_threadsafe(apply(batch), loop)
    finally:
        loop.call_soon_threadsafe(done.set)
        thread.join()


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
