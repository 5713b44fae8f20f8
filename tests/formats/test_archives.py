"""`ingest`, `tofrom` and WARC_STORE, as a user runs them."""

import gzip
import hashlib
import itertools
import json
import random
import signal

import pytest
from warcio.archiveiterator import ArchiveIterator

from crawlproj.formats.archives import loading
from crawlproj.formats.archives.captures import CaptureReader
from crawlproj.formats.archives.loading import Loader
from crawlproj.formats.archives.writing import WarcFiles
from crawlproj.parsing.pages import PageReader
from crawlproj.store.importing.archives import begin_ingest, end_ingest
from tests.support.archives import (
    ARC_START,
    FEBRUARY,
    JANUARY,
    MARCH,
    arc,
    by_record,
    http,
    markup,
    page,
    revisit,
    warc,
)
from tests.support.product import wait_until
from tests.support.web import Answer, html, moved, plain

A = "http://a.test/"


def save(folder, name, *records):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(by_record(records) if name.endswith(".gz") else b"".join(records))
    return folder / name


@pytest.fixture
def load(database, monkeypatch):
    """Ingest within this process, which is quick. It returns the tally, with the damage."""
    monkeypatch.setattr(loading, "in_parallel", lambda function, items, _: ((item, function(item)) for item in items))

    def load(name, *paths, keep_text=False):
        crawl, damage = begin_ingest(database, name, {}), []
        loader = Loader(
            database, CaptureReader(crawl.id, PageReader(), 10**6, keep_text), lambda _, d: damage.append(d)
        )
        loader.load(list(paths), lambda _: lambda _: None)
        end_ingest(database, crawl.id)
        loader.tally.damage = damage
        return loader.tally

    return load


def edges(database, name, date="infinity"):
    rows = database.rows("select source, target from links_as_of(%s, %s)", [name, date])
    return {(source.removeprefix(A), target.removeprefix(A)) for source, target in rows}


def pages(database, name):
    return {row.url.removeprefix(A): row[1:] for row in database.rows("select * from pages where crawl = %s", [name])}


def test_an_ingested_crawl_serves_every_command_and_damage_is_told(product, tmp_path):
    first = [
        page(f"<{A}>", "a", "old", "http://b.test/", head="<title>Home</title>"),
        warc(f"{A}robots.txt", http(b"", Content_Type="text/plain")),
        warc(f"{A}old", http(status=301, Location="/b")),
        warc(f"{A}broken", http(markup("x")), Content_Length=50),
        page(f"{A}b", "/", "lost"),
    ]
    save(tmp_path / "in", "one.warc.gz", *first)
    save(tmp_path / "in" / "deeper", "unnamed", ARC_START, arc(f"{A}b", http(markup("/", "new")), "20200301000000"))
    (tmp_path / "in" / "notes.txt").write_text("no archive")
    for news in ("Loaded 4 new captures", "Nothing was new"):
        result = product.run("ingest", "test", "in", "-s", "KEEP_TEXT=True", code=1)
        assert f"in/one.warc.gz, at offset {len(by_record(first[:3]))}: it does not end" in result.err
        assert "Skipped 1 damaged record" in result.complaint
        assert result.out == f"{news}: test has 3 pages and 6 links.\n"
    assert {url: (p.status, p.depth, p.title, p.visits) for url, p in product.pages().items()} == {
        A: (200, 0, "Home", 1),
        f"{A}old": (301, 1, None, 1),
        f"{A}b": (200, 1, None, 2),
    }
    assert product.query("select text from texts where url = %s", f"{A}b")[0].text == "to / to new"
    commands = [("diff", "--since", "2020-02-01"), ("explain", f"{A}new"), ("status",)]
    diff, explain, status = [run.finish().out for run in [product.spawn(c[0], "test", *c[1:]) for c in commands]]
    assert diff.splitlines()[:2] == [f"gained link {A}b -> {A}new", f"lost   link {A}b -> {A}lost"]
    assert "no archive that was loaded holds it.\n2 clicks from a seed" in explain
    assert "Captured" in status


def test_the_history_is_that_of_the_captures_in_whatever_order_they_come(load, database, tmp_path):
    chance, dates, truth, paths = random.Random(3), [JANUARY, FEBRUARY, MARCH], {}, []
    state = {}
    for date in dates:
        records = []
        for name in chance.sample("abcdefgh", 6):
            if name in state and chance.random() < 0.25:
                records.append(warc(A + name, http(status=chance.choice([304, 503])), date))
            else:
                state[name] = chance.sample("stuvwxyz", chance.randrange(4))
                records.append(page(A + name, *state[name], date=date))
        truth[date] = {(name, target) for name, targets in state.items() for target in targets}
        paths.append(save(tmp_path, f"{date}.warc", *records))
    load("together", *reversed(paths))
    for number, order in enumerate(itertools.permutations(paths)):
        for path in order:
            load(f"order{number}", path)
        assert {date: edges(database, f"order{number}", date) for date in dates} == truth
        assert pages(database, f"order{number}") == pages(database, "together")
    assert load("together", save(tmp_path, "copy.warc.gz", paths[1].read_bytes())).new == 0


def test_of_two_captures_in_one_second_the_page_beats_the_redirect(load, database, tmp_path):
    both = [warc(f"{A}?utm_source=x", http(status=302, Location="/cookie")), page(A, "a")]
    paths = [save(tmp_path, f"{n}.warc", record) for n, record in enumerate(both)]
    for name, order in (("one", paths), ("two", paths[::-1])):
        for path in order:
            load(name, path)
        assert edges(database, name) == {("", "a")}


def test_a_revisit_record_gets_the_links_of_its_original_whenever_that_comes(load, database, tmp_path):
    early = save(tmp_path, "1.warc.gz", page(A, "x"), page(f"{A}p", "y"), page(f"{A}p", "z", date=FEBRUARY))
    again = [revisit(f"{A}p", "y", date=MARCH), revisit(f"{A}mirror/", "x", date=MARCH)]
    late = save(tmp_path, "2.warc", *again, warc(f"{A}r", http(status=301, Location="/p"), MARCH, "revisit"))
    expected = {("", "x"), ("p", "y"), ("mirror/", "mirror/x"), ("r", "p")}
    assert load("test", late).waiting == 2
    assert "has not been loaded" in pages(database, "test")["p"][6]
    assert load("test", early).waiting == 0
    assert edges(database, "test") == expected
    assert ("p", "z") in edges(database, "test", FEBRUARY)
    load("gone", early)
    early.unlink()
    assert load("gone", late).waiting == 1
    assert edges(database, "gone") == expected - {("mirror/", "mirror/x")}


def test_a_wat_file_gives_the_links_of_the_page_that_it_describes(load, database, tmp_path):
    links = [
        {"path": "A@/href", "url": "a?x=1&amp;copy=2", "text": "Fish & <chips>", "rel": "nofollow"},
        {"path": "A@/href", "url": "b?x=1&copy=2", "title": "é"},
        {"path": "FRAME@/src", "url": "frame"},
        {"path": "IMG@/src", "url": "picture.png"},
    ]
    head = {"Title": "Home", "Base": "/base/", "Link": [{"path": "LINK@/href", "url": "next", "rel": "next"}]}
    described = {"Response-Message": {"Status": "200"}, "Entity-Length": "1234"}
    described |= {"Headers": {"content-type": ["text/html; charset=latin1"]}}
    envelope = {
        "WARC-Header-Metadata": {"WARC-Type": "response", "WARC-Date": JANUARY, "WARC-Target-URI": A},
        "Payload-Metadata": {"HTTP-Response-Metadata": described | {"HTML-Metadata": {"Head": head, "Links": links}}},
    }
    load("test", save(tmp_path, "a.wat.gz", warc(A, json.dumps({"Envelope": envelope}).encode(), MARCH, "metadata")))
    assert set(database.rows("select target, anchor, tag, nofollow from links")) == {
        (f"{A}base/a?x=1&copy=2", "Fish & <chips>", "a", True),
        (f"{A}base/b?x=1&copy=2", "é", "a", False),
        (f"{A}base/frame", "", "frame", False),
        (f"{A}base/next", "", "link", False),
    }
    [row] = database.rows("select title, size, fetched_at from pages")
    assert (row.title, row.size, row.fetched_at.month) == ("Home", 1234, 1)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_ingest_carries_on(product, database, tmp_path, stop):
    save(tmp_path, "big.warc", *(page(f"{A}{n}", *range(n + 1, n + 101)) for n in range(1500)))
    running = product.spawn("ingest", "test", "big.warc")
    wait_until(lambda: database.value("select count(*) from store.pages"))
    running.process.send_signal(stop)
    assert "Traceback" not in running.finish(None).err
    left = 1500 - database.value("select count(*) from store.pages")
    assert product.run("ingest", "test", "big.warc").out.endswith("test has 1,500 pages and 150,000 links.\n")
    assert left > 0
    assert database.rows("select max(visits) as visits, max(depth) as depth from pages") == [(1, 15)]


@pytest.mark.parametrize(
    ("files", "words"),
    [(["empty"], "holds no ARC"), (["a.warc", "links.csv"], "links.csv is no archive"), (["a.warc"], "hold no page")],
)
def test_files_that_cannot_be_meant_are_refused(product, tmp_path, files, words):
    (tmp_path / "empty").mkdir()
    save(tmp_path, "a.warc", warc(A, b"text", kind="conversion"))
    save(tmp_path, "links.csv", b"a,b\n")
    assert words in product.run("ingest", "test", *files, code=1).complaint


def test_tofrom_writes_links_contents_and_logs_which_ingest_reads(product, load, database, tmp_path):
    first, second = b'<a href="x|y\n">one|two</a><area href="../z#part" alt="Z">', markup("/")
    picture = warc(f"{A}p.GIF", http(b"GIF89a", Content_Type="image/gif"))
    save(tmp_path / "in", "1.arc.gz", ARC_START, arc(f"{A}d/", http(first)), arc(f"{A}e", http(second)))
    save(tmp_path / "in", "2.warc", picture, warc(f"{A}gone", http(status=404)))
    product.environment["CRAWLPROJ_DATABASE_URL"] = "malformed, for none is needed"
    runs = [
        product.spawn("tofrom", *words) for words in (("in", "out", 0, 1), ("in", "one", 1, 0), ("in", "all", 0, 0))
    ]
    assert "HTML_ONLY" in product.run("tofrom", "-?").out
    assert runs[0].finish().out == "Wrote 3 links of 2 pages in 2 archives to out; 2 skipped.\n"
    out, hashes = tmp_path / "out", [hashlib.sha1(body).hexdigest() for body in (first, second)]
    assert (out / "1.arc.gz.tofrom").read_text().splitlines() == [
        rf"{A}d/|{A}d/x\x7cy|one\x7ctwo|x\x7cy\x0a|{hashes[0]}|0|",
        f"{A}d/|{A}z|Z|../z#part|{hashes[0]}|0|",
        f"{A}e|{A}|to /|/|{hashes[1]}|{len(first)}|",
    ]
    assert [gzip.decompress(path.read_bytes()) for path in sorted(out.glob("*.dat"))] == [first + second, b""]
    skipped = f"{A}p.GIF|not HTML but image/gif|2.warc|\n{A}gone|status 404|2.warc|\n"
    assert (out / "SkippedURLs.log").read_text() == skipped
    assert {f"Bytes parsed: {len(first + second)}", "Pages: 2", "  .gif: 1"} < {
        *(out / "FinalStats.log").read_text().split("\n")
    }
    runs[1].finish(), runs[2].finish()
    assert [path.name for path in (tmp_path / "one").glob("*.tofrom")] == ["1.arc.gz.tofrom"]
    assert gzip.decompress((tmp_path / "all" / "2.warc.dat").read_bytes()) == b"GIF89a"
    load("test", out / "1.arc.gz.tofrom")
    assert edges(database, "test", JANUARY) == {("d/", "d/x|y"), ("d/", "z"), ("e", "")}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_tofrom_file_may_be_sorted_headed_and_hold_a_bad_line(load, database, tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(loading, "COMMIT_BYTES", 300)
    links = [(source, target) for target in "wxyz" for source in "abc"]
    lines = [f"{A}{source}|{A}{target}|é|{target}|hash{source}|{ord(source)}|" for source, target in links]
    text = "\r\n".join(["Source URL|Destination URL|", "", f"{A}a|{A}q|a|bar|q|hash|0|", *lines])
    tally = load("test", save(tmp_path, "a.tofrom", text.encode(encoding)))
    assert [damage.where for damage in tally.damage] == ["line 3"]
    assert edges(database, "test") == set(links)
    assert database.rows("select distinct visits, anchor from pages, links") == [(1, "é")]


def records_in(folder):
    """Return each record's type and URL with its content, once warcio has checked its digests."""
    found = []
    for path in sorted(folder.glob("*.warc.gz")):
        with path.open("rb") as file:
            for record in ArchiveIterator(file, check_digests="raise"):
                content = record.content_stream().read()
                assert record.rec_headers.protocol == "WARC/1.1"
                assert record.digest_checker.passed or record.rec_type == "revisit"
                found.append((record.rec_type, record.rec_headers["WARC-Target-URI"], content))
    return found


def graph(product, name):
    found = {
        url: (p.status, p.mime, p.size, p.depth, p.title, p.error, p.fetched_at)
        for url, p in product.pages(name).items()
    }
    return found, {row[1:] for row in product.links(name).values()}


def test_a_crawls_warc_files_are_valid_and_give_its_own_graph(product, web, tmp_path):
    routes = {
        "/": html("packed", "old", "text", "missing", "cut", "quiet", "private", "tagged", head="<title>Home</title>"),
        "/packed": Answer(gzip.compress(markup("/", "new")), headers={"Content-Encoding": "gzip"}),
        "/old": moved("/new"),
        "/new": lambda asked: (
            Answer(status=304) if asked.headers["If-None-Match"] else html("/", headers={"ETag": "1"})
        ),
        "/text": plain("words"),
        "/cut": Answer(status=None),
        "/quiet": html("unseen", head='<meta name="robots" content="noindex, nofollow">'),
        "/private": html(text="secret", head='<meta name="robots" content="noarchive">'),
        "/tagged": html(text="secret", headers={"X-Robots-Tag": "noarchive"}),
    }
    site, store = web.site(routes=routes), tmp_path / "warcs"
    for days in (30, 0):
        product.crawl(site.url(), WARC_STORE=store, WARC_MAXSIZE=2000, RETRY_TIMES=0, REVISIT_DAYS=days)
    records = records_in(store)
    assert max(path.stat().st_size for path in store.iterdir()) <= 2000
    assert ("response", site.url("/packed"), markup("/", "new")) in records
    assert ("revisit", site.url("/new"), b"") in records
    assert not any(b"secret" in content for _, _, content in records)
    product.run("ingest", "again", store)
    crawled, links = graph(product, "test")
    del crawled[site.url("/private")], crawled[site.url("/tagged")]
    assert graph(product, "again") == (crawled, links)


def test_discarded_pages_and_unstored_text_stay_out_of_warc_files(product, web, tmp_path):
    (tmp_path / "judging.py").write_text(
        "from scrapy.exceptions import DropItem\n"
        "class Judge:\n"
        "    def process_item(self, page):\n"
        "        page.verdict = page.url.rpartition('/')[2] or 'kept'\n"
        "        if page.verdict == 'dropped':\n"
        "            raise DropItem('no')\n"
        "        return page\n"
    )
    hard = html("/", "http://b.test/?a&copy=1", text="secret", head='<title>Hard</title><link rel="icon" href="i">')
    site = web.site(routes={"/": html("dropped", "offensive", "too_hard"), "/too_hard": hard, "*": html(text="secret")})
    product.crawl(site.url(), WARC_STORE="warcs", ITEM_PIPELINES='{"judging.Judge": 100}')
    assert not any(b"secret" in content for _, _, content in records_in(tmp_path / "warcs"))
    product.run("ingest", "again", "warcs")
    crawled, links = graph(product, "test")
    assert graph(product, "again") == ({url: crawled[url] for url in (site.url(), site.url("/too_hard"))}, links)


def test_after_a_kill_every_stored_page_is_in_a_readable_warc_file(product, database, web, tmp_path):
    site = web.site(routes={"*": lambda asked: html(f"/{len(web.log)}a", f"/{len(web.log)}b", text=asked.path)})
    running = product.start(site.url(), WARC_STORE="warcs", DEPTH_LIMIT=0)
    wait_until(lambda: database.value("select count(*) from store.pages") > 20)
    running.kill()
    assert product.pages().keys() <= {url for _, url, _ in records_in(tmp_path / "warcs")}


def test_writers_that_share_a_folder_and_a_name_never_share_a_file(tmp_path):
    for writer in [WarcFiles(tmp_path, "../one/crawl", 0, {}) for _ in range(3)]:
        writer.write(b"")
        writer.close()
    assert [kind for kind, _, _ in records_in(tmp_path)] == ["warcinfo"] * 3


def test_a_folder_that_cannot_be_written_stops_the_crawl_before_any_request(product, web, tmp_path):
    (tmp_path / "file").touch()
    assert "WARC files cannot be written" in product.crawl(web.site().url(), code=1, WARC_STORE="file/x").complaint
    assert web.log == []


def test_a_plain_scrapy_spider_writes_warc_files_too(product, web, tmp_path):
    site = web.site(routes={"/": plain("words")})
    source = f"import scrapy\nclass Own(scrapy.Spider):\n    name = 'own'\n    start_urls = [{site.url()!r}]\n"
    (tmp_path / "own.py").write_text(source + "    def parse(self, response):\n        yield {'seen': True}\n")
    product.crawl(None, "own.py", command="runspider", WARC_STORE="warcs")
    assert ("response", site.url(), b"words") in records_in(tmp_path / "warcs")
