import mimetypes
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from crawlproj.download.files import Draft, FileStore
from crawlproj.engine.user_agent import robot_name_from
from crawlproj.errors import UserError
from crawlproj.items import Kind, StoredPage, Target
from crawlproj.parsing.directives import read_directives
from crawlproj.parsing.extensions import MEDIA
from crawlproj.parsing.mime import MEDIA_TYPES, VAGUE_TYPES
from crawlproj.parsing.urls import path_of
from crawlproj.services.home import default_home, make_home
from crawlproj.spiders.domain import DomainSpider


class MediaSpider(DomainSpider):
    """Crawl as `domain` does, and collect images, audio and video into FILES_STORE."""

    name = "media"
    embedded = True
    wanted_extensions = MEDIA

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        settings.set("DOWNLOAD_TIMEOUT", settings["MEDIA_TIMEOUT"], "spider")

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        folder = str(crawler.settings["FILES_STORE"] or "").removeprefix("file://")
        if "://" in folder:
            raise UserError("The media spider writes to a folder: set FILES_STORE to a local path.")
        path = Path(folder).expanduser().absolute() if folder else make_home(default_home()) / "files"
        crawler.settings.set("FILES_STORE", str(path), crawler.settings.getpriority("FILES_STORE") or "spider")
        FileStore(path, 0)  # refuses a folder that cannot be written
        return spider

    @cached_property
    def _store(self) -> FileStore:
        """Made late, since the settings that the crawl keeps are restored after the spider is made."""
        return FileStore(Path(self.settings["FILES_STORE"]), self.settings.getint("MEDIA_MAXSIZE"))

    def collector(self, target: Target) -> partial[Draft | None]:
        return partial(self._draft, target)

    def lacks_copy(self, target: Target, stored: StoredPage) -> bool:
        has_file = stored.file and Path(self.settings["FILES_STORE"], stored.file).exists()
        lacks_file = not has_file and _collected_as(target, stored.mime, stored.robots) is not None
        return lacks_file or super().lacks_copy(target, stored)

    def _draft(self, target: Target, mime: str | None, headers: Sequence[tuple[bytes, bytes]]) -> Draft | None:
        tags = [value.decode("latin-1") for name, value in headers if name.lower() == b"x-robots-tag"]
        mime = _collected_as(target, mime, read_directives(tags, robot_name_from(self.settings)) if tags else [])
        return Draft(self._store, mime) if mime else None


def _collected_as(target: Target, mime: str | None, directives: list[str]) -> str | None:
    """Return the type under which a body is kept as a file, or None if it is not."""
    if mime in VAGUE_TYPES:
        mime = mimetypes.guess_type(path_of(target.url), strict=False)[0]
    if mime is None or not mime.startswith(MEDIA_TYPES) or "noindex" in directives or "noarchive" in directives:
        return None
    no_images = target.kind <= Kind.NOT_AN_IMAGE or "noimageindex" in directives
    return None if no_images and mime.startswith("image/") else mime
