import argparse
import sys
from pathlib import Path

from crawlproj.command import DatabaseCommand, date_argument
from crawlproj.formats.exports import WRITERS, export
from crawlproj.store.crawls import get_crawl
from crawlproj.store.database import Database
from crawlproj.store.tables import VIEWS, open_table
from crawlproj.terminal import count


class Command(DatabaseCommand):
    """Write one of a crawl's tables to a file.

    Example: crawlproj export example links -o links.csv.gz
    """

    usage = "NAME TABLE [-o FILE] [--as-of DATE]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the crawl")
        parser.add_argument("table", metavar="TABLE", help=", ".join(VIEWS))
        parser.add_argument(
            "-o",
            dest="file",
            type=Path,
            help=f"ending in {' '.join(WRITERS)}, or those and .gz (default: print CSV)",
        )
        parser.add_argument("--as-of", type=date_argument, metavar="DATE", help="the table as it stood then")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        table = open_table(database, get_crawl(database, options.name), options.table, options.as_of)
        rows = export(table, options.file)
        if options.file:
            print(f"Wrote {count(rows, 'row')} to {options.file}.", file=sys.stderr)
