import argparse
import json
from dataclasses import fields

from crawlproj.analysis.options import LEVELS, Options, flag
from crawlproj.commands.text.analysis import describe, list_analyses
from crawlproj.engine.command import DatabaseCommand, date_argument
from crawlproj.runtime.terminal import printable
from crawlproj.store.analysis.names import delete_analysis, stored_analyses
from crawlproj.store.database import Database


class Command(DatabaseCommand):
    """Measure a crawl's graph, rank its pages and map its communities.

    The results replace those of its last analysis of the same name, or of none, and are there for `export` and SQL.

    Example: crawlproj analyze example --by host --json
    """

    usage = "NAME [--json] [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("name", metavar="NAME", help="the crawl")
        add("--json", action="store_true", help="print the summary as one JSON object")
        add("--as-of", type=date_argument, metavar="DATE", help="the graph as it stood then")
        add("--since", type=date_argument, metavar="DATE", help="compare influence with then (default: first visit)")
        add("--score", metavar="FIELD|FILE", help="page scores for the focused ranks (default: relevance, if any)")
        add("--exact", action="store_true", help="exact distances, however long they take")
        add("--samples", type=int, metavar="N", help="sources for betweenness (default: as many as is quick)")
        add("--seed", type=int, metavar="N", help="for samples, communities and layout (default: 0)")
        add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster there, such as tcp://HOST:8786")
        add = parser.add_argument_group("Which pages and links count").add_argument
        add("--raw", action="store_true", help="every fetched URL and every link: no copies merged, no weights")
        add("--region", action="append", help="only links in main, nav, header, footer or aside; may be repeated")
        add("--skip-nofollow", action="store_true", help="leave out links that are marked nofollow")
        add("--include", action="append", metavar="PATTERN", help="only URLs that match this regular expression")
        add("--exclude", action="append", metavar="PATTERN", help="no URLs that match this one")
        add("--type", action="append", help="only pages of this media type, such as text/html or image")
        add("--where", action="append", metavar="CONDITION", help="only pages with, say, language=en or 'year>=2020'")
        add("--outside", action="store_true", help="also make nodes of the targets outside the crawl's scope")
        add = parser.add_argument_group("What a node is").add_argument
        add("--by", choices=LEVELS, help="(default: page)")
        add("--folders", type=int, metavar="N", help="a host with the first N folders of the path")
        add("--groups", metavar="FILE", help="a group, from a table of prefix,group in which the longest prefix wins")
        add("--by-field", metavar="FIELD", help="a value of this field or column of the pages")
        add = parser.add_argument_group("Several analyses of one crawl").add_argument
        add("--analysis", metavar="NAME", help="keep this one under a name, for `report` and `export`")
        add("--list", action="store_true", help="only list those that are kept")
        add("--delete", metavar="NAME", help="only remove the one that has this name")
        add = parser.add_argument_group("Co-citation").add_argument
        add("--same-host", action="store_true", help="count links within a host too")
        for option, meaning in {
            "max_url_length": "leave out longer URLs; 0 for no limit",
            "max_links": "leave out the links of a page that has more; 0 for no limit",
            "max_pairs": "above this, store only each page's strongest pairs",
        }.items():
            default = f"(default: {getattr(Options, option):,})"
            add(flag(option), type=int, metavar="N", help=f"{meaning} {default}")
        add("--all-pairs", action="store_true", help="store every pair, however many")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        from crawlproj.api import Study

        study = Study(options.name, database, analysis=options.analysis)
        if options.delete is not None:
            delete_analysis(database, study.crawl, options.delete)
            print(printable(f"Deleted the analysis {options.delete} of {options.name}."))
        elif options.list:
            stored = stored_analyses(database, study.crawl)
            print(json.dumps([row.summary for row in stored], indent=2) if options.json else list_analyses(stored))
        else:
            given = {field.name: getattr(options, field.name) for field in fields(Options)}
            chosen = {name: value for name, value in given.items() if value is not None}
            summary = study.analyze(scheduler=options.scheduler, **chosen)
            print(json.dumps(summary, indent=2) if options.json else describe(summary))
