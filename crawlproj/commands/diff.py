import argparse
import sys
from collections import Counter
from pathlib import Path

from crawlproj.engine.command import DatabaseCommand, date_argument
from crawlproj.formats.exports import export
from crawlproj.runtime.terminal import count, moment, printable
from crawlproj.store.crawls import get_crawl
from crawlproj.store.database import Database
from crawlproj.store.queries.history import differences
from crawlproj.store.queries.tables import Table


class Command(DatabaseCommand):
    """List the pages and links that a crawl has gained and lost.

    Example: crawlproj diff example --since 2027-01-01
    """

    usage = "NAME --since DATE [-o FILE]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the crawl")
        parser.add_argument("--since", type=date_argument, metavar="DATE", required=True, help="or an age, such as 7d")
        parser.add_argument("-o", dest="file", type=Path, help="write a table, in any format of `export`")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        query = differences(database, get_crawl(database, options.name), options.since)
        table = Table(database, query, dict.fromkeys(("change", "what", "url", "target"), "text"))
        if options.file:
            print(f"Wrote {count(export(table, options.file), 'row')} to {options.file}.", file=sys.stderr)
            return
        tally: Counter[tuple[str, str]] = Counter()
        for rows in table.batches():
            tally.update(row[:2] for row in rows)
            lines = (f"{change:6} {what} {url}" + (f" -> {to}" if to else "") for change, what, url, to in rows)
            print("\n".join(map(printable, lines)))
        parts = [
            f"{count(tally['gained', what], what)} gained, {tally['lost', what]:,} lost" for what in ("page", "link")
        ]
        print(f"Since {moment(options.since)}: {'; '.join(parts)}.")
