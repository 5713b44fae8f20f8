from contextlib import contextmanager

import pytest

from crawlproj.graph import blocks, cocitation, disk, keywords
from crawlproj.store import bulk


@contextmanager
def tiny_blocks(entries):
    """Treat a small graph as a large one is: on disk, and in many blocks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk, "SMALL", 8)
        patch.setattr(blocks, "BLOCK", entries)
        patch.setattr(blocks, "WINDOW_BLOCKS", 2)
        patch.setattr(blocks, "WINDOW_PER_ROW", 0)
        patch.setattr(cocitation, "BLOCK_PAIRS", 10 * entries)
        patch.setattr(cocitation, "BLOCK_STEPS", 200 * entries)
        patch.setattr(keywords, "TEXTS_AT_ONCE", entries)
        patch.setattr(bulk, "BYTES_AT_ONCE", 20 * entries)
        yield
