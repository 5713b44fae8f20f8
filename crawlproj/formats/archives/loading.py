"""Load archives into a crawl: one process reads them, the pool parses, and the store commits a batch at a time."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from crawlproj.errors import UserError, one_line
from crawlproj.formats.archives.captures import CaptureReader, Repeat, Seed
from crawlproj.formats.archives.files import is_tofrom
from crawlproj.formats.archives.records import Record, read_records
from crawlproj.formats.archives.responses import SETTLED_URN
from crawlproj.formats.archives.stream import BEGINNING, Damage, Place, Stream
from crawlproj.formats.archives.tofrom import Listing, read_listings
from crawlproj.parsing.limits import ParseError
from crawlproj.parsing.parallel import in_parallel
from crawlproj.store.database import Database
from crawlproj.store.encoding import row_id
from crawlproj.store.importing import archives, captures
from crawlproj.store.importing.captures import Capture

COMMIT_SECONDS, COMMIT_BYTES = 1.0, 2**20
type Stage = Callable[[str], Callable[[float], None]]


@dataclass
class Tally:
    new: int = 0  # captures
    waiting: int = 0  # revisit records without their original


class _Begin(NamedTuple):
    """What follows in the stream is of this file."""

    archive_id: int
    path: Path


class _End:
    """The file has been read to its end."""


class Loader:
    def __init__(self, database: Database, reader: CaptureReader, report: Callable[[Path, Damage], None]) -> None:
        self._database, self._reader, self._report, self._crawl_id = database, reader, report, reader.crawl_id
        self.tally = Tally()

    def load(self, paths: list[Path], stage: Stage) -> None:
        self._store(self._items(paths, stage))
        archives.copy_originals(self._database, self._crawl_id)
        self._store(self._repeats(stage), resumable=False)
        self.tally.waiting = archives.waiting_count(self._database, self._crawl_id)
        captures.write_history(self._database, self._crawl_id, lambda: stage("Putting captures in order"))

    def _identity(self, path: Path) -> int:
        """A file that has changed is read again, and so is one whose text is now wanted."""
        state = path.stat()
        name = f"{path.resolve()!a} {state.st_size} {state.st_mtime_ns} {self._reader.keep_text}"
        return row_id(self._crawl_id, name)

    def _items(self, paths: list[Path], stage: Stage) -> Iterator[object]:
        for number, path in enumerate(paths, 1):
            try:
                archive_id, state = self._identity(path), path.stat()
                resume = archives.open_archive(self._database, self._crawl_id, archive_id, path)
                if resume is None:
                    continue
                progress = stage(f"Reading {path}" + f" ({number:,} of {len(paths):,})" * (len(paths) > 1))
                yield _Begin(archive_id, path)
                yield from read_archive(path, self._reader.size_limit, progress, Place(*resume), state.st_mtime)
                yield _End()
            except OSError as error:
                raise UserError(f"{path} cannot be read ({one_line(error)}): see to that, then try again.") from error

    def _repeats(self, stage: Stage) -> Iterator[object]:
        """A payload that is repeated at another URL is parsed again, since its relative links lead elsewhere."""
        rows = archives.originals_elsewhere(self._database, self._crawl_id)
        for (archive_id, path), revisits in groupby(rows, lambda row: (row.archive_id, row.path)):
            if not path.is_file() or self._identity(path) != archive_id:
                continue
            stage(f"Reading the originals of revisit records in {path}")
            yield _Begin(archive_id, path)
            with closing(Stream(path)) as stream:
                for place, group in groupby(revisits, lambda row: Place(*row.place)):
                    stream.seek(place)
                    if isinstance(original := next(read_records(stream, self._reader.size_limit), None), Record):
                        yield from (Repeat(row.url, row.captured_at, row.head, original) for row in group)

    def _store(self, items: Iterable[object], resumable: bool = True) -> None:
        """A file's resuming place stops at its first damage, so that another run reports that again."""
        batch: list[Capture] = []
        seeds: list[str] = []
        reached: dict[int, Place | None] = {}
        file, undamaged, size, due = _Begin(0, Path()), True, 0, time.monotonic() + COMMIT_SECONDS
        with closing(in_parallel(self._reader, items, size_of)) as results:
            for item, result in results:
                record = item.original if isinstance(item, Repeat) else item
                place = record.place if isinstance(record, Record) else BEGINNING
                if isinstance(item, _Begin):
                    file, undamaged = item, resumable
                elif damage := damage_of(record, result):
                    self._report(file.path, damage)
                    undamaged = False
                elif isinstance(result, Seed):
                    seeds.append(result.url)
                elif isinstance(result, Capture):
                    batch.append(result._replace(archive_id=file.archive_id, place=place))
                    size += len(result.state)
                if undamaged and isinstance(item, Record | _End):
                    reached[file.archive_id] = place if isinstance(item, Record) else None
                if size > COMMIT_BYTES or time.monotonic() > due:
                    self._commit(batch, seeds, reached)
                    batch, seeds, reached, size, due = [], [], {}, 0, time.monotonic() + COMMIT_SECONDS
        self._commit(batch, seeds, reached)

    def _commit(self, batch: list[Capture], seeds: list[str], reached: dict[int, Place | None]) -> None:
        with self._database.transaction():
            new = captures.add_captures(self._database, self._crawl_id, batch) if batch else 0
            archives.note_progress(self._database, self._crawl_id, reached, seeds, changed=new > 0)
        self.tally.new += new


def read_archive(
    path: Path, limit: int, progress: Callable[[float], None], place: Place = BEGINNING, changed: float = 0
) -> Iterator[Record | Listing | Damage]:
    """Yield what may tell of a page, and the damage."""
    size = path.stat().st_size or 1
    if is_tofrom(path):
        with path.open("rb") as file:
            for listing in read_listings(file, changed):
                progress(1 if file.closed else file.tell() / size)
                yield listing
        return
    with closing(Stream(path)) as stream:
        stream.seek(place)
        for record in read_records(stream, limit):
            if isinstance(record, Damage) or _may_be_page(record):
                progress(stream.bytes_read / size)
                yield record


def _may_be_page(record: Record) -> bool:
    if record.type == "conversion":
        return record.fields.get("warc-target-uri", "").startswith(SETTLED_URN)
    return record.type not in ("request", "warcinfo")


def size_of(item: object) -> int:
    """Return about how many bytes an item holds."""
    record = item.original if isinstance(item, Repeat) else item
    return len(record.block) if isinstance(record, Record) else 200 * len(getattr(record, "links", ()))


def damage_of(item: object, result: object) -> Damage | None:
    """Return what was wrong with an item, whether the reader or a parser found it."""
    if isinstance(result, ParseError) and isinstance(item, Record | Listing):
        return Damage(str(item.place) if isinstance(item, Record) else f"line {item.line}", str(result))
    return item if isinstance(item, Damage) else None
