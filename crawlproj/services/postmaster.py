"""What PostgreSQL's file postmaster.pid says of the server in a data folder."""

from pathlib import Path


def running_pid(data: Path) -> int | None:
    """Return the process id of the folder's server, or None if it is not running.

    The file outlives a crash or a power cut, after which any other process may have its number.
    """
    lines = _lines(data)
    if not lines or not lines[0].isdigit():
        return None
    import psutil  # most commands never come here

    try:
        process = psutil.Process(int(lines[0]))
        if process.name() not in ("postgres", "postmaster") or process.status() == psutil.STATUS_ZOMBIE:
            return None
        # The arguments come first, since in a container even root may not see another user's working folder.
        return process.pid if str(data) in process.cmdline() or data.samefile(process.cwd()) else None
    except psutil.Error, OSError:
        return None


def is_ready(data: Path) -> bool:
    """Say whether the file reports a server that has finished starting, and is not stopping."""
    return _lines(data)[-1:] == ["ready"]


def _lines(data: Path) -> list[str]:
    try:
        return [line.strip() for line in (data / "postmaster.pid").read_text(errors="replace").splitlines()]
    except FileNotFoundError:
        return []
