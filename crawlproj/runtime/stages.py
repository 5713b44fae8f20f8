"""Progress on standard error: a live line on a terminal, and elsewhere a line as each stage begins."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


@contextmanager
def shown_stages(shown: bool = True) -> Iterator[Callable[[str], Callable[[float], None]]]:
    """Give a function that announces a stage, and returns where to report the share that is done."""
    began, live = time.monotonic(), shown and sys.stderr.isatty()
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True, quiet=not live), transient=True, disable=not live) as bar:

        def stage(name: str) -> Callable[[float], None]:
            if shown and not live:
                print(f"{time.monotonic() - began:6.1f} s  {name}", file=sys.stderr, flush=True)
            for finished in bar.task_ids:
                bar.remove_task(finished)
            task = bar.add_task(name, total=None)
            return lambda share: bar.update(task, total=1, completed=share)

        yield stage
