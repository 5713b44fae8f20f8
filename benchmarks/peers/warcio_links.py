"""List the links in a WARC file as a researcher would, with warcio and lxml: python warcio_links.py FILE OUTPUT."""

import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin

import lxml.html
from lxml.etree import ParserError
from warcio.archiveiterator import ArchiveIterator

with Path(sys.argv[1]).open("rb") as archive, Path(sys.argv[2]).open("w", encoding="utf-8") as output:
    for record in ArchiveIterator(archive):
        if record.rec_type == "response" and "html" in record.http_headers.get_header("Content-Type", ""):
            url = record.rec_headers.get_header("WARC-Target-URI")
            with suppress(ParserError):
                for anchor in lxml.html.fromstring(record.content_stream().read()).iter("a"):
                    with suppress(ValueError):
                        if href := anchor.get("href"):
                            output.write(f"{url}\t{urljoin(url, href)}\n")
