"""How PostgreSQL spreads over its cores when four workers commit as fast as they can, in turn and at the same time.

python -m benchmarks.commits [BATCHES]
"""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from benchmarks.bench import bench
from crawlproj.frontier.enqueuer import new_target
from crawlproj.items import Link, Page
from crawlproj.store.crawling.batch import Batch
from crawlproj.store.crawling.commit import commit
from crawlproj.store.crawls import ensure_crawl
from crawlproj.store.database import Database

WORKERS, SITES, PAGES, LINKS = 4, 50, 250, 27  # sites of each worker, pages of each batch, and links of each page
AT_WORK = """
    select count(*) filter (where wait_event_type is distinct from 'Lock') from pg_stat_activity
    where state = 'active' and backend_type = 'client backend' and pid <> pg_backend_pid()"""


def batches(crawl_id, worker, number):
    """Yield the seeds, and then batches of pages. Each finds two URLs on its site, and one in five a URL elsewhere."""
    chance = random.Random(worker)

    def target(site, page):
        return new_target(crawl_id, f"http://s{site}.test/{page}", page.bit_length())

    def offer(batch, new):
        row = {"id": new.id, "site_id": new.site_id, "url": new.url, "depth": new.depth}
        batch.offers[new.id] = row | {"kind": new.kind, "outcome": "pending"}

    own, batch = range(worker * SITES, (worker + 1) * SITES), Batch()
    for site in own:
        offer(batch, target(site, 1))
    for page in range(1, number * PAGES // SITES + 1):
        if page == 1 or len(batch.pages) >= PAGES:
            yield batch
            batch = Batch()
        for site in own:
            found = [target(site, 2 * page), target(site, 2 * page + 1)]
            found += [target(chance.randrange(WORKERS * SITES), 3 * page)] * (chance.random() < 0.2)
            for new in found:
                offer(batch, new)
            targets = found + [target(site, chance.randint(1, page)) for _ in range(LINKS - len(found))]
            source, links = target(site, page), [Link(each.url, "A few words") for each in targets]
            stored = Page(url=source.url, status=200, title="A title", fetched_at=datetime.now(UTC), links=links)
            batch.add_page(source, stored, [each.id for each in targets], failed=False)
    yield batch


def measure(place, database, number, shared):
    crawl = ensure_crawl(database, f"shared {shared}", "domain", {})
    shares = [list(batches(crawl.id, worker, number)) for worker in range(WORKERS)]

    def work(share):
        with Database(database.url) as own:
            for batch in share:
                commit(own, crawl.id, batch, shared)

    began, cpu, at_work = time.monotonic(), place.postgres_seconds(), []
    with ThreadPoolExecutor(WORKERS) as pool:
        jobs = [pool.submit(work, share) for share in shares]
        while not any(job.done() for job in jobs):
            at_work.append(database.value(AT_WORK))
            time.sleep(0.05)
        for job in jobs:
            job.result()
    seconds, cpu, pages = time.monotonic() - began, place.postgres_seconds() - cpu, WORKERS * number * PAGES
    print(
        f"| {'At the same time' if shared else 'In turn'} | {pages / seconds:.0f} | {1000 * cpu / pages:.2f} "
        f"| {cpu / seconds:.2f} | {sum(at_work) / len(at_work):.1f} |"
    )


if __name__ == "__main__":
    print("| Commits | Pages/s | PostgreSQL's ms of CPU a page | Cores busy | Commits not waiting for a lock |")
    for at_once in (False, True):
        with bench() as made, Database(made.cluster.url) as connection:
            measure(made, connection, int(sys.argv[1]) if sys.argv[1:] else 50, at_once)
