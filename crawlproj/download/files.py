"""FILES_STORE: files streamed to disk, named by the hash of their content and kept once."""

import hashlib
import mimetypes
import os
import time
import uuid
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from crawlproj.errors import writing_to

ABANDONED_SECONDS = 3600  # a draft that nothing has written to for so long was left by a crash


class FileStore:
    def __init__(self, folder: Path, size_limit: int) -> None:
        self.folder, self.size_limit = folder, size_limit
        self.drafts = folder / ".drafts"
        with self.writing():
            self.drafts.mkdir(parents=True, exist_ok=True)
            for draft in self.drafts.iterdir():
                with suppress(FileNotFoundError):
                    if draft.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                        draft.unlink()

    def writing(self) -> AbstractContextManager[None]:
        return writing_to(self.folder, "Files")


class Draft:
    """A file on its way into the store."""

    def __init__(self, store: FileStore, mime: str) -> None:
        self.mime, self.size_limit = mime, store.size_limit
        self._store, self._hash = store, hashlib.sha256()
        self._path = store.drafts / uuid.uuid4().hex
        with store.writing():
            self._file = self._path.open("wb")

    def write(self, chunk: bytes) -> None:
        self._hash.update(chunk)
        with self._store.writing():
            self._file.write(chunk)

    def finish(self) -> str:
        """Put the file in its place, safe from a crash, and return its path within the store."""
        digest = self._hash.hexdigest()
        folder = self._store.folder / digest[:2] / digest[2:4]
        with self._store.writing():
            folder.mkdir(parents=True, exist_ok=True)
            path = next(folder.glob(f"{digest}*"), None)
            if path is None:
                self._file.flush()
                os.fsync(self._file.fileno())
                path = self._path.rename(folder / (digest + (mimetypes.guess_extension(self.mime, False) or "")))
        return path.relative_to(self._store.folder).as_posix()

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()
        self._path.unlink(missing_ok=True)
