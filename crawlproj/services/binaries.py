"""Find PostgreSQL's and Redis's programs on this machine, or else fetch conda-forge's build.

The fetching runs this module in a process of its own, because py-rattler may crash as its process ends.
"""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crawlproj.errors import UserError
from crawlproj.runtime.processes import python_module

OLDEST_VERSION = 14
FETCHED_VERSION = 17
REDIS_VERSION = 7
USUAL_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


def find_binaries(home: Path, version: int | None) -> Path:
    """Return the folder of a PostgreSQL of that major version, or of any that is recent enough."""
    for folder in _candidates(home):
        found = _major_version(folder)
        if found == version or (version is None and found >= OLDEST_VERSION):
            return folder
    return _fetch(home, "PostgreSQL", "postgresql", version or FETCHED_VERSION, "DATABASE_URL")


def find_redis(home: Path) -> Path:
    found = shutil.which("redis-server") or shutil.which("valkey-server")
    return Path(found) if found else _fetch(home, "Redis", "redis-server", REDIS_VERSION, "REDIS_URL") / "redis-server"


@contextmanager
def runnable_initdb(binaries: Path) -> Iterator[Path]:
    """Yield the path of an initdb that can run: the folder's own, or else a temporary copy.

    initdb calls the postgres beside it through a shell, within double quotes, and after resolving links.
    """
    if not set(str(binaries.resolve())) & set('"$`\\'):
        yield binaries / "initdb"
        return
    with tempfile.TemporaryDirectory(prefix="crawlproj-", dir="/tmp") as scratch:
        copies = Path(scratch, binaries.name)
        copies.mkdir()
        for folder in (copies.parent, copies):
            folder.chmod(0o755)  # for root, another user runs them
        for program in ("initdb", "postgres"):
            shutil.copy(binaries / program, copies)
        for sibling in set(binaries.parent.iterdir()) - {binaries}:  # libraries and templates
            Path(scratch, sibling.name).symlink_to(sibling)
        yield copies / "initdb"


def _candidates(home: Path) -> Iterator[Path]:
    yield from (marker.parent / "bin" for marker in home.glob("postgresql-*/complete"))
    if on_path := shutil.which("postgres"):
        yield Path(on_path).resolve().parent
    for pattern in USUAL_FOLDERS:
        yield from sorted(Path("/").glob(pattern), reverse=True)


def _major_version(folder: Path) -> int:
    if not all(os.access(folder / program, os.X_OK) for program in ("postgres", "initdb")):
        return 0
    banner = subprocess.run([folder / "postgres", "--version"], capture_output=True, text=True, check=False).stdout
    number = re.search(r"\d+", banner)
    return int(number[0]) if number else 0


def _fetch(home: Path, title: str, package: str, version: int, setting: str) -> Path:
    prefix = home / f"{package}-{version}"
    if (prefix / "complete").exists():
        return prefix / "bin"
    print(f"Fetching {title} {version} from conda-forge into {prefix}, once.", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    command = python_module("crawlproj.services.binaries", prefix, f"{package} {version}.*")
    child = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, umask=0o022)
    if not (prefix / "complete").exists():
        cause = (child.stderr.strip().splitlines() or ["no reason given"])[-1].strip()
        raise UserError(
            f"{title} {version} is not on this machine and could not be fetched ({cause}): "
            f"install it, or set {setting}."
        )
    return prefix / "bin"


async def _install(prefix: Path, package: str) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    cache = prefix.with_name(f"{prefix.name}-downloads")
    records = await solve(
        ["conda-forge"], [package], Gateway(cache_dir=cache), virtual_packages=VirtualPackage.detect()
    )
    await install(records, target_prefix=prefix, cache_dir=cache, show_progress=False)
    shutil.rmtree(cache, ignore_errors=True)
    (prefix / "complete").touch()


if __name__ == "__main__":
    asyncio.run(_install(Path(sys.argv[1]), sys.argv[2]))
