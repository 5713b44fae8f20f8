import argparse

from crawlproj.engine.command import DatabaseCommand
from crawlproj.store.crawls import delete_crawl, get_crawl
from crawlproj.store.database import Database


class Command(DatabaseCommand):
    """Remove a crawl from the database, for good.

    Files that it collected stay in FILES_STORE, which other crawls may share.

    Example: crawlproj delete example
    """

    usage = "NAME"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the crawl")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        delete_crawl(database, get_crawl(database, options.name))
        print(f"Deleted {options.name}.")
