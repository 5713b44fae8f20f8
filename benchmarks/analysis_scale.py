"""Time `crawlproj analyze` on a generated crawl, from PostgreSQL to stored results.

python -m benchmarks.analysis_scale 280000 [--workers 2] [OPTIONS OF ANALYZE]
"""

import argparse
import json
import os
import re
import time
from itertools import count, repeat
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client
from scipy.sparse import csr_array, vstack

from benchmarks.bench import BIN, bench, seal
from crawlproj.graph.adjacency import link_matrix
from crawlproj.services.postgres import Cluster
from crawlproj.store import bulk
from crawlproj.store.crawls import ensure_crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import row_id

PAGES_AT_ONCE = 300_000
SHARED_BYTES = r"select coalesce(sum(pg_table_size(oid)), 0)::float from pg_class where relname ~ '^blocks_\d+$'"


def host_starts(size, rng):
    starts = np.cumsum(rng.lognormal(4.5, 1.6, size).astype(np.int64) + 5)
    return np.concatenate([[0], starts[starts < size], [size]]).astype(np.int32)


def link_blocks(starts, rng):
    """Yield rows with about 20 links a page: three in ten to popular pages anywhere, the rest on site."""
    size = int(starts[-1])
    popular = rng.permutation(size).astype(np.int32)
    for low in range(0, size, PAGES_AT_ONCE):
        pages = np.arange(low, min(size, low + PAGES_AT_ONCE), dtype=np.int32)
        degrees = (rng.lognormal(3.0, 0.9, len(pages)) * (rng.random(len(pages)) > 0.2)).astype(np.int32)
        sources, hosts = np.repeat(pages, degrees), np.repeat(np.searchsorted(starts, pages, "right") - 1, degrees)
        first, length = starts[hosts], np.diff(starts)[hosts]
        kind, draw = rng.random((2, len(sources)))
        menu = first + (length * draw**4).astype(np.int32)
        nearby = first + (sources - first + (draw * 80).astype(np.int32) - 40) % length
        targets = np.select([kind < 0.3, kind < 0.65], [popular[(size * draw**3).astype(np.int32)], menu], nearby)
        yield low, link_matrix(size, sources, targets)[low : low + len(pages)]


def web_like(size, seed=0):
    rng = np.random.default_rng(seed)
    return csr_array(vstack([block for _, block in link_blocks(host_starts(size, rng), rng)]))


def joined(*parts):
    return pc.binary_join_element_wise(*(pa.array(p).cast(pa.string()) if np.ndim(p) else p for p in parts), "")


def store_crawl(database, name, size):
    crawl, rng, n = ensure_crawl(database, name, "domain", {}).id, np.random.default_rng(0), np.arange(size)
    starts = host_starts(size, rng)
    hosts = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    urls = joined("https://www.site", hosts, ".example.edu/section", n // 50, "/page-", n, ".html")
    titles = joined("Topic", hosts % 5000, " word", n * n % 20011, " page")
    ids, sizes = np.fromiter((row_id(crawl, url) for url in urls.to_pylist()), np.int64), np.empty(size, np.int64)
    for low, links in link_blocks(starts, rng):
        rows, degrees = slice(low, low + links.shape[0]), np.diff(links.indptr)
        sizes[rows] = 400 * degrees + 999
        anchors = pc.binary_join(pa.ListArray.from_arrays(np.unique(links.indptr), titles.take(links.indices)), "\n")
        fields = (
            map(bulk.number_field, ids[rows][degrees > 0].tolist(), repeat(8)),
            repeat(bulk.number_field(crawl, 4)),
            bulk.list_fields(links.indptr, ids[links.indices], 8),
            bulk.list_fields(links.indptr, 0 * links.indices, 2),
            map(bulk.text_field, anchors.to_pylist()),
        )
        bulk.write_rows(database, "store.links (id, crawl_id, targets, marks, anchors)", zip(*fields, strict=False))
    order = np.argsort(ids)  # an index takes rows fastest in its own order
    rows = pa.table({"id": ids, "url": urls}).take(order)
    bulk.write_table(database, "store.urls", rows, crawl_id=crawl, site_id=0, depth=3, outcome="fetched")
    rows = pa.table({"id": ids, "title": titles, "size": sizes, "status": np.where(n % 500 == 499, 404, 200)})
    alike = {"crawl_id": crawl, "mime": "text/html", "fetched_at": "now", "first_fetched_at": "now"}
    bulk.write_table(database, "store.pages", rows.take(order), **alike)
    database.run("analyze")


def cpu_seconds(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def memory_and_disk(pid):
    """Return the bytes that a process holds, mapped files aside, and those of the nameless files that it maps."""
    held = re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    mapped = re.findall(r"^(\w+)-(\w+) .*\(deleted\)$", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE)
    return 1024 * sum(map(int, held)), sum(int(end, 16) - int(start, 16) for start, end in mapped)


def timed_analysis(made, database, *arguments):
    cpu, peaks, looks = sum(os.times()[2:4]), np.zeros(3), count()
    process = made.start(BIN / "crawlproj", "analyze", "web", "--json", *arguments)
    while process.poll() is None:
        shared = 0 if next(looks) % 20 else database.value(SHARED_BYTES)
        peaks = np.maximum(peaks, [*memory_and_disk(process.pid), shared])
        time.sleep(0.1)
    timed = made.finish(process)
    stages, brace, rest = timed.out.partition("{")
    summary, (memory, disk, shared) = json.loads(brace + rest), peaks / 1e6
    print(
        f"{stages}{summary['nodes']:,} pages, {summary['edges']:,} links, "
        f"{summary['cocitation']['stored']:,} pairs stored; {timed.seconds:.0f} s, "
        f"{sum(os.times()[2:4]) - cpu:.0f} s of CPU, {memory:,.0f} MB of memory, {disk:,.0f} MB of disk, "
        f"{shared:,.0f} MB of blocks in PostgreSQL",
        flush=True,
    )


def timed_on_cluster(made, database, workers, *arguments):
    """PostgreSQL is reached by a Unix socket, so all that crosses the sealed network is Dask's."""
    address, common = "tcp://127.0.0.1:8786", ("--host", "127.0.0.1", "--no-dashboard")
    worker = "worker", address, "--nthreads", 1, "--no-nanny", "--memory-limit", 0
    dask = [made.start(BIN / "dask", *words, *common) for words in [["scheduler"], *[worker] * workers]]
    try:
        with Client(address, timeout=120) as client:
            client.wait_for_workers(workers, 120)
        cpu, sent = np.array([*map(cpu_seconds, dask)]), psutil.net_io_counters().bytes_sent
        timed_analysis(made, database, "--scheduler", address, *arguments)
        cpu, sent = [*map(cpu_seconds, dask)] - cpu, psutil.net_io_counters().bytes_sent - sent
        print(f"CPU: {cpu[0]:.0f} s in the scheduler, {cpu[1:].round()} in the workers; Dask sent {sent / 1e6:,.0f} MB")
    finally:
        for process in dask:
            process.kill()
            process.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("pages", type=int)
    parser.add_argument("--workers", type=int, help="analyse again, on a Dask cluster of so many")
    options, arguments = parser.parse_known_args()
    seal()
    with bench() as made, Database(Cluster(made.folder / "home").url) as database:
        store_crawl(database, "web", options.pages)
        timed_analysis(made, database, *arguments)
        if options.workers:
            timed_on_cluster(made, database, options.workers, *arguments)
