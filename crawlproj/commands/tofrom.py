import argparse
from pathlib import Path

from scrapy.settings import BaseSettings

from crawlproj.engine.command import PlainCommand
from crawlproj.runtime.terminal import count, printable


class Command(PlainCommand):
    """Turn ARC or WARC files into .tofrom link files, with no database.

    For each archive it writes NAME.tofrom, with a line for each link:

        Source URL|Destination URL|Anchor Text|Anchor Link|Hash of Contents|Byte offset in .dat file|

    and NAME.dat, the pages' contents, gzipped. SkippedURLs.log and FinalStats.log tell of the whole run.

    Example: crawlproj tofrom arcs/ links/ 0 1
    """

    usage = "SRC DEST COUNT HTML_ONLY"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("-?", action="help", help="the same as -h")
        parser.add_argument("source", metavar="SRC", type=Path, help="the folder of ARC or WARC files")
        parser.add_argument("destination", metavar="DEST", type=Path, help="the folder to write to")
        parser.add_argument("most", metavar="COUNT", type=_count, help="how many files to process; 0 for all")
        parser.add_argument("only_html", metavar="HTML_ONLY", choices=("0", "1"), help="1 for text/html only, else 0")

    def perform(self, settings: BaseSettings, options: argparse.Namespace) -> None:
        from crawlproj.commands.shared.archives import limits, reporting
        from crawlproj.formats.archives.filtering import Conversion, Filter, choose_archives

        paths = choose_archives(options.source, options.most)
        with reporting() as (stage, damages):
            conversion = Conversion(options.destination, Filter(*limits(settings), options.only_html == "1"), damages)
            conversion.run(paths, stage)
        totals = conversion.totals
        written = f"{count(totals.links, 'link')} of {count(totals.pages, 'page')} in {count(totals.files, 'archive')}"
        print(printable(f"Wrote {written} to {options.destination}; {totals.skipped.total():,} skipped."))
        damages.fail_if_any()


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of files, or 0 for all")
    return int(text)
