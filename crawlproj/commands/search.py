import argparse
import json
import sys
from typing import TYPE_CHECKING

from crawlproj.engine.command import DatabaseCommand
from crawlproj.errors import UserError
from crawlproj.runtime.terminal import count, moment, printable
from crawlproj.search.filters import VERDICTS, Filters
from crawlproj.store.crawls import get_crawl
from crawlproj.store.database import Database

if TYPE_CHECKING:
    from crawlproj.search.results import Result


class Command(DatabaseCommand):
    """Search a crawl's titles, anchors, alt text and kept text.

    A page must have every word. "Quotes" make a phrase, OR gives a choice, and -word excludes (quote the whole query).
    The first search builds an index, and a later one adds what has changed.

    Example: crawlproj search example 'wetland birds -exam' --host biology.example.edu
    """

    usage = "NAME WORDS... [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("name", metavar="NAME", help="the crawl")
        add("words", metavar="WORDS", nargs="+", help="what to look for")
        add("--host", help="only this host and its subdomains")
        add("--type", help="only this media type, such as image or application/pdf")
        add("--max-grade", type=float, metavar="GRADE", help="only pages that read at this school grade or below")
        add("--verdict", choices=VERDICTS, help="only pages with this verdict")
        add("--min-relevance", type=float, metavar="R", help="only pages at least this relevant to the topic, 0 to 1")
        add("-n", "--limit", type=int, default=10, metavar="N", help="how many results (default: 10)")
        add("--json", action="store_true", help="print each result as a line of JSON")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        from crawlproj.search.indexing import fresh_index
        from crawlproj.search.results import search

        if options.limit < 1:
            raise UserError(f"--limit cannot be {options.limit}: give a number from 1 up.")
        crawl = get_crawl(database, options.name)
        index = fresh_index(database, crawl)
        filters = Filters(options.host, options.type, options.max_grade, options.verdict, options.min_relevance)
        found = search(database, index, " ".join(options.words), filters, options.limit)
        for number, result in enumerate(found.results, 1):
            print(_as_json(result) if options.json else _as_text(number, result))
        sys.stdout.flush()
        behind = f", as the crawl stood at {moment(index.read_at)}" if index.is_behind(crawl) else ""
        print(f"{count(found.total, 'result')}{behind}.", file=sys.stderr)
        for remark in filter(None, [found.reason, found.spelling and f"Did you mean: {found.spelling}"]):
            print(printable(remark), file=sys.stderr)


def _as_json(result: Result) -> str:
    fields = {name: value for name, value in vars(result).items() if name not in ("id", "details")}
    return json.dumps(fields | {"snippet": "".join(text for text, _ in result.snippet) or None})


def _as_text(number: int, result: Result) -> str:
    bold = "\x1b[1m{}\x1b[0m" if sys.stdout.isatty() else "{}"
    lines = [bold.format(printable(result.title))] if result.title else []
    lines.append(printable(result.url))
    if result.source:
        lines.append(printable(f"{result.mime} on {'that page' if result.source == result.url else result.source}"))
    if result.snippet:
        lines.append("".join(bold.format(printable(text)) if hit else printable(text) for text, hit in result.snippet))
    return f"{number:2}. " + "\n    ".join(lines) + "\n"
