import argparse
import json
import os
import subprocess
import threading

from scrapy.exceptions import UsageError
from scrapy.settings import BaseSettings

from crawlproj.engine.command import DatabaseCommand
from crawlproj.runtime.processes import python_module
from crawlproj.store.crawls import delete_crawl, find_crawl
from crawlproj.store.database import Database

SAMPLE = "demo"
PAGES_OF_A_REAL_SITE = 50


class Command(DatabaseCommand):
    """Crawl a small sample web served on this machine, or a little of a real site, and write its report.

    Example: crawlproj demo
    """

    usage = "[SEEDS | --serve]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("seeds", metavar="SEEDS", nargs="?", help=f"crawl {PAGES_OF_A_REAL_SITE} pages from these")
        parser.add_argument("--serve", action="store_true", help="only serve the sample web, for crawls of your own")

    def perform(self, settings: BaseSettings, options: argparse.Namespace) -> None:
        if not options.serve:
            super().perform(settings, options)
        elif options.seeds:
            raise UsageError("--serve takes no seeds")
        else:
            _serve_sample()

    def work(self, database: Database, options: argparse.Namespace) -> None:
        self._environment = {**os.environ, **({} if database.cluster else {"CRAWLPROJ_DATABASE_URL": database.url})}
        self._settings = [word for setting in options.set for word in ("-s", setting)]
        name = self._crawl_seeds(options.seeds) if options.seeds else self._crawl_sample(database)
        print(flush=True)
        self._run("status", name)
        print(flush=True)
        self._run("report", name)
        if not self.exitcode:
            print("Open it in a browser, or run `crawlproj serve` to search the crawl too.")

    def _crawl_seeds(self, seeds: str) -> str:
        from crawlproj.formats.seeds import read_urls

        name = f"{SAMPLE}-{read_urls(seeds)[0].split('/')[2]}"
        self._crawl(name, seeds, CLOSESPIDER_PAGECOUNT=PAGES_OF_A_REAL_SITE)
        return name

    def _crawl_sample(self, database: Database) -> str:
        from crawlproj.demo.server import serving
        from crawlproj.demo.university import HOME, university

        name = SAMPLE
        while (earlier := find_crawl(database, name)) and earlier.seeds != [HOME]:
            name += "-sample"  # that one is the user's own
        if earlier:
            delete_crawl(database, earlier)
        web = university()
        hosts = sorted({url.split("/")[2] for url in web})
        addresses = json.dumps({host: f"127.0.0.{number}" for number, host in enumerate(hosts, 1)})
        with serving(web) as proxy:
            self._environment |= {"http_proxy": proxy, "no_proxy": "", "NO_PROXY": ""}
            self._crawl(name, HOME, PRESET="own-site", DNS_OVERRIDES=addresses, KEEP_TEXT=True)
        return name

    def _crawl(self, name: str, seeds: str, **settings: object) -> None:
        flags = [word for setting, value in settings.items() for word in ("-s", f"{setting}={value}")]
        self._run("crawl", "domain", "-a", f"crawl={name}", "-a", f"seeds={seeds}", *flags)

    def _run(self, *arguments: str) -> None:
        if not self.exitcode:
            command = python_module("crawlproj.__main__", *arguments, *self._settings)
            self.exitcode = subprocess.run(command, env=self._environment, check=False).returncode


def _serve_sample() -> None:
    from crawlproj.demo.server import serving
    from crawlproj.demo.university import HOME, university

    with serving(university()) as proxy:
        print(f"Serving {HOME} until Ctrl-C. To crawl it, run this in another terminal:")
        print(f"export http_proxy={proxy}", flush=True)
        threading.Event().wait()
