"""Try input just within and past each stated limit, under a cap on memory and time.

    python -m benchmarks.limits [WORD]

With a word, only the cases whose names hold it. The exit status is 1 if any ends otherwise than it should.
"""

import gzip
import sys

from benchmarks.bench import BIN, NO_DELAY, bench, seal
from benchmarks.webs import PORT, address, served

MEMORY, SECONDS = 3 * 2**30, 120  # of each process; the seconds are of CPU
MIB, ORIGIN = 2**20, f"http://{address(0)}:{PORT}"
SENTENCE = b"The grey heron stood in the pond, and looked for a fish to eat. "


def filled(piece, size=16 * MIB - 100):
    return piece * (size // len(piece))


def numbered(pattern, count):
    return b"".join(pattern % number for number in range(count))


def away(count):
    return numbered(b"<p><a href=ftp:x>x</a><a rel=nofollow href=/%d>a link</a>", count)


def sitemap(count):
    return b"<urlset>%b</urlset>" % numbered(b"<url><loc>" + ORIGIN.encode() + b"/%d.zip</loc></url>", count)


# Each page, and words of its error.
PAGES = {
    "16 MiB of prose": (lambda: filled(b"<p>" + SENTENCE * 5), None),
    "16 MiB in one paragraph": (lambda: filled(SENTENCE), None),
    "16 MiB in one word": (lambda: filled(b"a"), None),
    "a million different words": (lambda: numbered(b"heron%x ", 10**6), None),
    "16 MiB of Chinese": (lambda: b"<meta charset=utf-8>" + filled("许多鸟类在森林里筑巢".encode()), None),
    "16 MiB of tags": (lambda: filled(b"<p><b>a</b>"), None),
    "16 MiB in a title": (lambda: b"<title>" + filled(SENTENCE), None),
    "16 MiB in an anchor": (lambda: b"<a rel=nofollow href=/a>" + filled(SENTENCE), None),
    "16 MiB in a URL": (lambda: b"<a href=/" + filled(b"a/") + b">a</a>", None),
    "17 MiB": (lambda: filled(SENTENCE, 17 * MIB), "larger than"),
    "50,000 links": (lambda: away(50_000), None),
    "250,000 links": (lambda: away(250_000), "LINK_LIMIT"),
    "50,000 links to follow": (lambda: numbered(b"<a href=/%d>a heron</a> ", 50_000), None),
    "7,000 URLs of 2,000 characters": (lambda: numbered(b"<a href=/%d" + b"a" * 2000 + b">a</a>", 7_000), None),
    "nesting of 4,900": (lambda: b"<div>" * 4_900 + filled(b"<p>a", MIB // 8), None),
    "nested headings and links": (
        lambda: numbered(b"<h1><a href=/%d><table><td>a heron ", 900) + SENTENCE * 9999,
        None,
    ),
    "nesting of a million": (lambda: b"<div>" * 10**6, "nested"),
}
SPIDERS = {"domain": {"KEEP_TEXT": True, "WARC_STORE": "warcs"}, "best_first": {"topic": "herons"}, "kids": {}}

# Each site's robots.txt and sitemap, and how many URLs the crawl then knows.
LISTED = f"Sitemap: {ORIGIN}/map\n".encode()
SITES = {
    "robots.txt of 512 KiB": (lambda: b"User-agent: *\n" + numbered(b"Disallow: /*a*%d*b$\n", 22_000), bytes, 1),
    "robots.txt of 100 MiB": (lambda: filled(b"# a comment\n", 100 * MIB), bytes, 1),
    "sitemap of 200,000": (lambda: LISTED, lambda: sitemap(200_000), 200_002),
    "sitemap of 600,000": (lambda: LISTED, lambda: gzip.compress(sitemap(600_000), 1), 200_002),
    "sitemap of 2 GiB, packed": (lambda: LISTED, lambda: gzip.compress(b" " * 64 * MIB) * 32, 2),
    "sitemap nested a million deep": (lambda: LISTED, lambda: b"<urlset>" + b"<a>" * 10**6, 2),
}

# Each file, the command that is given it, and its exit status.
SEEDS = ["crawl", "domain", "-a", "crawl={name}", "-a", "seeds={file}", "-s", "CLOSESPIDER_PAGECOUNT=1"]
EXAMPLE = ["crawl", "best_first", "-a", f"seeds={ORIGIN}/", "-a", "crawl={name}", "-a", "examples={file}"]
INGEST = ["ingest", "{name}", "{file}"]
RECORD = b"WARC/1.1\r\nWARC-Type: resource\r\nWARC-Target-URI: http://a.test/\r\nWARC-Date: 2020\r\n"
HUGE = RECORD + b"Content-Type: text/html\r\nContent-Length: %d\r\n\r\n" % 2**31
BLANKS = gzip.compress(b" " * 64 * MIB) * 32
FILES = {
    "seeds of 63 MiB.txt": (lambda: numbered(ORIGIN.encode() + b"/%040d\n", 10**6), SEEDS, 0),
    "seeds of 65 MiB.txt": (lambda: filled(ORIGIN.encode() + b"/\n", 65 * MIB), SEEDS, 1),
    "seeds in one line of 60 MiB.txt": (lambda: filled(b"a", 60 * MIB), SEEDS, 1),
    "example of 100 MiB.html": (lambda: filled(b"<p>" + SENTENCE, 100 * MIB), EXAMPLE, 1),
    "edges in one line of 2 GiB.tsv.gz": (lambda: gzip.compress(b"a" * 64 * MIB) * 32, INGEST, 1),
    "record of 2 GiB.warc.gz": (lambda: gzip.compress(HUGE) + BLANKS + gzip.compress(b"\r\n\r\n"), INGEST, 0),
    "header of 2 GiB.warc.gz": (lambda: gzip.compress(RECORD + b"A:") + BLANKS, INGEST, 1),
    "line of 2 GiB.tofrom.gz": (lambda: BLANKS, INGEST, 1),
}


class Files:
    hosts, start = 1, "/"

    def __init__(self, bodies):
        self._bodies = {"/": b"<p>A heron."} | bodies

    def answer(self, host, path):
        mime = {"/": "text/html", "/map": "application/xml"}.get(path, "text/plain")
        return (mime, self._bodies[path], 0) if path in self._bodies else None


def attempt(place, name, process, wanted, question=None):
    """Print the cost, and say whether the exit status, or else the answer to the SQL question, was as wanted."""
    timed = place.finish(process, codes=range(-64, 256))
    got = place.value(question) if question and not process.returncode else process.returncode
    right = (got == wanted or (isinstance(wanted, str) and wanted in str(got))) and "Traceback" not in timed.out
    trouble = "" if right else f"  WRONG: {got!r}; {timed.out.strip()[-300:]}"
    print(f"{name:48} {timed.seconds:5.1f} s {timed.megabytes:5.0f} MB{trouble}", flush=True)
    return right


def attempts(place, word):
    for page, (make, error) in PAGES.items():
        with served(Files({"/": make()} if word in page or word in SPIDERS else {})) as web:
            for spider, options in SPIDERS.items():
                if word in (name := f"{page}, {spider}"):
                    process = place.start_crawl(name, web.seeds, spider, CLOSESPIDER_PAGECOUNT=1, **NO_DELAY, **options)
                    yield attempt(place, name, process, error, f"select error from pages where crawl = '{name}'")
    for name, (robots, listing, urls) in SITES.items():
        if word in name:
            with served(Files({"/robots.txt": robots(), "/map": listing()})) as web:
                process = place.start_crawl(name, web.seeds, **NO_DELAY)
                yield attempt(place, name, process, urls, f"select count(*) from urls where crawl = '{name}'")
    with served(Files({})):
        for name, (make, command, status) in FILES.items():
            if word in name:
                (file := place.folder / name).write_bytes(make())
                words = [word.format(name=name, file=file) for word in command]
                yield attempt(place, name, place.start(BIN / "crawlproj", *words), status)


if __name__ == "__main__":
    seal()
    with bench() as place:
        place.prefix = ["prlimit", f"--data={MEMORY}", f"--cpu={SECONDS}"]
        sys.exit(not all(list(attempts(place, "".join(sys.argv[1:2])))))
