"""The memory and disk that an analysis will need, estimated from the crawl's totals, and whether they are there."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from crawlproj.errors import UserError
from crawlproj.graph.blocks import BLOCK, MOST_ENTRIES, WINDOW_BLOCKS
from crawlproj.graph.kernels import THREADS
from crawlproj.store.analysis.snapshots import TOO_LARGE

# In bytes, fitted to the runs in docs/figures.md.
AT_START = 250e6
BUFFERS_PER_LINK = 60  # up to a window of links
SAMPLES_PER_LINK = 60  # on disk, up to the same: the sampled anchors, and the co-cited pairs
MEMORY_PER_NODE = 190
SEARCH_PER_NODE = 60  # for each thread
DISK_PER_LINK, DISK_PER_NODE = 28, 450
SHARED_PER_LINK, SHARED_PER_NODE = 21, 60
CGROUP = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Needs:
    memory: float
    disk: float
    on_a_worker: float  # memory and mapped files together
    threads: int

    @classmethod
    def of(cls, nodes: int, links: int) -> Self:
        """Threads that add to the memory are used only while half of it stays free, to cache the files."""
        if links > MOST_ENTRIES:
            raise UserError(
                f"An analysis takes up to {MOST_ENTRIES:,} links, and this crawl has {links:,}: {TOO_LARGE}"
            )
        fixed = AT_START + BUFFERS_PER_LINK * (window := min(links, WINDOW_BLOCKS * BLOCK))
        per_node = max(MEMORY_PER_NODE, (free_memory() / 2 - fixed) / max(1, nodes))
        threads = min(THREADS, int(per_node // SEARCH_PER_NODE))
        return cls(
            fixed + nodes * max(MEMORY_PER_NODE, SEARCH_PER_NODE * threads),
            SAMPLES_PER_LINK * window + DISK_PER_LINK * links + DISK_PER_NODE * nodes,
            AT_START + SHARED_PER_LINK * links + (SHARED_PER_NODE + MEMORY_PER_NODE) * nodes,
            threads,
        )

    def describe(self, folder: Path) -> str:
        return f"The analysis needs about {size(self.memory)} of memory, and {size(self.disk)} of disk in {folder}."

    def check(self, folder: Path) -> None:
        if self.memory > (memory := free_memory()):
            raise UserError(
                f"The analysis needs about {size(self.memory)} of memory, and {size(memory)} is free: "
                "close other programs, or run it on a larger machine."
            )
        if self.disk > (disk := psutil.disk_usage(str(folder)).free):
            raise UserError(
                f"The analysis needs about {size(self.disk)} of disk, and {folder} has {size(disk)} free: "
                "make room, or set CRAWLPROJ_SCRATCH to another folder."
            )


def free_memory() -> float:
    """Return what the system can give this process, within a container's limit, with what it already holds."""
    limit = CGROUP.read_text().strip() if CGROUP.exists() else ""
    free = psutil.virtual_memory().available + psutil.Process().memory_info().rss
    return min(free, int(limit)) if limit.isdecimal() else free


def size(amount: float) -> str:
    return f"{amount / 1e9:,.1f} GB" if amount >= 1e9 else f"{max(1, amount / 1e6):.0f} MB"
