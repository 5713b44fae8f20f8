"""How long a search takes on a large made-up crawl, from the request to the last byte of the site's results page.

python -m benchmarks.search [PAGES [WORDS]]

The pages are written straight into the store. Each has a title of 5 words, a text of WORDS, and 5 links with anchors of
2. Words follow Zipf's law over 100,000, so that `w1` is on nearly every page, and so do the links' targets.
"""

import os
import statistics
import sys
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import psutil

from benchmarks.bench import BIN, bench
from crawlproj.store.crawls import ensure_crawl
from crawlproj.store.database import Database

PORT = 8931
WORD = "'w' || floor(100001 ^ random())::integer"
SIZE = """select pg_size_pretty(sum(pg_total_relation_size(oid))) from pg_class
    where relnamespace = 'search'::regnamespace and relkind = 'r'"""
QUERIES = {
    "the commonest word": {"q": "w1"},
    "two common words": {"q": "w1 w2"},
    "five common words": {"q": "w1 w2 w3 w4 w5"},
    "a choice of common words": {"q": "w1 or w2 or w3"},
    "a common word without another": {"q": "w1 -w2"},
    "a common phrase": {"q": '"w1 w2"'},
    "a rare phrase of common words": {"q": '"w3 w2 w4 w1"'},
    "two middling words": {"q": "w300 w400"},
    "a rare word": {"q": "w90000"},
    "a rare word and a common one": {"q": "w90000 w1"},
    "a word on no page": {"q": "nowhere"},
    "a common word on one host in 1,000": {"q": "w1", "host": "h7.example.test"},
    "a common word in a rare type": {"q": "w1", "type": "application/pdf"},
    "a common word, by grade": {"q": "w1", "max_grade": "2"},
    "two words, each on half the pages and never on the same": {"q": "odd even"},
}


def words(number):
    return f"concat_ws(' ', {', '.join([WORD] * number)})"


def text(length):
    return f"(select string_agg({WORD}, ' ') from generate_series(n, n + {length - 2}))"


def fill(database, pages, length):
    crawl = ensure_crawl(database, "large", "domain", {}).id
    numbers = f"from generate_series(1, {pages}) n"
    target = f"floor({pages} ^ random())::bigint"
    database.run(f"""
        select setseed(0.5);
        insert into store.urls (id, site_id, crawl_id, depth, outcome, url)
        select n, 0, {crawl}, 1, 'fetched', 'http://h' || n % 1000 || '.example.test/' || n {numbers};
        insert into store.pages (id, first_fetched_at, fetched_at, crawl_id, status, mime, title, grade)
        select n, now(), now(), {crawl}, 200, case when n % 997 = 0 then 'application/pdf' else 'text/html' end,
            {words(5)}, 12 * random() {numbers};
        insert into store.texts
        select n, {crawl}, {text(length)} || case when n % 2 = 0 then ' even' else ' odd' end {numbers};
        insert into store.links
        select n, {crawl}, array[{", ".join([target] * 5)}], array_fill(64::smallint, '{{5}}'),
            concat_ws(E'\\n', {", ".join([words(2)] * 5)}) {numbers};
        analyze""")


def cpu_seconds(pids):
    threads = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def time_queries(database, site_pid):
    """Print the medians of elapsed time, and of the CPU time of the site and PostgreSQL together."""
    opener = build_opener(ProxyHandler({}))

    def ask(query):
        with opener.open(f"http://127.0.0.1:{PORT}/search?{urlencode({'crawl': 'large', **query})}") as answer:
            answer.read()

    for _ in range(32):  # each of the site's threads opens its connection
        ask({"q": "nowhere"})
    backends = database.rows("select pid from pg_stat_activity where backend_type = 'client backend'")
    pids = [site_pid, *(row.pid for row in backends)]
    for name, query in QUERIES.items():
        elapsed, used = [], []
        for _ in range(7):
            before, began = cpu_seconds(pids), time.perf_counter()
            ask(query)
            elapsed.append(time.perf_counter() - began)
            used.append(cpu_seconds(pids) - before)
        print(f"{1000 * statistics.median(elapsed):4.0f} ms, {1000 * statistics.median(used):3.0f} ms of CPU: {name}")


def revisit(database, pages, length):
    """Change the text and the anchors of one page in a hundred."""
    changed = f"from generate_series(100, {pages}, 100) n where id = n"
    database.run(f"""
        update store.pages set fetched_at = now();
        update store.texts set text = {text(length)} {changed};
        update store.links set anchors = concat_ws(E'\\n', {", ".join([words(2)] * 5)}) {changed};
        update store.crawls set updated_at = now()""")


def time_search(place, database, name):
    """Print the elapsed time of the command, and the CPU time of it and PostgreSQL together."""
    server = psutil.Process(database.value("select pg_backend_pid()")).parent()

    def used():
        return sum(os.times()[2:4]) + sum(sum(process.cpu_times()[:4]) for process in (server, *server.children()))

    before, timed = used(), place.crawlproj("search", "large", "w1")
    time.sleep(1)  # for the command's connections to end
    print(f"{timed.seconds:5.1f} s, {used() - before:5.1f} s of CPU, {timed.megabytes:4.0f} MB: {name}")


def main(pages="1000000", length="40"):
    with bench() as place, Database(place.crawlproj("db", "--url").out.splitlines()[0]) as database:
        fill(database, int(pages), int(length))
        time_search(place, database, "the first search")
        print(f"The index takes {database.value(SIZE)}.")
        time_search(place, database, "the next")
        revisit(database, int(pages), int(length))
        time_search(place, database, "the first after a revisit")
        site = place.start(BIN / "crawlproj", "serve", "--port", PORT)
        try:
            while site.poll() is None and not psutil.Process(site.pid).net_connections("tcp"):
                time.sleep(0.1)
            time_queries(database, site.pid)
        finally:
            site.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
