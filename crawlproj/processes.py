"""Child processes that run our own modules."""

import sys
from pathlib import Path


def python_module(module: str, *arguments: object) -> list[str]:
    """Return the command that runs one of our modules, wherever this process imported the package from."""
    start = f"import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module({module!r}, run_name='__main__')"
    return [sys.executable, "-P", "-c", start, str(Path(__file__).parents[1]), *map(str, arguments)]
