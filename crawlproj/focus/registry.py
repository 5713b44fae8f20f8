"""Finds a method by its name: one of ours, or a researcher's class in a file or a module."""

import runpy
from importlib import import_module
from pathlib import Path

from crawlproj.errors import UserError, one_line
from crawlproj.focus.method import Method

BUILT_IN = {
    "evidence": "crawlproj.focus.evidence:Evidence",
    "experience": "crawlproj.focus.experience:Experience",
    "apprentice": "crawlproj.focus.apprentice:Apprentice",
    "parent": "crawlproj.focus.method:Parent",
    "breadth_first": "crawlproj.focus.method:BreadthFirst",
}


def find_method(name: str) -> type[Method]:
    """`name` is one of ours, `FILE.py` if that defines one method, `FILE.py:Class`, or `module:Class`."""
    source, _, wanted = BUILT_IN.get(name.lower(), name).partition(":")
    if not (source.endswith(".py") or wanted):
        raise UserError(f"There is no method named {name!r}: choose one of {', '.join(BUILT_IN)}, or give a .py file.")
    try:
        if source.endswith(".py"):
            names = runpy.run_path(str(Path(source).expanduser()), run_name=__name__)
        else:
            names = vars(import_module(source))
    except Exception as error:
        raise UserError(f"The method {name} cannot be loaded ({one_line(error)}): check its name and code.") from error
    found = [
        value
        for key, value in names.items()
        if isinstance(value, type)
        and issubclass(value, Method)
        and (key == wanted if wanted else value.__module__ == __name__)
    ]
    if len(found) != 1:
        raise UserError(
            f"{name} does not name one subclass of crawlproj.focus.method.Method: write it as {source}:CLASS."
        )
    return found[0]
