"""What a fleet fetches, and what each page costs Redis, PostgreSQL and the workers.

    python -m benchmarks.fleet [WORKERS ...]
    python -m benchmarks.fleet --distant [WORKERS ...]

In the first, servers take a second to answer, and each worker has room for ten requests at once, as if it were a
machine with a narrow line. In the second, servers answer at once and get the default pause of a second, while
PostgreSQL and Redis are both 20 ms away.
"""

import argparse
import time
from urllib.parse import parse_qs, urlsplit

import redis

from benchmarks.bench import NO_DELAY, bench, cpu_seconds, kill, seal
from benchmarks.relay import relayed
from benchmarks.webs import Trees, Woven, served
from crawlproj.store.database import Database

AT_ONCE, SECONDS, DISTANCE = 10, 20, 0.02
BUSY = "select count(*) from store.workers join store.crawls c on c.id = crawl_id where pages > 0 and c.name = %s"
HEADINGS = """| Workers | Pages/s | Limit | Redis commands a page | ms of CPU a page: Redis | PostgreSQL | workers \
| Round trips to PostgreSQL a page | Statements a page | Commits | Statements a commit | Commits made alone |"""


def measure(place, web, counts, workers, limit):
    client, number = redis.Redis(), len(workers)
    with Database(place.cluster.url) as database:
        while database.value(BUSY, [f"fleet{number}"]) < number:
            time.sleep(1)
    time.sleep(8)

    def readings():
        counted = client.info("stats")["total_commands_processed"]
        cpu = [
            cpu_seconds(client.info()["process_id"]),
            place.postgres_seconds(),
            cpu_seconds(*(worker.pid for worker in workers)),
        ]
        return [time.monotonic(), counted, *counts, *cpu]

    before = readings()
    time.sleep(SECONDS)
    changes = (after - first for first, after in zip(before, readings(), strict=True))
    seconds, commands, trips, statements, commits, in_commits, alone, *cpu = changes
    pages = sum(0 < ended - before[0] <= seconds for *_, ended in web.take_log())
    in_redis, in_postgres, in_workers = (1000 * spent / pages for spent in cpu)
    print(
        f"| {number} | {pages / seconds:.0f} | {limit} | {commands / pages:.0f} "
        f"| {in_redis:.2f} | {in_postgres:.1f} | {in_workers:.1f} "
        f"| {trips / pages:.1f} | {statements / pages:.1f} | {commits} | {in_commits / commits:.0f} | {alone} |",
        flush=True,
    )


def main(place, distant, numbers):
    url, distance = urlsplit(place.cluster.url), DISTANCE * distant
    given = {name: values[0] for name, values in parse_qs(url.query).items()}
    options = {"DATABASE_URL": f"postgresql://{url.username or given['user']}@127.0.0.1:6543{url.path}?sslmode=disable"}
    if distant:
        sites = Woven(180, 10**9, fan=5, paragraphs=2)
        options |= {"REDIS_URL": "redis://127.0.0.1:6380", "DELAY_FACTOR": 0}
    else:
        sites = Trees(300, 10**9, latency=1.0)
        options |= {"REDIS_URL": "redis://127.0.0.1", "CONCURRENT_REQUESTS": AT_ONCE, **NO_DELAY}
    print(HEADINGS)
    with (
        served(sites) as web,
        relayed(6543, f"{given['host']}/.s.PGSQL.5432", distance, count=True) as counts,
        relayed(6380, place.folder / "redis", distance),
    ):
        for number in numbers or ([12, 30] if distant else [1, 2, 30]):
            workers = [place.start_crawl(f"fleet{number}", web.seeds, **options) for _ in range(number)]
            try:
                measure(place, web, counts, workers, sites.hosts if distant else number * AT_ONCE)
            finally:
                kill(workers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--distant", action="store_true")
    parser.add_argument("workers", nargs="*", type=int)
    arguments = parser.parse_args()
    seal()
    with bench() as made:
        server = made.start_redis()
        try:
            main(made, arguments.distant, arguments.workers)
        finally:
            server.kill()
