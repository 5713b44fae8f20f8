"""Write WARC 1.1 files. Each record is a gzip member that is written in one go, so a crash leaves whole records."""

import base64
import hashlib
import os
import re
import threading
import uuid
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path

from isal import isal_zlib

from crawlproj.errors import writing_to

FIELDS_TYPE = "application/warc-fields"


def digest_of(data: bytes) -> str:
    return f"sha1:{base64.b32encode(hashlib.sha1(data, usedforsecurity=False).digest()).decode()}"


def field_lines(fields: Mapping[str, object]) -> bytes:
    """Return a line for each field that has a value. No value can begin a line of its own."""
    lines = (f"{name}: {' '.join(str(value).split())}\r\n" for name, value in fields.items() if value is not None)
    return "".join(lines).encode(errors="replace")


def new_record_id() -> str:
    return f"<{uuid.uuid4().urn}>"


def warc_date(date: datetime) -> str:
    return date.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def packed_record(kind: str, date: datetime, fields: Mapping[str, object], block: bytes) -> bytes:
    """The record gets a new id, unless `fields` has one."""
    first = {"WARC-Type": kind, "WARC-Record-ID": new_record_id(), "WARC-Date": warc_date(date)}
    header = field_lines({**first, **fields, "WARC-Block-Digest": digest_of(block), "Content-Length": len(block)})
    return isal_zlib.compress(b"WARC/1.1\r\n%b\r\n%b\r\n\r\n" % (header, block), 2, 31)


class WarcFiles:
    """A series of files, whose names no other process writing to the folder will choose."""

    def __init__(self, folder: Path, name: str, size_limit: int, info: Mapping[str, object]) -> None:
        self._folder, self._size_limit, self._info = folder, size_limit, info
        label = re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII).strip(".-")[:100] or "crawl"
        self._prefix = f"{label}-{datetime.now(UTC):%Y%m%d%H%M%S}-{uuid.uuid4().hex[:8]}"
        self._descriptor: int | None = None
        self._name = ""
        self._files = self._size = 0
        self._switching = threading.Lock()  # `sync` is called from another thread
        with self._writing():
            folder.mkdir(parents=True, exist_ok=True)
            if not os.access(folder, os.W_OK | os.X_OK):
                raise PermissionError("Permission denied")

    def write(self, records: bytes) -> str:
        """Add records, all to one file, and return its name. A file is larger than the limit only if they alone are."""
        with self._writing():
            if self._size_limit and self._size + len(records) > self._size_limit:
                self.close()
            if self._descriptor is None:
                self._begin()
            self._append(records)
        return self._name

    def sync(self) -> None:
        with self._writing(), self._switching:
            if self._descriptor is not None:
                os.fsync(self._descriptor)

    def close(self) -> None:
        self.sync()
        with self._switching:
            if self._descriptor is not None:
                os.close(self._descriptor)
            self._descriptor = None

    def _begin(self) -> None:
        name = self._name = f"{self._prefix}-{self._files:05}.warc.gz"
        self._descriptor = os.open(self._folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o666)
        self._files, self._size = self._files + 1, 0
        info = field_lines({"format": "WARC File Format 1.1", **self._info})
        fields = {"WARC-Filename": name, "Content-Type": FIELDS_TYPE}
        self._append(packed_record("warcinfo", datetime.now(UTC), fields, info))

    def _append(self, data: bytes) -> None:
        assert self._descriptor is not None
        try:
            written = 0
            while written < len(data):
                written += os.write(self._descriptor, data[written:])
        except OSError:
            with suppress(OSError):
                os.ftruncate(self._descriptor, self._size)  # a full disk leaves no half record
            raise
        self._size += len(data)

    def _writing(self) -> AbstractContextManager[None]:
        return writing_to(self._folder, "WARC files")
