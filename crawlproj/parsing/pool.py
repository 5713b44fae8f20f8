"""Parse a crawl's responses in the process pool, which takes that work off the event loop's core."""

from collections.abc import Sequence
from typing import Any

from crawlproj.items import Page
from crawlproj.parsing.html import Document, Extractor
from crawlproj.parsing.limits import ParseError
from crawlproj.parsing.page_job import PageJob, unpack
from crawlproj.parsing.pages import UTF8_HTML, Headers, PageReader, content_type_of
from crawlproj.parsing.processes import ProcessPool
from crawlproj.runtime.processes import CORES

BACKLOG = 8  # pages waiting for each process, at which another is started
MOST_PROCESSES = 4  # the event loop cannot keep more busy


class ParserPool:
    def __init__(self, reader: PageReader, studies: Sequence[Extractor[Any]] = ()) -> None:
        """The processes also run the studies on each document, so these must come from importable modules."""
        self._job = PageJob(reader, studies)
        most = min(CORES if studies else max(CORES - 1, 1), MOST_PROCESSES)  # studies outweigh the loop's work
        self._pool = ProcessPool(self._job, most, BACKLOG, self._job.warm_up)

    def start(self) -> None:
        self._pool.start()

    async def read(
        self, url: str, status: int, headers: Headers, body: bytes, further: Sequence[Extractor[Any]] = ()
    ) -> tuple[Page, Document | None]:
        """As `PageReader.read`, with `further` studies for this page alone.

        The document holds the findings, and is parsed again only if more is asked of it.
        """
        [result] = await self._pool.apply([(url, status, headers, body, further)])
        if isinstance(result, ParseError):
            return Page(url, status, size=len(body), error=str(result)), None
        packed, findings, converted = result
        if (page := unpack(*packed)).digest is None:
            return page, None
        content_type = UTF8_HTML if converted else content_type_of(headers).decode("latin-1")
        document = Document(url, converted or body, content_type)
        studies = [*self._job.studies, *further]
        document.findings = {studies[index]: finding for index, finding in findings.items()}
        return page, document

    async def close(self) -> None:
        await self._pool.close()
