import argparse
from pathlib import Path

from crawlproj.engine.command import DatabaseCommand
from crawlproj.errors import UserError
from crawlproj.formats.exports import format_of, replacing
from crawlproj.runtime.terminal import printable
from crawlproj.store.crawls import get_crawl
from crawlproj.store.database import Database


class Command(DatabaseCommand):
    """Write a crawl's report: one HTML file that opens offline.

    It analyses the crawl first if that was never done, or again, with the same options, if the crawl has changed.

    Example: crawlproj report example -o example.html
    """

    usage = "NAME [-o FILE] [--analysis NAME]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the crawl")
        parser.add_argument("-o", dest="file", type=Path, help="where to write it (default: NAME-report.html)")
        parser.add_argument("--analysis", metavar="NAME", help="report on the analysis that has this name")

    def work(self, database: Database, options: argparse.Namespace) -> None:
        from crawlproj.api import Study
        from crawlproj.report.document import build_report, current_summary, file_name
        from crawlproj.report.subject import Subject

        study = Study(options.name, database, analysis=options.analysis)
        path = (options.file or Path()).expanduser().absolute()
        path = path / file_name(f"{options.name} {study.analysis}") if path.is_dir() else path
        if format_of(path) not in ("", ".html", ".htm"):
            raise UserError(
                f"A report is HTML, so it cannot be named {path.name}: end the name in .html. "
                "For a PDF, open that in a browser and print it."
            )
        with replacing(path) as file:  # opened first, so that a bad place is told before a long analysis
            summary = current_summary(study)
            file.write(build_report(Subject(database, get_crawl(database, options.name), summary)).encode())
        print(printable(f"The report is at {path.as_uri()}"))
