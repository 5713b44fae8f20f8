"""A process that parses and studies pages for another, which takes that work off the event loop's core.

Each message, either way, is a pickle behind its length. The first to arrive is the reader and the studies.
"""

import pickle
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields
from operator import attrgetter
from typing import Any

from crawlproj.items import Link, Page
from crawlproj.parsing.html import Document, Study
from crawlproj.parsing.limits import become_parser, restart_clock, unparsable
from crawlproj.parsing.pages import PageReader

READY = b"!"
REHEARSAL = b"<p>" + b"Each study loads what it needs now, while the first page is on its way. " * 2
_ALL_BUT_LINKS = attrgetter(*(field.name for field in fields(Page)[:-1]))

Packed = tuple[tuple[Any, ...], str, str, dict[int, Link]]


def framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(8) + data


def packed(page: Page) -> Packed:
    """Most links are plain anchors, which cross many times faster as two strings than as objects."""
    others = {place: link for place, link in enumerate(page.links) if link.tag != "a" or link.nofollow}
    targets, anchors = [link.target for link in page.links], [link.anchor for link in page.links]
    return _ALL_BUT_LINKS(page), "\n".join(targets), "\n".join(anchors), others


def unpacked(values: tuple[Any, ...], targets: str, anchors: str, others: dict[int, Link]) -> Page:
    page = Page(*values)
    page.links = list(map(Link, targets.split("\n"), anchors.split("\n"), strict=False)) if targets else []
    for place, link in others.items():
        page.links[place] = link
    return page


def _findings(document: Document, studies: Sequence[Study[Any]]) -> dict[int, Any]:
    """Return the studies' results by their places. One that fails is left to fail in the crawl, which says why."""
    findings = {}
    for place, study in enumerate(studies):
        restart_clock()
        with suppress(Exception):
            findings[place] = document.study(study)
    return findings


def _messages() -> Iterator[Any]:
    source = sys.stdin.buffer
    while len(data := source.read(length := int.from_bytes(source.read(8)))) == length > 0:
        yield pickle.loads(data)


def _send(message: bytes) -> None:
    sys.stdout.buffer.write(message)
    sys.stdout.buffer.flush()


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the crawl, which still needs its last pages
    become_parser()
    messages = _messages()
    reader, studies = next(messages, (PageReader(), ()))
    _findings(Document("http://localhost/", REHEARSAL), studies)
    _send(READY)
    for url, status, headers, body in messages:
        restart_clock()
        try:
            page, document = reader.read(url, status, headers, body)
        except Exception as error:
            page, document = Page(url, status, size=len(body), error=unparsable(error)), None
        _send(framed((packed(page), _findings(document, studies) if document else {})))


if __name__ == "__main__":
    serve()
