"""What a parser process does with a crawl's response, and the compact form in which the page comes back."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import repeat
from operator import attrgetter
from typing import Any

from crawlproj.items import Kind, Link, Page
from crawlproj.parsing.html import Document, Extractor
from crawlproj.parsing.limits import restart_clock
from crawlproj.parsing.pages import Headers, PageReader

SAMPLE_PAGE = b"<p>" + b"Each study loads what it needs now, while the first page is on its way. " * 2
_ALL_BUT_LINKS = attrgetter(*(field.name for field in fields(Page)[:-1]))
_PLACE_COLUMNS = [attrgetter(name) for name in ("rel", "region", "unmarked")]

type PackedPage = tuple[tuple[Any, ...], str, str, list[list[Any]], dict[int, Link]]


@dataclass(frozen=True)
class PageJob:
    reader: PageReader
    studies: Sequence[Extractor[Any]]

    def __call__(
        self, job: tuple[str, int, Headers, bytes, Sequence[Extractor[Any]]]
    ) -> tuple[PackedPage, dict[int, Any], bytes | None]:
        """Return the page, the result of each study by its index, and the HTML that a PDF was made into."""
        url, status, headers, body, further = job
        page, document = self.reader.read(url, status, headers, body)
        if document is None:
            return pack(page), {}, None
        return pack(page), self._findings(document, further), None if document.body is body else document.body

    def warm_up(self) -> None:
        self._findings(Document("http://localhost/", SAMPLE_PAGE))

    def _findings(self, document: Document, further: Sequence[Extractor[Any]] = ()) -> dict[int, Any]:
        findings = {}
        for index, study in enumerate([*self.studies, *further]):
            restart_clock()
            with suppress(Exception):  # it will fail again in the crawl's own process, which says why
                findings[index] = document.study(study)
        return findings


def pack(page: Page) -> PackedPage:
    """Most links are plain anchors, which are pickled many times faster as columns than as objects."""
    others = {place: link for place, link in enumerate(page.links) if link.tag != "a" or link.nofollow or link.caption}
    targets, anchors = [link.target for link in page.links], [link.anchor for link in page.links]
    places = [list(map(column, page.links)) for column in _PLACE_COLUMNS]
    return _ALL_BUT_LINKS(page), "\n".join(targets), "\n".join(anchors), places, others


def unpack(
    values: tuple[Any, ...], targets: str, anchors: str, places: list[list[Any]], others: dict[int, Link]
) -> Page:
    page = Page(*values)
    plain = map(repeat, ("a", False, False, Kind.PAGE, None))
    page.links = list(map(Link, targets.split("\n"), anchors.split("\n"), *plain, *places, strict=False))
    for place, link in others.items():
        page.links[place] = link
    return page
