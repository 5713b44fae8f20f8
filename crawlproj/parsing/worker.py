"""A process that parses pages for another: it takes the work off the event loop's core, and a page built to exhaust
the parser costs only that page.

Each message, either way, is a pickle behind its length.
"""

import gc
import pickle
import resource
import signal
import sys
from contextlib import suppress

from crawlproj.errors import one_line
from crawlproj.items import Link, Page
from crawlproj.parsing.pages import PageReader

READY = b"!"
SECONDS_LIMIT = 10  # of CPU, for one page
MEMORY_LIMIT = 3 * 2**29


def framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(8) + data


def packed(page: Page) -> tuple[Page, str, str, dict[int, Link]]:
    """Most links are plain anchors, which cross many times faster as two strings than as objects."""
    links, page.links = page.links, []
    others = {place: link for place, link in enumerate(links) if link.tag != "a" or link.nofollow}
    return page, "\n".join([link.target for link in links]), "\n".join([link.anchor for link in links]), others


def unpacked(page: Page, targets: str, anchors: str, others: dict[int, Link]) -> Page:
    page.links = list(map(Link, targets.split("\n"), anchors.split("\n"))) if targets else []
    for place, link in others.items():
        page.links[place] = link
    return page


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the crawl, which still needs its last pages
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    gc.set_threshold(50_000)
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    sink.write(READY)
    sink.flush()
    while len(data := source.read(length := int.from_bytes(source.read(8)))) == length > 0:
        reader: PageReader
        reader, url, status, headers, body = pickle.loads(data)
        signal.setitimer(signal.ITIMER_PROF, SECONDS_LIMIT)  # its signal ends the process
        try:
            page = reader.read(url, status, headers, body)[0]
        except Exception as error:
            page = Page(url, status, size=len(body), error=f"it could not be parsed ({one_line(error)})")
        sink.write(framed(packed(page)))
        sink.flush()


if __name__ == "__main__":
    serve()
