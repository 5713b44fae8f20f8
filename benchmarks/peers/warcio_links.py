"""List the links in a WARC file as a researcher would, with warcio and lxml.

python warcio_links.py FILE OUTPUT iterlinks | anchors
"""

import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin

import lxml.html
from lxml.etree import ParserError
from warcio.archiveiterator import ArchiveIterator


def iterlinks(url, document):
    """The way of lxml's manual."""
    document.make_links_absolute(url, handle_failures="discard")
    return [link for _, _, link, _ in document.iterlinks()]


def anchors(url, document):
    """The least work: A elements alone, and no regard for a BASE."""
    return [urljoin(url, href) for anchor in document.iter("a") if (href := anchor.get("href"))]


links = {"iterlinks": iterlinks, "anchors": anchors}[sys.argv[3]]
with Path(sys.argv[1]).open("rb") as archive, Path(sys.argv[2]).open("w", encoding="utf-8") as output:
    for record in ArchiveIterator(archive):
        if record.rec_type == "response" and "html" in record.http_headers.get_header("Content-Type", ""):
            url = record.rec_headers.get_header("WARC-Target-URI")
            with suppress(ParserError, ValueError):
                document = lxml.html.fromstring(record.content_stream().read())
                output.writelines(f"{url}\t{link}\n" for link in links(url, document))
