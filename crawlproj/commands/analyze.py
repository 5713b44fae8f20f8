import argparse
import json
from dataclasses import fields

from crawlproj.analysis.options import LEVELS, Options
from crawlproj.commands.text.analysis import describe
from crawlproj.engine.command import DatabaseCommand, date_argument
from crawlproj.store.database import Database


class Command(DatabaseCommand):
    """Measure a crawl's graph, rank its pages and map its communities.

    The results replace those of its last analysis, and are there for `export` and SQL.

    Example: crawlproj analyze example --by host --json
    """

    usage = "NAME [--json] [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("name", metavar="NAME", help="the crawl")
        add("--json", action="store_true", help="print the summary as one JSON object")
        add("--by", choices=LEVELS, help="what a node is (default: page)")
        add("--as-of", type=date_argument, metavar="DATE", help="the graph as it stood then")
        add("--since", type=date_argument, metavar="DATE", help="compare influence with then (default: first visit)")
        add("--score", metavar="COLUMN|FILE", help="page scores for the focused ranks (default: relevance, if any)")
        add("--exact", action="store_true", help="exact distances, however long they take")
        add("--samples", type=int, metavar="N", help="sources for betweenness (default: as many as is quick)")
        add("--seed", type=int, metavar="N", help="for samples, communities and layout (default: 0)")
        add = parser.add_argument_group("Co-citation").add_argument
        add("--same-host", action="store_true", help="count links within a host too")
        for option, meaning in {
            "max_url_length": "leave out longer URLs; 0 for no limit",
            "max_links": "leave out the links of a page that has more; 0 for no limit",
            "max_pairs": "above this, store only each page's strongest pairs",
        }.items():
            default = f"(default: {getattr(Options, option):,})"
            add(f"--{option.replace('_', '-')}", type=int, metavar="N", help=f"{meaning} {default}")
        add("--all-pairs", action="store_true", help="store every pair, however many")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        from crawlproj.api import Study

        chosen = {field.name: value for field in fields(Options) if (value := getattr(options, field.name)) is not None}
        summary = Study(options.name, database).analyze(**chosen)
        print(json.dumps(summary, indent=2) if options.json else describe(summary))
