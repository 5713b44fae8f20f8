"""Fuzz our own parsers under caps on time and memory. Anything but a plain refusal is a fault.

pip install atheris; python -m benchmarks.fuzz [SECONDS]
"""

import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["crawlproj"]):
    from crawlproj.errors import UserError
    from crawlproj.formats.archives.records import DamagedError, Record, read_records
    from crawlproj.formats.archives.responses import read_response
    from crawlproj.formats.archives.stream import Stream
    from crawlproj.formats.edge_lists import EdgeList
    from crawlproj.formats.labels import read_labels
    from crawlproj.formats.seeds import read_domains, read_urls
    from crawlproj.parsing.fingerprints import fingerprint_across_hosts
    from crawlproj.parsing.maintext import main_text
    from crawlproj.parsing.pages import PageReader
    from crawlproj.parsing.robots import Robots
    from crawlproj.parsing.sessions import SessionIds
    from crawlproj.parsing.sitemaps import read_sitemap
    from crawlproj.parsing.traps import TrapDetector
    from crawlproj.parsing.url_shapes import repetition
    from crawlproj.store.crawling.changes import as_json
    from crawlproj.store.crawling.pages import page_row

FOLDER = Path(tempfile.mkdtemp(prefix="crawlproj-fuzz-"))
DETECTOR = TrapDetector(1)
URL = "http://a.test/2020/01/x?y=1"


def saved(data):
    (FOLDER / "input.csv").write_bytes(data)
    return FOLDER / "input.csv"


def page(data):
    head, _, body = data.partition(b"\n")
    headers = dict.fromkeys([b"content-type", b"location", b"refresh", b"x-robots-tag", b"etag"], (head,))
    for status in (200, 302):
        read, document = PageReader(embedded=True).read(URL, status, headers, body)
        as_json(page_row(1, read, []))
        if document:
            found = fingerprint_across_hosts(document)
            SessionIds(print).review(read, found.digest)
            DETECTOR.review(read, found, suspect=True)
            main_text(document)
        for link in read.links:
            repetition(link.target)


def archive(data):
    with closing(Stream(saved(data))) as stream:
        for record in read_records(stream, 10_000):
            if isinstance(record, Record):
                with suppress(DamagedError):
                    read_response(record, 10_000, only_html=True).read(PageReader(), URL)


HTTP = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n<a>\r\n0\r\n\r\n"
PARSERS = [  # each with a sample to start from
    (
        page,
        b"text/html;charset=sjis\n<base href=/><meta name=robots content=none><a href='?a=\x83A'>x</a><img srcset=a>",
    ),
    (lambda data: Robots(data, "crawlproj").forbidding_line(URL), b"User-agent: *\nDisallow: /*x$\nRequest-rate: 1/5s"),
    (lambda data: read_sitemap(URL, data), b"<urlset><url><loc>http://a.test/?a&b</loc></url></urlset>"),
    (lambda data: read_urls(str(saved(data))), b'Title\nname;url\n"A";http://a.test/\nB;b.test # c\n'),
    (lambda data: read_urls(data.decode("latin-1").replace("\0", "")), b"http://a.test/x,y, b.test"),
    (lambda data: read_domains(data.decode("latin-1")), b"*.a.test,http://b.test/"),
    (lambda data: read_labels(saved(data)), b"url,label\nhttp://a.test/,1\nhttp://b.test/,no\n"),
    (lambda data: EdgeList().read(saved(data), None, None), b'# c\nsource,target\n"a",b\nb,c\n'),
    (archive, b"WARC/1.1\r\nWARC-Type: response\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n" % (len(HTTP), HTTP)),
    (archive, b"filedesc://a 0 20200101000000 text/plain 2\n1 \nhttp://a/ 0 20200101000000 text/html 3\n<a>\n"),
]


def try_one(data):
    with suppress(UserError):
        PARSERS[data[0] % len(PARSERS) if data else 0][0](data[1:])


if __name__ == "__main__":
    (corpus := FOLDER / "corpus").mkdir()
    for number, (_, sample) in enumerate(PARSERS):
        (corpus / str(number)).write_bytes(bytes([number]) + sample)
    limits = [f"-max_total_time={sys.argv[1] if sys.argv[1:] else 60}", "-timeout=5", "-rss_limit_mb=1500"]
    atheris.Setup([sys.argv[0], str(corpus), f"-artifact_prefix={FOLDER}/", "-verbosity=0", *limits], try_one)
    atheris.Fuzz()
