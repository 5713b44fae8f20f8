import argparse
import sys
from collections import Counter
from pathlib import Path

from crawlproj.engine.command import DatabaseCommand, date_argument
from crawlproj.errors import UserError
from crawlproj.formats.exports import export
from crawlproj.runtime.terminal import count, moment, printable
from crawlproj.store.crawls import get_crawl
from crawlproj.store.database import Database
from crawlproj.store.queries.history import differences, differences_between
from crawlproj.store.queries.tables import Table


class Command(DatabaseCommand):
    """List the pages and links that a crawl has gained and lost, since a date or since another crawl.

    Example: crawlproj diff example --since 2027-01-01
    """

    usage = "NAME --since DATE [--as-of DATE] [-o FILE] | OLD NEW [--raw] [-o FILE]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the crawl")
        then = parser.add_mutually_exclusive_group(required=True)
        then.add_argument("newer", metavar="NEW", nargs="?", help="a later crawl, to compare the first with")
        then.add_argument("--since", type=date_argument, metavar="DATE", help="or an age, such as 7d")
        parser.add_argument("--as-of", type=date_argument, metavar="DATE", help="with --since: leave out later changes")
        parser.add_argument("--raw", action="store_true", help="of two crawls: tell http from https, www. from none")
        parser.add_argument("-o", dest="file", type=Path, help="write a table, in any format of `export`")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        crawl = get_crawl(database, options.name)
        if options.as_of and not (options.since and options.since < options.as_of):
            raise UserError("--as-of ends the time that --since begins: give --since an earlier date.")
        if options.since:
            query = differences(database, crawl, options.since, options.as_of)
            span = f"Since {moment(options.since)}" + (f", as of {moment(options.as_of)}" if options.as_of else "")
        else:
            query = differences_between(database, crawl, get_crawl(database, options.newer), options.raw)
            span = printable(f"From {options.name} to {options.newer}")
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
        print(f"{span}: {'; '.join(parts)}.")
