"""Time `crawlproj analyze` on a generated crawl, from PostgreSQL to stored results.

python -m benchmarks.analysis_scale 280000 2800000 [--all-pairs]
"""

import json
import os
import sys
from itertools import pairwise

import numpy as np
import pyarrow as pa

from benchmarks.bench import bench
from crawlproj.graph.adjacency import link_matrix
from crawlproj.services.postgres import Cluster
from crawlproj.store import bulk
from crawlproj.store.crawls import ensure_crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import row_id


def web_like(size, seed=0):
    """Return each page's host, and about 20 links a page: three in ten to popular pages anywhere, the rest on site."""
    rng = np.random.default_rng(seed)
    starts = np.cumsum(rng.lognormal(4.5, 1.6, size).astype(np.int64) + 5)
    starts = np.concatenate([[0], starts[starts < size], [size]]).astype(np.int32)
    hosts = np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))
    degrees = (rng.lognormal(2.93, 0.9, size) * (rng.random(size) > 0.2)).astype(np.int32)
    sources = np.repeat(np.arange(size, dtype=np.int32), degrees)
    first, length = starts[hosts[sources]], np.diff(starts)[hosts[sources]]
    kind, draw = rng.random((2, len(sources)), np.float32)
    menu = first + (length * draw**4).astype(np.int32) % length
    nearby = first + (sources - first + (draw * 80).astype(np.int32) - 40) % length
    anywhere = rng.permutation(size).astype(np.int32)[(size * draw**3).astype(np.int32) % size]
    return hosts, link_matrix(size, sources, np.select([kind < 0.3, kind < 0.65], [anywhere, menu], nearby))


def store_crawl(database, name, size):
    hosts, links = web_like(size)
    crawl = ensure_crawl(database, name, "domain", {}).id
    urls = [
        f"https://www.site{host}.example.edu/section{n // 50}/page-{n}.html" for n, host in enumerate(hosts.tolist())
    ]
    titles = np.array([f"Topic{host % 5000} word{n * n % 20011} page" for n, host in enumerate(hosts.tolist())], object)
    ids, now = np.array([row_id(crawl, url) for url in urls]), pa.repeat("now", size)
    rows = {"id": ids, "url": urls, "outcome": pa.repeat("fetched", size)}
    bulk.write_table(database, "store.urls", pa.table(rows), crawl_id=crawl, site_id=0, depth=3)
    rows = {
        "id": ids,
        "title": titles,
        "mime": pa.repeat("text/html", size),
        "fetched_at": now,
        "first_fetched_at": now,
    }
    rows |= {"size": 400 * np.diff(links.indptr) + 999, "status": np.where(np.arange(size) % 500 == 499, 404, 200)}
    bulk.write_table(database, "store.pages", pa.table(rows), crawl_id=crawl)
    linking = np.diff(links.indptr) > 0
    anchors = ("\n".join(titles[links.indices[a:b]]).encode() for a, b in pairwise(np.unique(links.indptr).tolist()))
    lists = bulk.list_fields(links.indptr, ids[links.indices], 8), bulk.list_fields(links.indptr, 0 * links.indices, 2)
    fields = (
        (bulk.number_field(page, 8), bulk.number_field(crawl, 4), targets, marks, len(text).to_bytes(4) + text)
        for page, targets, marks, text in zip(ids[linking].tolist(), *lists, anchors, strict=True)
    )
    bulk.write_rows(database, "store.links (id, crawl_id, targets, marks, anchors)", fields)
    database.run("analyze")


def timed_analysis(made, *arguments):
    cpu = sum(os.times()[2:4])
    timed = made.crawlproj("analyze", "--json", *arguments)
    stages, brace, rest = timed.out.partition("{")
    summary = json.loads(brace + rest)
    print(
        f"{stages}{' '.join(arguments)}: {summary['nodes']:,} pages, {summary['edges']:,} links, "
        f"{summary['cocitation']['stored']:,} pairs stored; {timed.seconds:.0f} s, "
        f"{sum(os.times()[2:4]) - cpu:.0f} s of CPU, {timed.megabytes:,.0f} MiB",
        flush=True,
    )


if __name__ == "__main__":
    for size in map(int, filter(str.isdigit, sys.argv[1:])):
        with bench() as made, Database(Cluster(made.folder / "home").url) as database:
            store_crawl(database, "web", size)
            timed_analysis(made, "web", *(word for word in sys.argv[1:] if word.startswith("--")))
