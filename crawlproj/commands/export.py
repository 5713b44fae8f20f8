import argparse
import sys
from pathlib import Path

from crawlproj.engine.command import DatabaseCommand, date_argument
from crawlproj.errors import UserError
from crawlproj.formats.exports import WRITERS, check_format, export, export_network, format_of
from crawlproj.formats.networks import NETWORK_WRITERS, Network
from crawlproj.runtime.terminal import count
from crawlproj.store.analysis.names import AnalysisKey
from crawlproj.store.crawls import Crawl, get_crawl
from crawlproj.store.database import Database
from crawlproj.store.queries.tables import NETWORKS, RESULTS, VIEWS, open_network, open_table, with_field_columns


class Command(DatabaseCommand):
    """Write one of a crawl's tables to a file.

    A table of the analysis, or a network (.graphml, .gexf), analyses the crawl first if that was never done.

    Example: crawlproj export example links -o links.csv.gz
    """

    usage = "NAME TABLE [-o FILE] [--as-of DATE] [--analysis NAME]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the crawl")
        parser.add_argument("table", metavar="TABLE", help=f"{', '.join(VIEWS)}; or graph, for a Parquet folder")
        parser.add_argument(
            "-o",
            dest="file",
            type=Path,
            help=f"ending in {' '.join([*WRITERS, *NETWORK_WRITERS])}, or those and .gz (default: print CSV)",
        )
        parser.add_argument("--as-of", type=date_argument, metavar="DATE", help="the table as it stood then")
        parser.add_argument("--analysis", metavar="NAME", default="", help="read the analysis that has this name")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        crawl, name, file = get_crawl(database, options.name), options.table, options.file
        if name == "graph":
            _export_graph(database, crawl, options)
            return
        table = open_table(database, crawl, name, options.as_of, options.analysis)
        if file:
            check_format(file)
        if file and format_of(file) in NETWORK_WRITERS:
            if name not in NETWORKS:
                raise UserError(f"The table {name} is not a network: export one of {', '.join(NETWORKS)}.")
            _refuse_as_of(options)
            _ensure_analysis(database, crawl.name, options.analysis)
            network = Network(
                *open_network(database, crawl, NETWORKS[name], options.analysis), directed=name != "cocitations"
            )
            written = count(export_network(network, file), "edge")
        else:
            if name in RESULTS:
                _ensure_analysis(database, crawl.name, options.analysis)
            elif options.analysis:
                raise UserError(f"The table {name} belongs to the crawl, not to an analysis: leave out --analysis.")
            if not (file and format_of(file) == ".jsonl"):
                table = with_field_columns(table, crawl)
            written = count(export(table, file), "row")
        if file:
            print(f"Wrote {written} to {file}.", file=sys.stderr)


def _export_graph(database: Database, crawl: Crawl, options: argparse.Namespace) -> None:
    from crawlproj.formats.parquet_folder import check_folder, export_folder

    if not (folder := options.file) or format_of(folder) in {*WRITERS, *NETWORK_WRITERS} - {".parquet"}:
        raise UserError("The graph is written as a folder: name one with -o, or export edges for a single file.")
    _refuse_as_of(options)
    check_folder(folder)
    _ensure_analysis(database, crawl.name, options.analysis)
    table = open_network(database, crawl, "edges", options.analysis)[0]
    nodes, edges = export_folder(table, AnalysisKey(crawl.id, options.analysis), folder)
    print(f"Wrote {count(nodes, 'node')} and {count(edges, 'edge')} to {folder}.", file=sys.stderr)


def _refuse_as_of(options: argparse.Namespace) -> None:
    if options.as_of:
        raise UserError("A network is that of the last analysis: give --as-of to `analyze`, then export.")


def _ensure_analysis(database: Database, name: str, analysis: str) -> None:
    from crawlproj.api import Study

    study = Study(name, database, analysis=analysis or None)
    if "cut" not in study.summary():
        print(
            "This analysis is of the raw graph, by an earlier version: `crawlproj analyze` renews it.", file=sys.stderr
        )
    elif study.is_stale():
        print("The crawl has changed since this analysis: `crawlproj analyze` renews it.", file=sys.stderr)
