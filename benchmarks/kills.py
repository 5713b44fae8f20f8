"""Kill the crawler, PostgreSQL or both at random moments, and compare the record with the true graph after each.

python -m benchmarks.kills [KILLS]
"""

import os
import random
import re
import signal
import sys
import time
from collections import deque
from contextlib import suppress

from benchmarks.bench import bench, seal
from benchmarks.webs import PORT, Trees, address, host_number, served
from crawlproj.services.postgres import Cluster
from crawlproj.store.database import Database

PACE = {"DOWNLOAD_DELAY": 0.05, "DELAY_FACTOR": 0}


def true_graph(web, seed):
    """Return each page's links and depth, by a plain search of the web."""
    links, depths, queue = {}, {seed: 0}, deque([seed])
    while queue:
        url = queue.popleft()
        host, _, path = url.removeprefix("http://").partition(f":{PORT}")
        hrefs = re.findall(r'href="([^"]*)"', web.answer(host_number(host), path)[1].decode())
        links[url] = {f"http:{href}" if href.startswith("//") else f"http://{host}:{PORT}{href}" for href in hrefs} - {
            url
        }
        for target in links[url] - depths.keys():
            depths[target] = depths[url] + 1
            queue.append(target)
    return links, depths


def compare(database, name, links, depths):
    """Whatever is stored must be whole, and nothing it leads to may be lost. Return whether the crawl is complete."""
    pages = dict(database.rows("select url, depth from pages where crawl = %s", [name]))
    stored = set(database.rows("select source, target from links where crawl = %s", [name]))
    pending = {
        row.url for row in database.rows("select url from urls where crawl = %s and outcome = 'pending'", [name])
    }
    assert stored == {(url, target) for url in pages for target in links[url]}
    assert not pages or pending == {target for _, target in stored} - pages.keys()
    assert not pages or pending or pages == depths
    return bool(pages) and not pending


def main(place, kills):
    web, chance, cluster = Trees(10, 120, fan=3, paragraphs=1), random.Random(1), Cluster(place.folder / "home")
    seed = f"http://{address(0)}:{PORT}/0"
    links, depths = true_graph(web, seed)
    options = {"domains": ",".join(map(address, range(web.hosts))), **PACE}
    finished, crawl = 0, None
    with served(web):
        while kills or crawl:
            crawl = crawl or place.start_crawl(f"kills{finished}", [seed], **options)
            if kills:
                time.sleep(chance.uniform(0.3, 2.5))
                victims = chance.choice(["crawler", "postgres", "crawler postgres"])
                kills -= crawl.poll() is None
                if "postgres" in victims:
                    with suppress(OSError):
                        os.kill(int((cluster.data / "postmaster.pid").read_text().split()[0]), signal.SIGKILL)
                if "crawler" in victims:
                    crawl.kill()
                    crawl.wait()
            else:
                place.finish(crawl)
            cluster.connect().close()
            with Database(cluster.url) as database, database.transaction():
                database.run("set transaction isolation level repeatable read")
                complete = compare(database, f"kills{finished}", links, depths)
            if complete or crawl.poll() is not None:
                crawl.kill()
                crawl.wait()
                finished += complete
                crawl = None if complete or kills else place.start_crawl(f"kills{finished}", [seed], **options)
    print(f"The record was exact after each kill; {finished} crawls of {len(links):,} pages ended with the true graph.")


if __name__ == "__main__":
    seal()
    with bench() as made:
        main(made, int(sys.argv[1]) if sys.argv[1:] else 100)
