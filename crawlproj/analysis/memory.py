"""Give back to the system the memory that one stage has freed, so that the next does not add to it."""

import ctypes

import pyarrow as pa

from crawlproj.graph.distances import Progress
from crawlproj.graph.topology import Stage


def release_memory() -> None:
    """Arrow and glibc each keep what is freed, where the other cannot use it."""
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def releasing(stage: Stage) -> Stage:
    def begin(name: str) -> Progress:
        release_memory()
        return stage(name)

    return begin
