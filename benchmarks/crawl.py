"""The crawl's speed, size, politeness and memory.

python -m benchmarks.crawl manuals FOLDER | politeness | memory
"""

import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from benchmarks.bench import BIN, NO_DELAY, bench, seal
from benchmarks.webs import Manuals, Trees, served

PEERS = Path(__file__).with_name("peers")
STORE_BYTES = (
    "select sum(pg_total_relation_size(oid)) from pg_class where relkind = 'r' and relnamespace = 'store'::regnamespace"
)


def stock_scrapy(place, seeds):
    (listing := place.folder / "peer-seeds.txt").write_text("\n".join(seeds))
    return place.run(
        BIN / "scrapy", "runspider", PEERS / "scrapy_spider.py", "-a", f"seeds={listing}", "-O", "peer.jsonl"
    )


def manuals(place, folder):
    """Pages a second beside stock Scrapy, and bytes of database for each link."""
    with served(Manuals(folder)) as web:
        empty = place.value(STORE_BYTES)
        seconds = place.crawl("manuals", web.seeds, **NO_DELAY).seconds
        size, pages = place.value(STORE_BYTES) - empty, web.pages_served()
        links = place.value("select count(*) from links")
        print(f"crawlproj: {pages / seconds:.0f} pages a second; {links:,} links, {size / links:.1f} bytes each")
        stock = 1 / stock_scrapy(place, web.seeds).seconds * web.pages_served()
        print(f"stock Scrapy: {stock:.0f} pages a second; ratio {pages / seconds / stock:.1f}")


def politeness(place):
    """How much of what politeness allows is used, on 200 servers of unequal size and speed."""
    web = Trees(200, 10**9, fan=lambda host: 400 if host % 40 == 0 else 3, latency=lambda host: 0.005 * 3 ** (host % 6))
    with served(web) as web:
        place.crawl("polite", web.seeds, DOWNLOAD_DELAY=0.5, DELAY_FACTOR=0, CLOSESPIDER_TIMEOUT=20)
        by_host = defaultdict(list)
        for host, path, _, began, ended in web.take_log():
            by_host[host] += [(began, ended)] * (path != "/robots.txt")
    pauses = [second[0] - first[1] for log in by_host.values() for first, second in pairwise(log)]
    span = sum(log[-1][0] - log[0][0] for log in by_host.values())
    wasted = sum(pauses) - 0.5 * len(pauses)
    print(f"{1 - wasted / span:.1%} of the limit on {len(by_host)} servers; least pause {min(pauses):.3f} s of 0.5")


def memory(place):
    """Peak memory with two million URLs pending."""
    with served(Trees(100, 10**9, fan=500, paragraphs=1)) as web:
        timed = place.crawl("wide", web.seeds, CLOSESPIDER_PAGECOUNT=4100, **NO_DELAY)
    pending = place.value("select count(*) from urls where outcome = 'pending'")
    print(f"{timed.megabytes:.0f} MB with {pending:,} URLs pending, after {timed.seconds:.0f} s")


if __name__ == "__main__":
    seal()
    with bench() as place:
        {"manuals": manuals, "politeness": politeness, "memory": memory}[sys.argv[1]](place, *sys.argv[2:])
