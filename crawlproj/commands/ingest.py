import argparse
import sys
from pathlib import Path

from crawlproj.command import DatabaseCommand
from crawlproj.formats.delimited import SEPARATORS
from crawlproj.store.database import Database
from crawlproj.terminal import count, printable


class Command(DatabaseCommand):
    """Load edge lists as a graph to analyse.

    A file has a source and a target on each line, and may be compressed. Loading it twice changes nothing.

    Example: crawlproj ingest example links.tsv.gz
    """

    usage = "NAME FILE... [--columns SOURCE,TARGET] [--separator NAME]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the graph to make or add to")
        parser.add_argument("files", metavar="FILE", nargs="+", type=Path)
        parser.add_argument("--columns", type=_two, metavar="SOURCE,TARGET", help="by heading, or by number from 1")
        parser.add_argument("--separator", choices=SEPARATORS, help="between columns (default: found from the file)")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        ingest_edge_lists(database, options.files, options)


def _two(text: str) -> tuple[str, str]:
    columns = [column.strip() for column in text.split(",")]
    if len(columns) != 2 or not all(columns) or columns[0] == columns[1]:
        raise argparse.ArgumentTypeError(f"{text!r} is not two columns, like citing,cited or 2,3")
    return columns[0], columns[1]


def ingest_edge_lists(database: Database, paths: list[Path], options: argparse.Namespace) -> None:
    """Every file is read before anything is stored, so a bad one changes nothing."""
    from crawlproj.analysis.stages import shown_stages
    from crawlproj.formats.edge_lists import EdgeList
    from crawlproj.store.edge_lists import add_edges

    edges = EdgeList()
    with shown_stages() as stage:
        for path in paths:
            stage(printable(f"Reading {path}"))
            pairs, lines = edges.read(path, options.columns, options.separator)
            notes = [count(lines, "edge")] + [count(pairs.comments, "comment line")] * bool(pairs.comments)
            notes += [f"the header {' | '.join(pairs.header)[:80]}"] * bool(pairs.header)
            print(printable(f"{path} has {', '.join(notes)}."), file=sys.stderr)
        stage("Storing the graph")
        labels = edges.labels
        added, links = add_edges(database, options.name, labels, *edges.ends)
    read = f"{count(len(labels), 'node')} and {count(links, 'link')}"
    print(f"Loaded {read} into {options.name}." if added else f"{options.name} already has these {read}.")
