"""The bases of our commands: arguments parsed strictly, and failure told in one sentence.

They are not under `commands/`, since Scrapy takes every such class there for a command.
"""

import argparse
import asyncio
import logging
import os
import re
import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from inspect import cleandoc
from io import TextIOWrapper

import psycopg2
from scrapy import Spider
from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawlproj.engine.internals import RunsSpider
from crawlproj.errors import UserError, one_line
from crawlproj.focus.model_files import name_folder
from crawlproj.runtime.terminal import printable
from crawlproj.store.database import Database


@contextmanager
def plain_failure(command: ScrapyCommand) -> Iterator[None]:
    """Turn a failure that the user can cure into a sentence and an exit status."""
    try:
        yield
    except UserError as error:
        print(printable(error), file=sys.stderr)
        command.exitcode = 1
    except psycopg2.OperationalError as error:
        print(printable(f"The database failed ({one_line(error)}): see to that, then try again."), file=sys.stderr)
        command.exitcode = 1
    except KeyboardInterrupt:
        command.exitcode = 130
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        command.exitcode = 141


def date_argument(text: str) -> datetime:
    """Read an ISO date or time, local unless it says otherwise, or an age such as `7d` or `12h`."""
    if age := re.fullmatch(r"(\d{1,5})([dh])", text):
        return datetime.now(UTC) - timedelta(hours=int(age[1]) * (24 if age[2] == "d" else 1))
    try:
        return datetime.fromisoformat(text).astimezone(UTC)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 2027-01-31, 2027-01-31T14:00 or 7d") from None


class PlainCommand(ScrapyCommand):
    """A command that runs no crawl. Its docstring is its help, and `usage` its syntax."""

    requires_crawler_process = False
    usage = ""

    def syntax(self) -> str:
        return self.usage

    def short_desc(self) -> str:
        return self.long_desc().partition("\n")[0].rstrip(".")

    def long_desc(self) -> str:
        return cleandoc(self.__doc__ or "")

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.formatter_class = argparse.RawDescriptionHelpFormatter
        parser.usage = f"crawlproj {type(self).__module__.rpartition('.')[2]} {self.usage}"
        self.add_arguments(parser)
        super().add_options(parser)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Declare the command's own arguments and options."""

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if args:
            raise UsageError(f"unrecognized arguments: {' '.join(args)}")
        assert self.settings is not None
        name_folder(self.settings["SENTENCE_MODEL"])
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # the terminal may not have every script
        with plain_failure(self):
            self.perform(self.settings, opts)
            sys.stdout.flush()

    @abstractmethod
    def perform(self, settings: BaseSettings, options: argparse.Namespace) -> None:
        """Do the command's job. Every command's module is imported at each start, so import heavy libraries here."""


class DatabaseCommand(PlainCommand):
    """A command that works on the database."""

    def perform(self, settings: BaseSettings, options: argparse.Namespace) -> None:
        with Database(settings["DATABASE_URL"]) as database:
            self.work(database, options)

    @abstractmethod
    def work(self, database: Database, options: argparse.Namespace) -> None:
        """Do the command's job, as `perform` would."""


class CrawlingCommand(RunsSpider):
    """A command that runs one spider. It makes the crawler process itself, once the spider's settings are known."""

    requires_crawler_process = False
    words: list[str]  # the command's name and positional arguments, with which further workers are started

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        self.words = [type(self).__module__.rpartition(".")[2], *args]


def prepare_process(settings: BaseSettings, spider: type[Spider] | None) -> None:
    """Settle what Scrapy reads when it makes the crawler process, which is before it asks the spider."""
    wanted = settings.copy()
    if spider:
        spider.update_settings(wanted)
    # Other people's download handlers, scrapy-playwright among them, count on the reactor that Scrapy usually has.
    handlers = wanted.getdict("DOWNLOAD_HANDLERS") or wanted.getdict("DOWNLOAD_HANDLERS_BY_NAME")
    if handlers or wanted.getbool("TWISTED_REACTOR_ENABLED"):
        settings.set("TWISTED_REACTOR_ENABLED", True, "project")
    if loop := settings["ASYNCIO_EVENT_LOOP"]:
        # Scrapy would first make a default loop and drop it unclosed, which can print a traceback at exit.
        asyncio.set_event_loop(load_object(loop)())
    if settings["LOG_LEVEL"] in ("INFO", logging.INFO):  # leave out Scrapy's lists of components and stats
        settings["LOG_LEVELS"].set("scrapy", "WARNING", "default")
