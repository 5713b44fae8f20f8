"""The crawl's speed, size, politeness and memory.

    python -m benchmarks.crawl manuals FOLDER [PEER ...] | politeness | memory | million

Scrapling and Crawlee run under the Python that PEERS_PYTHON names, or else this one.
"""

import os
import shutil
import subprocess
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from benchmarks.bench import BIN, NO_DELAY, bench, seal
from benchmarks.webs import Manuals, Trees, served

HERE, PYTHON = Path(__file__).with_name("peers"), os.environ.get("PEERS_PYTHON", sys.executable)
STORE_BYTES = """select sum(pg_total_relation_size(oid)) from pg_class
    where relkind = 'r' and relnamespace = 'store'::regnamespace"""


def peer_commands(listing, seeds):
    """Return the command of each peer that is installed."""
    commands = {"scrapy": [BIN / "scrapy", "runspider", HERE / "scrapy_spider.py", "-a", f"seeds={listing}", "-Op.jl"]}
    for name, script in (("scrapling", "scrapling_spider.py"), ("crawlee", "crawlee_crawler.py")):
        if not subprocess.run([PYTHON, "-c", f"import {name}"], capture_output=True, check=False).returncode:
            commands[name] = [PYTHON, HERE / script, listing]
    if shutil.which("wget2"):
        # It stays on the seeds' hosts by itself, and with --span-hosts version 1.99 may never end.
        options = "--recursive --level=15 --quiet --delete-after --max-threads=50 --no-check-certificate"
        commands["wget2"] = ["wget2", *options.split(), *seeds]
    return commands


def peer_rates(place, web, names=()):
    """Return each peer's pages a second on the web."""
    (listing := place.folder / "peer-seeds.txt").write_text("\n".join(web.seeds))
    rates = {}
    for name, command in peer_commands(listing, web.seeds).items():
        if not names or name in names:
            seconds = place.run(*command, codes=(0, 4, 8)).seconds  # wget2 counts a 404 as a failure
            rates[name] = web.pages_served() / seconds
    return {name: rate for name, rate in rates.items() if rate}


def manuals(place, folder, *peers):
    """Pages a second beside the peers, and bytes of database for each link."""
    with served(Manuals(folder)) as web:
        empty = place.value(STORE_BYTES)
        seconds = place.crawl("manuals", web.seeds, **NO_DELAY).seconds
        size, rate = place.value(STORE_BYTES) - empty, web.pages_served() / seconds
        links = place.value("select count(*) from links")
        print(f"crawlproj: {rate:.0f} pages a second; {links:,} links of {size / links:.1f} bytes", flush=True)
        for name, theirs in peer_rates(place, web, peers).items():
            print(f"{name}: {theirs:.0f} pages a second; ratio {rate / theirs:.2f}")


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


def million(place, pages=1_000_000):
    """The rate in each tenth of a long crawl, and how soon commands then answer."""
    with served(Trees(100, int(pages) // 100, fan=2, paragraphs=1)) as web:
        timed = place.crawl("long", web.seeds, DEPTH_LIMIT=0, **NO_DELAY)
        times = [began for _, _, is_page, began, _ in web.take_log() if is_page]
    step = len(times) // 10
    rates = [f"{step / (times[start + step - 1] - times[start]):.0f}" for start in range(0, 10 * step, step)]
    print(f"{len(times):,} pages in {timed.seconds:.0f} s and {timed.megabytes:.0f} MB; by tenths: {' '.join(rates)}")
    for command in (["status"], ["status", "long"], ["explain", "long", web.seeds[-1][:-1] + "999"]):
        print(f"{' '.join(command[:2])}: {place.crawlproj(*command).seconds:.2f} s")


if __name__ == "__main__":
    seal()
    with bench() as place:
        jobs = {job.__name__: job for job in (manuals, politeness, memory, million)}
        jobs[sys.argv[1]](place, *sys.argv[2:])
