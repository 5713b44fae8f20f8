"""Commands that look at pages and store nothing: `shell`, `fetch`, `view`, `parse` and `check`."""

from argparse import Namespace

from scrapy.commands import ScrapyCommand
from scrapy.core.scheduler import Scheduler
from scrapy.settings import BaseSettings
from scrapy.spiderloader import get_spider_loader

from crawlproj.engine.command import plain_failure, prepare_process


class PreviewScheduler(Scheduler):
    """Scrapy's own scheduler, in memory. With it no database is opened, and no link is followed unasked."""


def is_preview(settings: BaseSettings) -> bool:
    return settings["SCHEDULER"] is PreviewScheduler


class PreviewCommand(ScrapyCommand):
    """Goes before one of Scrapy's commands among a class's bases."""

    def process_options(self, args: list[str], opts: Namespace) -> None:
        super().process_options(args, opts)
        assert self.settings is not None
        queue = "scrapy.pqueues.ScrapyPriorityQueue"
        self.settings.update({"SCHEDULER": PreviewScheduler, "JOBDIR": None}, "cmdline")
        self.settings.set("SCHEDULER_PRIORITY_QUEUE", queue, "command")
        name, loader = getattr(opts, "spider", None), get_spider_loader(self.settings)
        prepare_process(self.settings, loader.load(name) if name and name in loader.list() else None)

    def run(self, args: list[str], opts: Namespace) -> None:
        with plain_failure(self):
            super().run(args, opts)  # type: ignore[safe-super]
