import argparse

from scrapy.exceptions import UsageError

from crawlproj.engine.command import DatabaseCommand
from crawlproj.store.crawls import get_crawl
from crawlproj.store.database import Database

REPEATED = {
    "block": ("WHAT", "ask nothing more of a host and those under it, or of a URL prefix"),
    "unblock": ("WHAT", "undo a block"),
    "delay": ("HOST=SECONDS", "give a host its own pause"),
    "undelay": ("HOST", "give it the crawl's pause again"),
    "seed": ("URLS", "add seeds, from a list or a file"),
    "unseed": ("URLS", "withdraw seeds"),
    "drop": ("SETTING", "forget a setting that the crawl keeps, from its next run"),
}
SWITCHES = {
    "pause": "begin no more pages until --resume, in this run or a later one",
    "resume": "undo --pause",
    "stop": "end the run once the requests under way are done",
}


class Command(DatabaseCommand):
    """Change a crawl, running or not, or list the changes.

    A running crawl obeys within three seconds. Each option with a value may be repeated.

    Example: crawlproj steer example --block shop.example.edu --reason "Asked by its webmaster"
    """

    usage = "NAME|--all [--block WHAT] [--delay HOST=SECONDS] [--seed URLS] [--pause|--resume|--stop] [--reason TEXT]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", nargs="?", help="the crawl")
        parser.add_argument("--all", action="store_true", help="block or unblock for all crawls, present and future")
        for name, (metavar, text) in REPEATED.items():
            parser.add_argument(f"--{name}", metavar=metavar, action="append", default=[], help=text)
        switches = parser.add_mutually_exclusive_group()
        for name, text in SWITCHES.items():
            switches.add_argument(f"--{name}", action="store_true", help=text)
        parser.add_argument("--reason", metavar="TEXT", help="kept with the change, and shown in the report")
        parser.add_argument("--list", action="store_true", help="show what is in force and every change (the default)")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        from crawlproj.commands.shared.steering import read_changes, steer
        from crawlproj.commands.text.steering import listing

        assert self.settings is not None
        if not options.name and not options.all:
            raise UsageError("name a crawl, or give --all")
        crawl = get_crawl(database, options.name) if options.name else None
        changes = read_changes(options)
        if options.reason and not changes:
            raise UsageError("--reason goes with a change")
        if changes:
            print(steer(database, None if options.all else crawl, changes, self.settings))
        if options.list or not changes:
            print(listing(database, crawl))
