"""Kill the crawler, PostgreSQL or both at random moments, and compare the record with the true graph after each.

With several workers, some of them are killed and started again, and Redis is among the victims.

    python -m benchmarks.kills [KILLS [WORKERS]]
"""

import os
import random
import re
import signal
import sys
import time
from collections import deque
from contextlib import suppress

from benchmarks.bench import bench, kill, seal
from benchmarks.webs import PORT, Woven, address, host_number, served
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
    assert all(pages[target] <= pages[url] + 1 for url, target in stored if target in pages)
    return bool(pages) and not pending


def is_complete(place, name, truth):
    place.cluster.connect().close()
    with Database(place.cluster.url) as database, database.snapshot():
        return compare(database, name, *truth)


def main(place, kills=100, size=1):
    web, chance = Woven(10, 120, fan=3, paragraphs=1), random.Random(1)
    seed = f"http://{address(0)}:{PORT}/0"
    truth = true_graph(web, seed)
    options = {"domains": ",".join(map(address, range(web.hosts))), **PACE}
    options |= {"REDIS_URL": "redis://127.0.0.1"} if size > 1 else {}
    finished, workers, redis = 0, [], [place.start_redis()] if size > 1 else []
    try:
        with served(web) as serving:
            while kills or workers:
                name, workers = f"kills{finished}", [worker for worker in workers if worker.poll() is None]
                workers += [place.start_crawl(name, [seed], **options) for _ in range(size - len(workers))]
                if kills:
                    serving.take_log()
                    while size > 1 and not serving.take_log() and any(worker.poll() is None for worker in workers):
                        time.sleep(0.1)  # a fleet may first have to wait for a dead worker's leases
                    time.sleep(chance.uniform(0.3, 2.5))
                    victims = chance.choice(["crawler", "postgres", "crawler postgres", *["redis"] * len(redis)])
                    kills -= any(worker.poll() is None for worker in workers)
                    if "postgres" in victims:
                        with suppress(OSError):
                            os.kill(place.postmaster, signal.SIGKILL)
                    if "crawler" in victims:
                        kill(chance.sample(workers, chance.randint(1, size)))
                    if "redis" in victims:
                        kill(redis)
                        redis = [place.start_redis()]
                else:
                    for worker in workers:
                        place.finish(worker)
                if is_complete(place, name, truth):
                    kill(workers)
                    finished, workers = finished + 1, []
    finally:
        kill(workers + redis)
    pages = len(truth[0])
    print(f"The record was exact after each kill; {finished} crawls of {pages:,} pages ended with the true graph.")


if __name__ == "__main__":
    seal()
    with bench() as made:
        main(made, *map(int, sys.argv[1:]))
