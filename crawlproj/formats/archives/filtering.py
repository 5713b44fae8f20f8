"""The `tofrom` filter: each archive becomes a file of links and a file of contents, with no database."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple

from isal import isal_zlib

from crawlproj.errors import UserError, one_line
from crawlproj.formats.archives.files import archives_in, is_tofrom
from crawlproj.formats.archives.loading import Stage, damage_of, read_archive, size_of
from crawlproj.formats.archives.records import Record
from crawlproj.formats.archives.responses import Response, date_of, read_response, target_of
from crawlproj.formats.archives.stream import Damage
from crawlproj.formats.archives.tofrom import joined
from crawlproj.formats.archives.wat import is_wat, read_wat
from crawlproj.formats.exports import replacing
from crawlproj.parsing.html import Document, refresh_href
from crawlproj.parsing.mime import HTML_TYPES
from crawlproj.parsing.pages import PageReader
from crawlproj.parsing.parallel import in_parallel
from crawlproj.parsing.urls import Base, extension_of, from_header


class Kept(NamedTuple):
    date: datetime
    lines: list[str]  # each lacks only its offset
    size: int
    packed: bytes  # the contents, as a gzip member


class Skipped(NamedTuple):
    url: str
    reason: str


@dataclass(frozen=True)
class Filter:
    """Runs in the parser processes."""

    reader: PageReader
    size_limit: int
    only_html: bool

    def __call__(self, record: object) -> Kept | Skipped | None:
        if not isinstance(record, Record):
            return None
        if is_wat(record) and (summary := read_wat(record)):
            return Skipped(summary.url or "", "a WAT record has no contents")
        written = record.fields.get("warc-target-uri", "")
        if record.type not in ("response", "resource", "revisit") or written.startswith("filedesc:"):
            return None
        if not (url := target_of(written)):
            return Skipped(written.strip("<>"), "not an http or https URL")
        if record.type == "revisit":
            return Skipped(url, "a revisit record, whose contents are in an earlier one")
        if not record.length or "warc-segment-number" in record.fields:
            return Skipped(url, "split into segments" if record.length else "empty")
        return self._page(url, record, read_response(record, self.size_limit, self.only_html))

    def _page(self, url: str, record: Record, response: Response) -> Kept | Skipped:
        page, document = response.read(self.reader, url)
        if not (page.redirect or 200 <= response.status < 300):
            return Skipped(url, f"status {response.status}")
        if self.only_html and not (page.redirect or page.mime in HTML_TYPES):
            return Skipped(url, f"not HTML but {page.mime or 'of no type'}")
        if not (page.redirect or response.body) and (page.error or not response.whole):
            return Skipped(url, page.error or "the archive does not hold its contents")
        hrefs, digest = dict(reversed(list(_hrefs(url, response, document)))), hashlib.sha1(response.body).hexdigest()
        lines = [joined([url, link.target, link.anchor, hrefs[link.target], digest]) for link in page.links]
        return Kept(date_of(record.fields.get("warc-date")), lines, len(response.body), _packed(response.body))


@dataclass
class Totals:
    files: int = 0
    parsed: int = 0  # bytes
    pages: int = 0
    links: int = 0
    damaged: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by extension

    def __str__(self) -> str:
        lines = [f"Archive files: {self.files}", f"Bytes parsed: {self.parsed}", f"Pages: {self.pages}"]
        lines += [f"Links: {self.links}", f"Damaged records: {self.damaged}", f"Skipped files: {self.skipped.total()}"]
        lines += [f"  {name}: {number}" for name, number in self.skipped.most_common()]
        return "\n".join(lines) + "\n"


def choose_archives(source: Path, most: int) -> list[Path]:
    if not source.exists():
        raise UserError(f"There is no folder {source}: check its name.")
    paths = [path for path in (archives_in(source) if source.is_dir() else [source]) if not is_tofrom(path)]
    if not paths:
        raise UserError(f"The folder {source} holds no ARC or WARC file: name one that does.")
    paths = paths[: most or None]
    name, times = Counter(path.name for path in paths).most_common(1)[0]
    if times > 1:
        raise UserError(f"{source} holds {times} archives named {name}, whose results would be one file: rename them.")
    return paths


class Conversion:
    def __init__(self, folder: Path, chosen: Filter, report: Callable[[Path, Damage], None]) -> None:
        self._folder, self._filter, self._report = folder, chosen, report
        self.totals = Totals()

    def run(self, paths: list[Path], stage: Stage) -> None:
        def items() -> Iterator[object]:
            for path in paths:
                yield from read_archive(path, self._filter.size_limit, stage(f"Reading {path}"))
                yield None

        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"The folder {self._folder} cannot be made ({one_line(error)}): choose another.") from error
        with (
            replacing(self._folder / "SkippedURLs.log") as log,
            closing(in_parallel(self._filter, items(), size_of)) as results,
        ):
            for path in paths:
                listing = self._folder / f"{path.name}.tofrom"
                with replacing(listing) as links, replacing(self._folder / f"{path.name}.dat") as contents:
                    latest = self._convert(path, results, links, contents, log)
                if latest:  # the format has no dates, so `ingest` goes by this one
                    os.utime(listing, (latest.timestamp(), latest.timestamp()))
                self.totals.files += 1
        with replacing(self._folder / "FinalStats.log") as file:
            file.write(str(self.totals).encode())

    def _convert(
        self,
        path: Path,
        results: Iterator[tuple[object, object]],
        links: IO[bytes],
        contents: IO[bytes],
        log: IO[bytes],
    ) -> datetime | None:
        """Write the results up to the end of one archive, and return the date of its last capture."""
        totals, offset, latest = self.totals, 0, None
        for item, result in results:
            if item is None:
                break
            if damage := damage_of(item, result):
                self._report(path, damage)
                totals.damaged += 1
                url = item.fields.get("warc-target-uri", "").strip("<>") if isinstance(item, Record) else ""
                log.write(_line(url, f"damaged, at {damage.where}: {damage.problem}", path.name))
            elif isinstance(result, Skipped):
                extension = extension_of(result.url) if result.url.startswith("http") else ""
                plain = extension.isalnum() and len(extension) <= 10
                totals.skipped[f".{extension}" if plain else "no extension"] += 1
                log.write(_line(*result, path.name))
            elif isinstance(result, Kept):
                links.write("".join(f"{line}{offset}|\n" for line in result.lines).encode(errors="replace"))
                contents.write(result.packed)
                offset, latest = offset + result.size, max(result.date, latest or result.date)
                totals.pages, totals.links = totals.pages + 1, totals.links + len(result.lines)
        if latest is None:
            contents.write(_packed(b""))
        totals.parsed += offset
        return latest


def _hrefs(url: str, response: Response, document: Document | None) -> Iterator[tuple[str | None, str]]:
    """Yield the target of each address on a page or in its headers, with that address as it was written."""
    if document:
        nodes = [node for tag in ("a", "area", "frame", "iframe", "link") for node in document.tree.tags(tag)]
        hrefs = [node.attrs.sget(name) for node in nodes for name in ("href", "src") if name in node.attrs]
        hrefs += filter(None, map(refresh_href, document.meta("http-equiv", "refresh")))
        yield from ((document.base.resolve(href), href) for href in hrefs)
    refreshes = (refresh_href(from_header(value)) or "" for value in response.headers.get(b"refresh", ()))
    for href in (*map(from_header, response.headers.get(b"location", ())), *refreshes):
        yield Base(url).resolve(href), href


def _packed(body: bytes) -> bytes:
    return isal_zlib.compress(body, wbits=31)


def _line(*fields: str) -> bytes:
    return f"{joined(fields)}\n".encode(errors="replace")
