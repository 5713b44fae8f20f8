import argparse
import json

from crawlproj.commands.text.status import describe, facts_of, listing
from crawlproj.engine.command import DatabaseCommand
from crawlproj.store.crawls import all_crawls, get_crawl
from crawlproj.store.database import Database


class Command(DatabaseCommand):
    """List the crawls, or show how far one has got and what it could not see.

    Example: crawlproj status example
    """

    usage = "[NAME] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", nargs="?", help="the crawl")
        parser.add_argument("--json", action="store_true", help="for scripts: `complete` is true if nothing was missed")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        crawl = get_crawl(database, options.name) if options.name else None
        if options.json:
            facts = facts_of(database, crawl) if crawl else [facts_of(database, each) for each in all_crawls(database)]
            print(json.dumps(facts, indent=2))
        else:
            print(describe(database, crawl) if crawl else listing(database))
