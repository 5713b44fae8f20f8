import argparse
import sys
from pathlib import Path

from scrapy.settings import BaseSettings

from crawlproj.engine.command import DatabaseCommand
from crawlproj.errors import UserError
from crawlproj.formats.separators import SEPARATORS
from crawlproj.runtime.terminal import count, printable
from crawlproj.store.crawls import delete_crawl
from crawlproj.store.database import Database


class Command(DatabaseCommand):
    """Load web archives or edge lists, to analyse them as a crawl.

    Archives are ARC, WARC, WAT and .tofrom files, or folders of them. An edge list has a source and a target on each
    line. Either may be compressed. Loading a file twice changes nothing, and an interrupted run carries on.

    Example: crawlproj ingest example warcs/
    """

    usage = "NAME FILE... [--columns SOURCE,TARGET[,WEIGHT]] [--separator NAME]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the crawl to make or add to")
        parser.add_argument("files", metavar="FILE", nargs="+", type=Path)
        parser.add_argument(
            "--columns",
            type=_columns,
            metavar="SOURCE,TARGET[,WEIGHT]",
            help="of an edge list: by heading, or by number from 1",
        )
        parser.add_argument("--separator", choices=SEPARATORS, help="between columns (default: found from the file)")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        from crawlproj.formats.archives.files import find_archives

        assert self.settings is not None
        if not (archives := find_archives(options.files)):
            ingest_edge_lists(database, options.files, options)
        elif options.columns or options.separator:
            raise UserError("--columns and --separator are for edge lists: leave them out to load archives.")
        else:
            ingest_archives(database, options.name, archives, self.settings)


def _columns(text: str) -> tuple[str, ...]:
    columns = tuple(column.strip() for column in text.split(","))
    if len(columns) not in (2, 3) or not all(columns) or len(set(columns)) < len(columns):
        raise argparse.ArgumentTypeError(f"{text!r} is not two columns or three, like citing,cited or 2,3,5")
    return columns


def ingest_edge_lists(database: Database, paths: list[Path], options: argparse.Namespace) -> None:
    """Every file is read before anything is stored, so a bad one changes nothing."""
    from crawlproj.formats.edge_lists import EdgeList
    from crawlproj.graph.disk import files_in
    from crawlproj.runtime.stages import shown_stages
    from crawlproj.services.scratch import scratch_folder
    from crawlproj.store.importing.edge_lists import add_edges

    with files_in(scratch_folder()), shown_stages() as stage:
        edges = EdgeList()
        for path in paths:
            stage(printable(f"Reading {path}"))
            pairs, lines, weights = edges.read(path, options.columns, options.separator)
            notes = [count(lines, "edge")] + [count(pairs.comments, "comment line")] * bool(pairs.comments)
            notes += [f"the header {' | '.join(pairs.header)[:80]}"] * bool(pairs.header)
            notes += [] if weights is None else [f"weights in column {weights + 1}"]
            print(printable(f"{path} has {', '.join(notes)}."), file=sys.stderr)
        stage("Storing the graph")
        labels = edges.labels
        added, links = add_edges(database, options.name, labels, *edges.ends, edges.weights)
    read = f"{count(len(labels), 'node')} and {count(links, 'link')}"
    print(f"Loaded {read} into {options.name}." if added else f"{options.name} already has these {read}.")


def ingest_archives(database: Database, name: str, paths: list[Path], settings: BaseSettings) -> None:
    from crawlproj.commands.shared.archives import limits, reporting
    from crawlproj.formats.archives.captures import CaptureReader
    from crawlproj.formats.archives.loading import Loader
    from crawlproj.store.importing.archives import begin_ingest, end_ingest
    from crawlproj.store.queries.status import counts

    reader, size_limit = limits(settings, feeds=True)
    keep_text = settings.getbool("KEEP_TEXT")
    used = {"KEEP_TEXT": keep_text, "LINK_LIMIT": reader.link_limit, "DOWNLOAD_MAXSIZE": size_limit}
    crawl = begin_ingest(database, name, used)
    with reporting() as (stage, damages):
        loader = Loader(database, CaptureReader(crawl.id, reader, size_limit, keep_text), damages)
        loader.load(paths, stage)
        end_ingest(database, crawl.id)
    tally, held = loader.tally, counts(database, crawl.id)
    if not (held.pages or damages.number):
        delete_crawl(database, crawl)
        raise UserError("These files hold no page: give ARC, WARC or WAT files with responses from http or https URLs.")
    news = f"Loaded {count(tally.new, 'new capture')}" if tally.new else "Nothing was new"
    print(f"{news}: {name} has {count(held.pages, 'page')} and {count(held.links, 'link')}.")
    if tally.waiting:
        print(f"The original is missing for {count(tally.waiting, 'revisit record')}: ingest the earlier archives too.")
    damages.fail_if_any()
