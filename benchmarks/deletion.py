"""What a large crawl with a year of history costs a small one in the same database, before and after it is deleted.

The figures are PostgreSQL's seconds of CPU, its own upkeep included.

    python -m benchmarks.deletion [PAGES]
"""

import sys
import time

from benchmarks.bench import NO_DELAY, bench, seal
from benchmarks.webs import Trees, served
from crawlproj.store.crawls import ensure_crawl
from crawlproj.store.database import Database

# Each page has 20 links. It has changed twice, each time in three of them.
LARGE = """
    insert into store.urls (id, site_id, crawl_id, depth, outcome, url)
    select hashint8extended(n, 0), n %% 1000, %(crawl)s, 5, 'fetched', 'http://s' || n %% 1000 || '.test/page/' || n
    from generate_series(1, %(pages)s) n;
    insert into store.pages (id, crawl_id, first_fetched_at, fetched_at, status, mime, title)
    select id, crawl_id, now() - interval '1 year', now(), 200, 'text/html', url
    from store.urls where crawl_id = %(crawl)s;
    insert into store.links (id, crawl_id, targets, marks, anchors)
    select id, crawl_id, array_fill(id, '{20}'), array_fill(64, '{20}'), repeat(E'A few words\\n', 20)
    from store.urls where crawl_id = %(crawl)s;
    insert into store.page_changes (id, changed_at, fetched_at, crawl_id, status, title)
    select id, now() - random() * interval '1 year', first_fetched_at, crawl_id, status, title
    from store.pages, generate_series(1, 2) where crawl_id = %(crawl)s;
    insert into store.link_changes (source, target, changed_at, crawl_id, mark, anchor)
    select id, id + n, changed_at, crawl_id, 64, 'A few words' from store.page_changes, generate_series(1, 3) n
    where crawl_id = %(crawl)s"""
STEPS = ("crawl", "revisit", "status", "diff", "export", "analyze", "delete")


def measure(place, database, web, when):
    steps = (
        lambda: place.crawl("small", web.seeds, **NO_DELAY),
        lambda: place.crawl("small", web.seeds, REVISIT_DAYS=0, **NO_DELAY),
        lambda: place.crawlproj("status", "small"),
        lambda: place.crawlproj("diff", "small", "--since", "1d"),
        lambda: place.crawlproj("export", "small", "links", "-o", f"{time.monotonic_ns()}.csv"),
        lambda: place.crawlproj("analyze", "small"),
        lambda: place.crawlproj("delete", "small"),
    )
    megabytes = database.value("select pg_database_size(current_database())") / 1e6
    print(f"| {when} | {megabytes:.0f} |", *(f"{cost(place, step):.2f} |" for step in steps), flush=True)


def cost(place, step):
    before = place.postgres_seconds()
    step()
    return place.postgres_seconds() - before


def main(place, database, web, pages):
    place.crawl("kept", web.seeds, **NO_DELAY)
    print("| | MB |", *(f"{step} |" for step in STEPS))
    measure(place, database, web, "Before")
    database.run(LARGE, {"crawl": ensure_crawl(database, "large", "domain", {}).id, "pages": pages})
    place.crawl("later", web.seeds, **NO_DELAY)  # so that the tables cannot simply be cut short
    database.run("vacuum analyze")
    measure(place, database, web, "Beside it")
    began, seconds = time.monotonic(), cost(place, lambda: place.crawlproj("delete", "large"))
    print(f"Deleting it took {time.monotonic() - began:.0f} s, and {seconds:.0f} s of CPU.")
    measure(place, database, web, "Just after")
    measure(place, database, web, "Later")


if __name__ == "__main__":
    seal()
    with bench() as made, served(Trees(10, 100)) as trees, Database(made.cluster.url) as connection:
        main(made, connection, trees, int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
