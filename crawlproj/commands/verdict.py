import argparse
from pathlib import Path

from scrapy.exceptions import UsageError

from crawlproj.engine.command import DatabaseCommand
from crawlproj.errors import UserError
from crawlproj.formats.rulings import read_rulings, read_target, read_verdict
from crawlproj.reading.rulings import AUTO, CHOICES
from crawlproj.runtime.terminal import count, printable
from crawlproj.search.review import apply_rulings
from crawlproj.store.crawling.verdicts import store_rulings, stored_rulings
from crawlproj.store.crawls import get_crawl
from crawlproj.store.database import Database


class Command(DatabaseCommand):
    """Set the verdict of pages or hosts in a crawl for children, or list those that are set.

    A verdict that you set outlasts revisits, and holds for pages that are yet to be fetched. `auto` withdraws it.

    Example: crawlproj verdict early kept https://stories.example.org/pictures.html
    """

    usage = "NAME [VERDICT URL_OR_HOST... | --file FILE]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the crawl")
        parser.add_argument("verdict", metavar="VERDICT", nargs="?", help=", ".join(CHOICES))
        parser.add_argument("targets", metavar="URL_OR_HOST", nargs="*", help="a host covers those below it")
        parser.add_argument("--file", type=Path, help="a table with the columns url and verdict")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        if options.verdict and (options.file or not options.targets):
            raise UsageError("give a verdict with URLs or hosts, or else --file")
        crawl = get_crawl(database, options.name)
        if "max_grade" not in crawl.arguments:
            raise UserError(f"The crawl {crawl.name!r} is not one for children: only the kids spider gives verdicts.")
        given = read_rulings(options.file) if options.file else {}
        given |= {read_target(target): read_verdict(options.verdict) for target in options.targets}
        if not given:
            for target, verdict in stored_rulings(database, crawl.id).items():
                print(printable(target), verdict, sep="\t")
            return
        store_rulings(database, crawl.id, {target: to for target, to in given.items() if to != AUTO}, given)
        print(f"Recorded {count(len(given), 'verdict')}, and changed {count(apply_rulings(database, crawl), 'page')}.")
