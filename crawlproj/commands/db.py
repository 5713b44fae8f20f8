import argparse
import os
import stat
import sys

from crawlproj.engine.command import DatabaseCommand
from crawlproj.services.psql import run_psql, shown_url
from crawlproj.store.database import Database
from crawlproj.store.queries.lookups import add_lookup_indexes

WAIT_SECONDS = 300


class Command(DatabaseCommand):
    """Open psql on the database, or print its URL.

    Example: crawlproj db -c "select url, title from pages where status = 404"
    """

    usage = "[-c SQL | --url | --index]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument("-c", dest="sql", help="run this and end")
        choice.add_argument("--url", action="store_true", help="print the URL, for another program to connect to")
        choice.add_argument("--index", action="store_true", help="add the indexes that find one URL's links at once")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        if options.index:
            add_lookup_indexes(database)
            return
        interactive = sys.stdin.isatty() and sys.stdout.isatty()
        scripted = not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)
        if not options.url and (options.sql or interactive or scripted):
            self.exitcode = run_psql(database.url, database.cluster, options.sql)
            return
        print(shown_url(database.url))
        if database.cluster:
            database.cluster.supervisor.stay_up(WAIT_SECONDS)
            print("The private database stays up for five minutes, and then while it is in use.", file=sys.stderr)
