"""The parent of a browser: it confines the browser, and kills it when its own standard input closes.

The crawl holds the other end of that pipe, so no browser outlives it, however it ends. The browser is in a folder of
its own, which is all that it may write, and which is removed afterwards.
"""

import ctypes
import json
import os
import resource
import select
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

# Without an account, so that it shares no file with `nobody`, who runs the private PostgreSQL for root.
UNPRIVILEGED_ID = 65533
SYSTEM_FILES = ("/usr", "/lib", "/lib64", "/etc/ld.so.cache", "/dev/urandom", "/sys/devices/system/cpu", "/proc/self")
PR_SET_PDEATHSIG = 1
RESOLVE_UNIX, RESOLVE_UNIX_SINCE = 1 << 16, 9  # Landlock's right to connect to a socket file, and its ABI version


def supervise(
    folder: str, command: list[str], environment: dict[str, str], own_sandbox: bool, pipe: int | None
) -> None:
    """`pipe` becomes the browser's descriptors 3 and 4. `own_sandbox` means that it hides the files by itself."""
    if (browser := os.fork()) == 0:
        try:
            _become_browser(folder, command, environment, own_sandbox, pipe)
        except OSError as error:
            print(error, file=sys.stderr, flush=True)
        finally:
            os._exit(1)
    if pipe is not None:
        os.close(pipe)
    try:
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: sys.exit())
        if os.waitpid(browser, os.WNOHANG) == (0, 0):
            select.select([sys.stdin], [], [])
    finally:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        for kill in (os.killpg, os.kill):  # it may not have made its group yet
            with suppress(ProcessLookupError, PermissionError):
                kill(browser, signal.SIGKILL)
        with suppress(ChildProcessError):
            os.waitpid(browser, 0)
        shutil.rmtree(folder, ignore_errors=True)


def _become_browser(
    folder: str, command: list[str], environment: dict[str, str], own_sandbox: bool, pipe: int | None
) -> NoReturn:
    os.setpgid(0, 0)
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if pipe is not None:
        spare = os.dup2(pipe, max(pipe, 4) + 1, inheritable=False)
        os.dup2(spare, 3)
        os.dup2(spare, 4)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    program: str | int = command[0]
    if sys.platform == "linux":
        Path("/proc/self/oom_score_adj").write_text("1000")
        _leave_network()
        if not own_sandbox:
            program = os.open(command[0], os.O_RDONLY)  # the user that it becomes may not be able to reach the file
            _hide_files(command[0], folder)
    if os.getuid() == 0:
        os.chown(folder, UNPRIVILEGED_ID, UNPRIVILEGED_ID)
        os.setgroups([])
        os.setgid(UNPRIVILEGED_ID)
        os.setuid(UNPRIVILEGED_ID)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # last, since a change of user clears it
    os.execve(program, command, environment)


def _leave_network() -> None:
    """Enter an empty network namespace, if the kernel allows. The browser's own options also keep it offline."""
    user, group = os.getuid(), os.getgid()
    with suppress(OSError):
        os.unshare(os.CLONE_NEWNET | (os.CLONE_NEWUSER if user else 0))
        if user:
            for name, line in (
                ("setgroups", "deny"),
                ("uid_map", f"{user} {user} 1"),
                ("gid_map", f"{group} {group} 1"),
            ):
                Path("/proc/self", name).write_text(line)


def _hide_files(program: str, folder: str) -> None:
    """Where the kernel has Landlock, leave the browser only itself, its folder and the system's libraries."""
    from landlock import FSAccess, LandlockError, Ruleset, landlock_abi_version

    try:
        version = landlock_abi_version()
    except LandlockError:
        return
    rules = Ruleset(FSAccess(FSAccess.all() | (RESOLVE_UNIX if version >= RESOLVE_UNIX_SINCE else 0)))
    rules.allow(folder)
    rules.allow(*filter(os.path.exists, (program, *SYSTEM_FILES)), rules=FSAccess.READ_FILE | FSAccess.EXECUTE)
    rules.apply()


if __name__ == "__main__":
    supervise(**json.loads(sys.argv[1]))
