import argparse
import json
from datetime import datetime

from scrapy.exceptions import UsageError

from crawlproj.engine.command import DatabaseCommand
from crawlproj.store.crawls import all_crawls, get_crawl
from crawlproj.store.database import Database


class Command(DatabaseCommand):
    """List the crawls, or show how far one has got and what it could not see.

    Example: crawlproj status example --host www.example.edu
    """

    usage = "[NAME [--host HOST|--hosts|--settings]] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", nargs="?", help="the crawl")
        only = parser.add_mutually_exclusive_group()
        only.add_argument("--host", help="list what was fetched from this host, and when")
        only.add_argument("--hosts", action="store_true", help="list every host")
        only.add_argument("--settings", action="store_true", help="list every setting in force")
        parser.add_argument("--json", action="store_true", help="for scripts: `complete` is true if nothing was missed")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        from crawlproj.analysis.activity import activity_of
        from crawlproj.commands.text import activity
        from crawlproj.commands.text.status import describe, facts_of, listing
        from crawlproj.parsing.blocklist import read_host

        if not options.name:
            if options.host is not None or options.hosts or options.settings:
                raise UsageError("name a crawl")
            print(_json([facts_of(database, c) for c in all_crawls(database)]) if options.json else listing(database))
            return
        crawl = get_crawl(database, options.name)
        if options.host is not None:
            about = database, crawl, read_host(options.host)
            print(_json(activity.host_facts(*about)) if options.json else activity.describe_host(*about))
        elif options.json:
            print(_json(facts_of(database, crawl) | activity.activity_facts(database, crawl)))
        elif options.hosts:
            print(activity.hosts_table(activity_of(database, crawl).hosts))
        elif options.settings:
            found = activity_of(database, crawl)
            print(activity.settings_table(found.settings | found.kept, found))
        else:
            print(describe(database, crawl))


def _json(facts: object) -> str:
    return json.dumps(facts, indent=2, default=datetime.isoformat)
