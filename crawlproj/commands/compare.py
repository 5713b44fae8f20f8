import argparse
import os
import secrets
import sys
import time
from inspect import cleandoc
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError
from scrapy.spiderloader import get_spider_loader

from crawlproj.commands.shared.crawling import run_spider
from crawlproj.engine.command import CrawlingCommand, plain_failure
from crawlproj.errors import UserError
from crawlproj.formats.curves import FORMATS, check_destination, write_curves
from crawlproj.formats.labels import read_labels
from crawlproj.formats.seeds import read_urls
from crawlproj.runtime.terminal import count, printable, table
from crawlproj.spiders.focused import FocusedSpider

if TYPE_CHECKING:
    from crawlproj.frontier.strategy import StrategyContext
    from crawlproj.strategies.compare import CompareStrategy


class Command(CrawlingCommand):
    """Run a focused spider's methods side by side, fetching no page twice.

    After a best-first warm-up, each method and breadth-first go on from the same state for the same budget.

    Example: crawlproj compare -a seeds=https://www.example.edu -a topic="birds and their habitat" --budget 300
    """

    def syntax(self) -> str:
        return "[SPIDER] -a seeds=URLS [-a NAME=VALUE] [options]"

    def short_desc(self) -> str:
        return self.long_desc().partition("\n")[0].rstrip(".")

    def long_desc(self) -> str:
        return cleandoc(self.__doc__ or "")

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        ScrapyCommand.add_options(self, parser)
        parser.set_defaults(output=None, overwrite_output=None)  # there are no feeds
        add = parser.add_argument
        add("-a", dest="spargs", action="append", default=[], metavar="NAME=VALUE", help="an argument of the spider")
        add("--methods", metavar="NAMES", help="separated by commas (default: all of the spider's)")
        add("--warm-up", type=int, default=50, metavar="N", help="pages before the methods part (default: 50)")
        add("--budget", type=int, default=200, metavar="N", help="pages for each method (default: 200)")
        add("--labels", type=Path, metavar="FILE", help="judge by this list of relevant URLs, or table of labels")
        add("--targets", metavar="URLS", help="measure recall against these URLs, or a file of them")
        add("--without", metavar="URLS", help="pages that no method may fetch, such as one that lists the targets")
        add("-o", dest="files", type=Path, action="append", metavar="FILE", help=f"ending in {' '.join(FORMATS)}")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if len(args) > 1:
            raise UsageError(f"unrecognized arguments: {' '.join(args[1:])}")
        with plain_failure(self):
            name = f"compare-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
            files = opts.files or [Path(f"{name}.svg")]
            _check(opts, files)
            labels = read_labels(opts.labels) if opts.labels else None
            targets = read_urls(opts.targets) if opts.targets else []
            assert self.settings is not None
            # The methods are compared in this process's memory, so it cannot be one worker among others.
            os.environ.pop("CRAWLPROJ_REDIS_URL", None)
            self.settings.update({"REDIS_URL": None, "WORKERS": 1}, "cmdline")
            run_spider(self, self._comparing(args[0] if args else "best_first", opts), opts.spargs | {"crawl": name})
            if not self.exitcode:
                _show(self._strategy, labels, targets, files)

    def _comparing(self, name: str, opts: argparse.Namespace) -> type[FocusedSpider]:
        """Return the spider, changed to fetch only what the comparison asks for."""
        from crawlproj.focus.comparison import Comparison
        from crawlproj.strategies.compare import CompareStrategy

        assert self.settings is not None
        loader = get_spider_loader(self.settings)
        focused = {
            known: cls for known in sorted(loader.list()) if issubclass(cls := loader.load(known), FocusedSpider)
        }
        if name not in focused:
            raise UserError(f"There is no focused spider named {name!r}: choose one of {', '.join(focused)}.")
        chosen = [method.strip() for method in (opts.methods or "").split(",") if method.strip()]
        methods, left_out = chosen or focused[name].compared, read_urls(opts.without) if opts.without else []

        def strategy(spider: FocusedSpider, context: StrategyContext) -> CompareStrategy:
            self._strategy = CompareStrategy(
                spider, context, Comparison(opts.warm_up, opts.budget), methods, set(left_out)
            )
            return self._strategy

        return type(focused[name].__name__, (focused[name],), {"strategy": strategy})


def _check(opts: argparse.Namespace, files: list[Path]) -> None:
    if opts.warm_up < 0 or opts.budget < 1:
        raise UserError("A comparison needs pages: make --budget 1 or more, and --warm-up 0 or more.")
    if "crawl" in opts.spargs:
        raise UserError("A comparison starts afresh, in a crawl of its own: leave out -a crawl.")
    if "method" in opts.spargs:
        raise UserError("A comparison runs several methods: name them with --methods, and leave out -a method.")
    if "seeds" not in opts.spargs:
        raise UserError("A comparison needs somewhere to start: add -a seeds=URL.")
    for file in files:
        check_destination(file)


def _show(strategy: CompareStrategy, labels: set[str] | None, targets: list[str], files: list[Path]) -> None:
    comparison, spider = strategy.comparison, strategy.spider
    if not any(comparison.runs.values()):
        cause = "used up every link: lower --warm-up" if strategy.finished else "was cut short: run it again"
        raise UserError(f"There is nothing to compare, since the warm-up {cause}.")
    wanted, wanted_label = (strategy.wanted, spider.wanted_label) if labels is None else (labels, "relevant")
    pages = {name: [result.url for result in comparison.pages(name)] for name in comparison.runs}
    harvests = {name: comparison.harvest(name, wanted) for name in pages}
    crawls = {name: [strategy.pages[result.url] for result in run] for name, run in comparison.runs.items()}
    columns: dict[str, Any] = {
        "pages": {name: len(urls) for name, urls in pages.items()},
        wanted_label: {name: len(wanted.intersection(urls)) for name, urls in pages.items()},
        "harvest": {name: curve[-1] for name, curve in harvests.items() if curve},
        **({"recall": {name: comparison.recall(name, targets) for name in pages}} if targets else {}),
        **spider.further_measures(crawls),
    }
    rows = [[name, *(_cell(column.get(name)) for column in columns.values())] for name in pages]
    print(table([["method", *columns], *rows]))
    for file in files:
        write_curves(file, {name: list(zip(pages[name], harvests[name], strict=True)) for name in pages}, wanted_label)
    notes = [
        *([] if strategy.finished else ["The comparison was cut short."]),
        f"The warm-up took {count(len(comparison.warm_up_results), 'request')}, of {len(strategy.pages):,} in all.",
        *(["No page that was fetched is among the labels."] if labels and labels.isdisjoint(strategy.pages) else []),
        f"Wrote {', '.join(map(str, files))}.",
    ]
    print(printable(" ".join(notes)), file=sys.stderr)


def _cell(value: float | None) -> object:
    if isinstance(value, float):
        return f"{value:.2e}" if 0 < value < 0.001 else f"{value:.3f}"
    return "-" if value is None else value
