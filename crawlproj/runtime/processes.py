"""Our own processes: how they start, and how they run."""

import gc
import os
import sys
from pathlib import Path

CORES = os.process_cpu_count() or 1


def python_module(module: str, *arguments: object) -> list[str]:
    """Return the command that runs one of our modules, wherever this process imported the package from."""
    start = f"import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module({module!r}, run_name='__main__')"
    return [sys.executable, "-P", "-c", start, str(Path(__file__).parents[2]), *map(str, arguments)]


def calm_collector() -> None:
    """Imports and crawls make many objects and few cycles, so by Python's defaults it would scan for nothing."""
    gc.set_threshold(50_000, 20, 20)
