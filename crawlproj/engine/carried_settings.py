"""Settings that a crawl keeps from its last run, so that carrying it on is no ruder and loses nothing."""

import logging

from scrapy import Spider
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from crawlproj.runtime.terminal import printable
from crawlproj.spiders.graph import GraphSpider
from crawlproj.store.crawls import find_crawl
from crawlproj.store.database import Database

logger = logging.getLogger(__name__)
PAUSES = ("DOWNLOAD_DELAY", "DOWNLOAD_DELAY_JITTER", "DELAY_FACTOR")
CHOICES = ("CONTACT", "URL_ALLOW", "URL_DENY")


def carry_settings_over(settings: BaseSettings, spider: Spider | None) -> None:
    """Take up the last run's values where this run has shorter pauses or none, unless it gives them with -s."""
    if not isinstance(spider, GraphSpider):
        return
    with Database(settings["DATABASE_URL"]) as database:
        crawl = find_crawl(database, spider.crawl)
    before = BaseSettings(crawl.settings if crawl and crawl.spider == spider.name else {})

    def given(name: str) -> bool:
        return settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"]

    names = [name for name in PAUSES if before.getfloat(name) > settings.getfloat(name) and not given("PRESET")]
    names += [name for name in CHOICES if before[name] and not settings[name]]
    names += ["KEEP_TEXT"] * (before.getbool("KEEP_TEXT") and not settings.getbool("KEEP_TEXT"))
    if carried := {name: before[name] for name in names if not given(name)}:
        settings.update(carried, "spider")
        listed = ", ".join(f"{name}={value}" for name, value in carried.items())
        logger.info("As in the last run, unless you give another value with -s: %s.", printable(listed))
