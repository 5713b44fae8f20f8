"""status, explain, export, demo, and what a crawl prints."""

import csv
import gzip
import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq

from tests.support.manual import DOCS, examples, replay, save_files
from tests.support.web import Answer, html, moved, plain

TITLE = '=1+1, "quoted" \\ é \x1b[31m'


def small_crawl(product, web, **options):
    routes = {
        "/robots.txt": plain("# rules\nUser-agent: *\nDisallow: /p\nAllow: /public\nDisallow: /private/\n"),
        "/": Answer(f'<title>{TITLE}</title><a href="/old">@start \x1b[2J</a><a href="http://other.test/">out</a>'),
        "/old": moved("/new", 301),
        "/new": html("/private/x", "/gone", "/a.zip"),
    }
    site = web.site(routes=routes)
    return site, product.crawl(site.url(), **options)


def test_every_format_holds_the_same_rows(product, web):
    site, _ = small_crawl(product, web)
    for name in ("p.csv", "p.TSV", "p.jsonl.gz", "p.parquet"):
        assert "4 rows" in product.run("export", "test", "pages", "-o", name).err
    folder = product.folder
    lines = [json.loads(line) for line in gzip.decompress((folder / "p.jsonl.gz").read_bytes()).splitlines()]
    parquet = pq.read_table(folder / "p.parquet").to_pylist()
    comma = list(csv.DictReader((folder / "p.csv").read_text().splitlines()))
    assert comma == list(csv.DictReader((folder / "p.TSV").read_text().splitlines(), delimiter="\t"))
    contract = [
        "url",
        "status",
        "mime",
        "size",
        "depth",
        "title",
        "error",
        "fetched_at",
        "relevance",
        "grade",
        "verdict",
    ]
    for rows, title in ((lines, TITLE), (parquet, TITLE), (comma, f"'{TITLE}")):
        assert all(list(row)[:11] == contract for row in rows)
        statuses = {row["url"].removeprefix(site.origin): int(row["status"]) for row in rows}
        assert statuses == {"/": 200, "/old": 301, "/new": 200, "/gone": 404}
        assert [row["title"] for row in rows if row["title"]] == [title]

    links = list(csv.DictReader(product.run("export", "test", "links").out.splitlines()))
    assert {(row["source"], row["target"]) for row in links} == set(product.links())
    assert [row["anchor"] for row in links if row["target"] == site.url("/old")] == ["'@start \x1b[2J"]
    assert "choose one of test" in product.run("export", "tset", "pages", code=1).complaint
    assert "choose one of pages, links" in product.run("export", "test", "page", code=1).complaint
    assert "format of p.xlsx is unknown" in product.run("export", "test", "pages", "-o", "p.xlsx", code=1).complaint
    assert "cannot be written" in product.run("export", "test", "pages", "-o", "no/p.csv", code=1).complaint


def test_explain_gives_the_rule_and_the_click_path(product, web):
    site, _ = small_crawl(product, web)
    assert product.run("explain", "test", site.url("/x/../private/x#top")).out == (
        f"{site.url('/private/x')}\n"
        "Skipped by the rule robots.txt: line 5 says Disallow: /private/.\n"
        "2 clicks from a seed:\n"
        f"  {site.url()}  (seed)\n"
        f'  {site.url("/old")}  (<a> "@start \ufffd[2J")\n'
        f"  {site.url('/new')}  (redirect)\n"
        f'  {site.url("/private/x")}  (<a> "to /private/x")\n'
    )
    assert "status 404, text/plain" in product.run("explain", "test", site.url("/gone")).out
    assert "other.test is not within uni.test" in product.run("explain", "test", "other.test").out
    assert "Unknown" in product.run("explain", "test", site.url("/never")).out


def test_a_terminal_without_a_script_gets_escapes_for_it(product, web):
    product.crawl(web.site(routes={"/": html(text='<a href="/a">鳥</a>'), "/a": html()}).url())
    product.environment["PYTHONIOENCODING"] = "latin-1"
    assert "\\u9ce5" in product.run("explain", "test", web.sites[0].url("/a")).out


def test_status_and_the_summary_say_where_the_crawl_stands(product, web):
    site, result = small_crawl(product, web, crawl=None, CLOSESPIDER_PAGECOUNT=2)
    name = f"domain-www.uni.test:{site.port}"
    assert "stopped: reached its page budget.\n2 pages fetched in this run" in result.err
    assert f"crawlproj status {name}" in result.err
    assert result.out == ""
    assert "Pending." in product.run("explain", name, site.url("/new")).out
    site.routes["/new"].wait = 5.2
    product.crawl(site.url(), crawl=None)
    shown = " ".join(product.run("status", name).out.split())
    for words in ("State complete", "4 pages, 1 with errors", "Links 6", "extension 1 robots.txt 1 scope 1"):
        assert words in shown
    assert f"Slow sites {site.origin} 1.3 s a response" in shown


def test_progress_is_one_live_line_on_a_terminal_and_log_lines_elsewhere(product, web):
    site = web.site(routes={"/": html(*map(str, range(12))), "*": html(wait=0.1)})
    assert "pending, " in (log := product.crawl(site.url(), LOGSTATS_INTERVAL=0.3).err)
    assert "\x1b" not in log

    primary, secondary = pty.openpty()
    options = ["-s", "DOWNLOAD_DELAY=0", "-s", "DELAY_FACTOR=0", "-s", f"DNS_OVERRIDES={json.dumps(web.addresses)}"]
    command = [sys.executable, "-m", "crawlproj", "crawl", "domain", "-a", f"seeds={site.url()}", *options]
    subprocess.run(command, stderr=secondary, env=product.environment, cwd=product.folder, check=True)
    os.close(secondary)
    screen = b""
    with suppress(OSError):
        while chunk := os.read(primary, 4096):
            screen += chunk
    os.close(primary)
    assert any(b"pages/s, 0 errors, at least" in line and b"\n" not in line for line in screen.split(b"\r\x1b[K"))


def test_feeds_get_each_page_and_csv_cells_stay_text(product, web):
    small_crawl(product, web, FEEDS=json.dumps({"p.jsonl": {"format": "jsonlines"}, "p.csv": {"format": "csv"}}))
    items = [json.loads(line) for line in (product.folder / "p.jsonl").read_text().splitlines()]
    assert sorted(len(item["links"]) for item in items) == [0, 1, 2, 3]
    assert next(csv.DictReader((product.folder / "p.csv").read_text().splitlines()))["title"] == f"'{TITLE}"


def test_a_retry_prints_no_warning(product, web):
    site = web.site(routes={"/": html("/1"), "/1": lambda _: html(status=503 if site.paths.count("/1") < 2 else 200)})
    assert "Warning" not in product.crawl(site.url()).err
    assert product.pages()[site.url("/1")].status == 200


def test_the_demo_crawls_its_sample_web_and_the_manuals_examples_on_it_hold(product):
    assert "complete" in product.run("demo", "-s", "DOWNLOAD_DELAY=0").out
    pages = product.pages("demo")
    assert len(pages) > 300
    assert sum(page.rendered and page.title.startswith("Talk") for page in pages.values()) == 24
    assert "Graph of hosts" in (product.folder / "demo-report.html").read_text()
    assert product.query("select count(community) from store.ranks")[0][0] > len(pages) / 2  # are on the map
    assert [url for url, page in pages.items() if page.orphan] == ["http://www.university.test/forgotten"]

    typed = 0
    for text in (path.read_text() for path in sorted(DOCS.glob("*.md"))):
        save_files(text, product.folder)
        for command, shown in examples(text):
            if re.search(r"(?<!crawlproj)[ ']demo\b", command):
                replay(product, command, shown)
                typed += 1
    assert typed >= 5


def test_scrapy_finds_the_project_in_the_checkout(product):
    command = [sys.executable, "-m", "scrapy", "list"]
    listed = subprocess.run(command, cwd=Path(__file__).parents[2], env=product.environment, capture_output=True)
    assert {b"domain", b"breadth_first", b"media"} <= set(listed.stdout.split())
