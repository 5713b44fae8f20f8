"""CRAWLPROJ_HOME: the folder for all that crawlproj stores."""

import os
from pathlib import Path

import platformdirs

from crawlproj.errors import UserError


def default_home() -> Path:
    """Return the home. For root it lies outside /root, which the user that runs PostgreSQL may not enter."""
    if chosen := os.environ.get("CRAWLPROJ_HOME"):
        return Path(chosen).expanduser().resolve()
    return Path("/var/lib/crawlproj") if os.geteuid() == 0 else platformdirs.user_data_path("crawlproj")


def make_home(home: Path) -> Path:
    if not home.exists():
        home.mkdir(parents=True, exist_ok=True)
        home.chmod(0o711 if os.geteuid() == 0 else 0o700)
    return home


def private_folder(folder: Path, user: int = -1, group: int = -1) -> None:
    """Make a folder that only its owner can enter: that user, or else this process's."""
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.is_symlink() or folder.lstat().st_uid not in (user, os.geteuid()):
        raise UserError(f"{folder} belongs to another user: remove it, or set CRAWLPROJ_HOME to another folder.")
    os.chown(folder, user, group, follow_symlinks=False)
    folder.chmod(0o700)
