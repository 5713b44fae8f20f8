"""What the commands that read archives share: the crawl's limits, and telling of progress and damage."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy.settings import BaseSettings

from crawlproj.errors import UserError
from crawlproj.runtime.terminal import count, printable

if TYPE_CHECKING:  # Scrapy imports this module at the start of every command
    from crawlproj.formats.archives.loading import Stage
    from crawlproj.formats.archives.stream import Damage
    from crawlproj.parsing.pages import PageReader

LARGEST_PAGE = 2**28  # bytes, where DOWNLOAD_MAXSIZE sets no limit


class Damages:
    def __init__(self) -> None:
        self.number = 0

    def __call__(self, path: Path, damage: Damage) -> None:
        self.number += 1
        print(printable(f"Skipped in {path}, at {damage.where}: {damage.problem}."), file=sys.stderr)

    def fail_if_any(self) -> None:
        if self.number:
            raise UserError(
                f"Skipped {count(self.number, 'damaged record')}, listed above, and read the rest: "
                "to get those too, run this again with sound copies of the files."
            )


@contextmanager
def reporting() -> Iterator[tuple[Stage, Damages]]:
    from crawlproj.runtime.stages import shown_stages

    with shown_stages() as stage:
        yield lambda name: stage(printable(name.encode(errors="replace").decode())), Damages()


def limits(settings: BaseSettings, feeds: bool = False) -> tuple[PageReader, int]:
    """Return the parser that a crawl would use, and the most bytes that a page may have."""
    from crawlproj.engine.page_reader import page_reader
    from crawlproj.engine.settings_check import check_settings

    check_settings(settings)
    return page_reader(settings, feeds=feeds), settings.getint("DOWNLOAD_MAXSIZE") or LARGEST_PAGE
