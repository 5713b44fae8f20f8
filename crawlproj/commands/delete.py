import argparse

from scrapy.exceptions import UsageError

from crawlproj.engine.command import DatabaseCommand
from crawlproj.store.crawls import delete_crawl, get_crawl
from crawlproj.store.database import Database


class Command(DatabaseCommand):
    """Remove a crawl from the database for good, or what it holds from one host.

    A whole crawl's collected files stay in FILES_STORE, which other crawls may share.

    Example: crawlproj delete example --host shop.example.edu
    """

    usage = "NAME [--yes] [--host HOST [--dry-run] [--reason TEXT]]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("name", metavar="NAME", help="the crawl")
        add("--host", action="append", default=[], help="remove and block this host alone; may be repeated")
        add("--dry-run", action="store_true", help="only say what --host would remove")
        add("--yes", action="store_true", help="do not ask, even at a terminal")
        add("--reason", metavar="TEXT", help="kept with the change, and shown in the report")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        from crawlproj.commands.shared.host_deletion import confirm, delete, plan
        from crawlproj.parsing.blocklist import read_host
        from crawlproj.store.queries.hosts import require_host

        crawl = get_crawl(database, options.name)
        if not options.host:
            if options.dry_run or options.reason:
                raise UsageError("--dry-run and --reason go with --host")
            if not options.yes:
                confirm()
            delete_crawl(database, crawl)
            print(f"Deleted {options.name}.")
            return
        hosts = list(dict.fromkeys(map(read_host, options.host)))
        for host in hosts:
            require_host(database, crawl, host)
        print(*(plan(database, crawl, host) for host in hosts), sep="\n", flush=True)
        if not options.dry_run:
            if not options.yes:
                confirm()
            for host in hosts:
                print(delete(database, crawl, host, options.reason))
