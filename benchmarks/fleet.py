"""Fleets of 1, 2 and 30 workers on a web whose limit is latency, and the Redis and PostgreSQL work for each page.

Each worker has room for ten requests at once, as if it were a machine with a narrow line.

    python -m benchmarks.fleet [WORKERS ...]
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import redis

from benchmarks.bench import NO_DELAY, bench, seal
from benchmarks.webs import Trees, served
from crawlproj.services.binaries import find_redis

SERVERS, LATENCY, AT_ONCE, SECONDS = 300, 1.0, 10, 20


def cpu_seconds(root):
    """Return the CPU time of a process and its children, living or dead."""
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = stat.read_text().rpartition(")")[2].split()
            if root in (int(stat.parent.name), int(fields[1])):
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def measure(place, web, client, number):
    postgres = int((place.folder / "home/database/data/postmaster.pid").read_text().split()[0])
    options = {"REDIS_URL": "redis://127.0.0.1", "CONCURRENT_REQUESTS": AT_ONCE, **NO_DELAY}
    workers = [place.start_crawl(f"fleet{number}", web.seeds, **options) for _ in range(number)]
    while place.value("select count(*) from store.workers where pages > 0") < number:
        time.sleep(1)
    time.sleep(8)

    def readings():
        counted = client.info("stats")["total_commands_processed"]
        cpu = [
            cpu_seconds(client.info()["process_id"]),
            cpu_seconds(postgres),
            sum(cpu_seconds(w.pid) for w in workers),
        ]
        return [time.monotonic(), counted, *cpu]

    web.take_log()
    before = readings()
    time.sleep(SECONDS)
    seconds, commands, *cpu = (after - first for first, after in zip(before, readings(), strict=True))
    pages = web.pages_served()
    for worker in workers:
        worker.terminate()
    for worker in workers:
        place.finish(worker)
    in_redis, in_postgres, in_workers = (1000 * spent / pages for spent in cpu)
    print(
        f"| {number} | {pages / seconds:.0f} | {number * AT_ONCE / LATENCY:.0f} | {commands / pages:.0f} "
        f"| {in_redis:.2f} | {in_postgres:.1f} | {in_workers:.1f} |"
    )


if __name__ == "__main__":
    seal()
    with bench() as place, served(Trees(SERVERS, 10**9, latency=LATENCY)) as web:
        server = place.start(find_redis(place.folder / "home"), "--save", "")
        time.sleep(1)
        print("| Workers | Pages/s | Limit | Redis commands a page | ms of CPU a page: Redis | PostgreSQL | workers |")
        try:
            for number in map(int, sys.argv[1:] or [1, 2, 30]):
                measure(place, web, redis.Redis(), number)
        finally:
            server.kill()
