"""Loops compiled to machine code, and the threads that run them."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, cast

import numba

from crawlproj.runtime.processes import CORES

THREADS = min(8, CORES)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile the function at its first call, and keep the code for later runs. It runs without the GIL.

    A kernel calls no other kernel, since the cache would miss a change to the other's file.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc"})(function)
    with suppress(RuntimeError):  # in an egg, or with no folder to write to, each run compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: threads do not survive a fork."""
    return ThreadPoolExecutor(THREADS)


def in_threads[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int = THREADS
) -> Iterator[Result]:
    """Yield each job's result in order. Few jobs run ahead, which bounds memory and lets Ctrl-C through."""
    yield from _pool(os.getpid()).map(work, jobs, buffersize=THREADS + 1 if threads == THREADS else threads)
