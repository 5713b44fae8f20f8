"""Time one decision of a real `best_first` crawl, with a small frontier and with a large one.

    python -m benchmarks.focus_scale 10000 1000000

The crawl is still choosing one URL at a time, so the gap between two requests is all the work for a page.
"""

import argparse
import statistics
from itertools import pairwise

from crawlproj.services.postgres import Cluster
from crawlproj.store.database import Database
from crawlproj.store.encoding import row_id
from tests.conftest import open_folder, stop_and_remove
from tests.support.product import Product
from tests.support.topics import cue_site
from tests.support.web import Web, html

FILL = """
    with added as (
        insert into store.urls (id, site_id, crawl_id, depth, priority, outcome, url)
        select id, %(site)s, 1, 3, -1, 'pending', %(folder)s || n - 1
        from unnest(%(ids)s::bigint[]) with ordinality t (id, n) returning id
    )
    insert into store.clues select id, 0, 1, json_build_array(%(folder)s, 0, 'more', 'see also') from added"""


def decision_seconds(waiting: int) -> float:
    home = open_folder()
    cluster = Cluster(home)
    cluster.connect().close()
    try:
        with Web() as web, Product(home, web, CRAWLPROJ_DATABASE_URL=cluster.url) as product:
            site, _ = cue_site(web, 3_000)
            site.routes["*"], folder = html(), site.url("/more/")
            product.crawl(site.url("/p0"), "best_first", topic="birds", CLOSESPIDER_PAGECOUNT=10)
            ids = ",".join(str(row_id(1, f"{folder}{n}")) for n in range(waiting))
            with Database(cluster.url) as database:
                database.run(FILL, {"site": row_id(1, site.origin), "folder": folder, "ids": f"{{{ids}}}"})
            web.log.clear()
            product.crawl(None, "best_first", CLOSESPIDER_PAGECOUNT=80)
            return statistics.fmean(second.began - first.began for first, second in pairwise(web.log[5:]))
    finally:
        stop_and_remove(home)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="+")
    for size in parser.parse_args().sizes:
        print(f"{size:,} URLs waiting: {decision_seconds(size) * 1000:.0f} ms a decision", flush=True)
