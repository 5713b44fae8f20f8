"""The folder in which an analysis keeps its links while it runs."""

import os
from pathlib import Path

from crawlproj.errors import UserError, one_line
from crawlproj.services.home import default_home, make_home


def scratch_folder() -> Path:
    """Return CRAWLPROJ_SCRATCH, or else the home. /tmp would not do, since it is often held in memory."""
    chosen = os.environ.get("CRAWLPROJ_SCRATCH")
    folder = Path(chosen).expanduser() if chosen else default_home()
    try:
        return make_home(folder)
    except OSError as error:
        raise UserError(f"{folder} cannot be made ({one_line(error)}): set CRAWLPROJ_SCRATCH to a folder.") from error
