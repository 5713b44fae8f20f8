"""Which files are archives."""

import re
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from crawlproj.errors import UserError
from crawlproj.formats.archives.stream import Stream

_NAME = re.compile(r"\.(w?arc|wat|tofrom)(?:\.(?:gz|bz2|xz|zst))?(?:\.open)?$", re.I)


def is_tofrom(path: Path) -> bool:
    named = _NAME.search(path.name)
    return bool(named and named[1].lower() == "tofrom")


def is_archive(path: Path) -> bool:
    """Go by the name or, failing that, by the first bytes."""
    if _NAME.search(path.name):
        return True
    if not path.is_file():  # a pipe cannot be read twice
        return False
    with closing(Stream(path)) as stream:
        stream.fill(100)
        return bool(re.match(rb"\s*(?:WARC/\d+\.\d+\s|filedesc:)", stream.buffer))


def archives_in(folder: Path) -> list[Path]:
    """Return the archives in a folder and those below it, hidden files aside, in the order of their paths."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and not path.name.startswith("."))
    return list(filter(is_archive, files))


def find_archives(paths: Iterable[Path]) -> list[Path]:
    """Return the archives that the paths stand for, each once, or nothing if they are all files of other kinds."""
    archives: dict[Path, Path] = {}
    others = []
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} cannot be read (No such file or directory): check its name.")
        found = archives_in(path) if path.is_dir() else [path] * is_archive(path)
        if path.is_dir() and not found:
            raise UserError(f"The folder {path} holds no ARC, WARC, WAT or .tofrom file: name one that does.")
        archives |= {file.resolve(): file for file in found}
        others += [path] * (not found)
    if archives and others:
        raise UserError(
            f"{others[0]} is no archive: leave it out or, if it is an edge list, load it under another name."
        )
    return list(archives.values())
