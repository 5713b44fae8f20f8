"""Simulate how fresh the adaptive schedule keeps a copy, beside a fixed interval with as many requests.

Pages change at random moments, each at its own rate. The schedule is the product's own, run in a real database
on a simulated clock.

    python -m benchmarks.freshness
"""

import os
import random
from bisect import bisect_right
from datetime import UTC, datetime, timedelta
from statistics import fmean

from benchmarks.bench import bench
from crawlproj.items import Page
from crawlproj.store.crawling.pages import page_row, record_pages, record_revisits
from crawlproj.store.crawling.revisits import mark_due
from crawlproj.store.crawls import ensure_crawl
from crawlproj.store.database import Database

PAGES, DAYS, REVISIT_DAYS, START = 1000, 1095, 30, datetime(2020, 1, 1, tzinfo=UTC)
WEBS = {  # each gives a page's mean days between changes
    "half never change, the rest daily to yearly": lambda chance: chance.choice([1e9, 365 ** chance.random()]),
    "a fifth change weekly, the rest hardly ever": lambda chance: chance.choices([7, 3650], [1, 4])[0],
    "all change about every two months": lambda chance: 60,
}


def change_times(chance, mean):
    times = [0.0]
    while times[-1] < DAYS:
        times.append(times[-1] + chance.expovariate(1 / mean))
    return times


def adaptive_visits(database, name, changes):
    """Return the days on which each page is visited."""
    crawl = ensure_crawl(database, name, "domain", {})
    first, visits = crawl.id * PAGES, [[] for _ in changes]
    database.run(
        "insert into store.urls (id, site_id, crawl_id, depth, outcome, url)"
        " select n, 0, %s, 0, 'pending', n from generate_series(%s, %s) n",
        [crawl.id, first, first + PAGES - 1],
    )
    for day in range(DAYS):
        due = database.rows("update store.urls set outcome = 'fetched' where outcome = 'pending' returning id")
        rows = []
        for (page_id,) in due:
            visits[page_id - first].append(day)
            version = bisect_right(changes[page_id - first], day)
            rows.append(page_row(page_id, Page("", 200, fetched_at=START + timedelta(day), digest=version), []))
        (record_revisits if day else record_pages)(database, crawl.id, rows)
        if day < DAYS - 1:
            mark_due(database, crawl.id, REVISIT_DAYS, START + timedelta(day + 1.5))
    return visits


def staleness(changes, visits):
    """Return the share of the time that the copies are out of date, and the mean days by which they are."""
    stale, age = [], []
    for times, days in zip(changes, visits, strict=True):
        spans = [
            max(0, end - times[bisect_right(times, day)]) for day, end in zip(days, [*days[1:], DAYS], strict=True)
        ]
        stale.append(sum(spans) / DAYS)
        age.append(sum(span**2 / 2 for span in spans) / DAYS)
    return f"{1 - fmean(stale):.1%} fresh, {fmean(age):.2f} days behind"


def main():
    with bench() as place:
        os.environ.pop("CRAWLPROJ_DATABASE_URL", None)
        os.environ["CRAWLPROJ_HOME"] = place.environment["CRAWLPROJ_HOME"]
        with Database() as database:
            database.run("set synchronous_commit = off")
            for name, mean in WEBS.items():
                chance = random.Random(1)
                changes = [change_times(chance, mean(chance)) for _ in range(PAGES)]
                adaptive = adaptive_visits(database, name, changes)
                each = sum(map(len, adaptive)) / PAGES
                counts = [int(each) + (number < each % 1 * PAGES) for number in range(PAGES)]
                fixed = [[DAYS * visit / count for visit in range(count)] for count in counts]
                print(f"{name} ({each:.1f} visits a page)")
                print(f"  adaptive: {staleness(changes, adaptive)}\n  fixed:    {staleness(changes, fixed)}")


if __name__ == "__main__":
    main()
