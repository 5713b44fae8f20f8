import argparse

from crawlproj.engine.command import DatabaseCommand
from crawlproj.store.crawls import get_crawl
from crawlproj.store.database import Database


class Command(DatabaseCommand):
    """Say why a URL was or was not fetched, and show the clicks that lead to it.

    Example: crawlproj explain example https://www.example.edu/private/
    """

    usage = "NAME URL"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the crawl")
        parser.add_argument("url", metavar="URL", help="in any spelling")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        from crawlproj.commands.text.explanation import explain

        print(explain(database, get_crawl(database, options.name), options.url))
