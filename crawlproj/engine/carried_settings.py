"""The settings that are stored with a crawl, and those that a resumed crawl keeps, such as its delay."""

import logging
from typing import Any

from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from crawlproj.engine.interfaces import YieldsPages
from crawlproj.engine.settings_check import DEFAULTS
from crawlproj.runtime.terminal import printable
from crawlproj.store.crawls import find_crawl
from crawlproj.store.database import Database

logger = logging.getLogger(__name__)
PAUSES = ("DOWNLOAD_DELAY", "DOWNLOAD_DELAY_JITTER", "DELAY_FACTOR")
CHOICES = ("CONTACT", "URL_ALLOW", "URL_DENY")


def carry_settings_over(settings: BaseSettings, crawler: Crawler) -> None:
    """Take up the last run's values where this run has shorter pauses or none, unless it gives them with -s."""
    if not isinstance(crawler.spider, YieldsPages):
        return
    definition = crawler.spider.definition()
    with Database(settings["DATABASE_URL"]) as database:
        crawl = find_crawl(database, definition.name)
    before = BaseSettings(crawl.settings if crawl and crawl.spider == definition.spider else {})

    def given(name: str) -> bool:
        return settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"]

    names = [name for name in PAUSES if before.getfloat(name) > settings.getfloat(name) and not given("PRESET")]
    names += [name for name in CHOICES if before[name] and not settings[name]]
    names += ["KEEP_TEXT"] * (before.getbool("KEEP_TEXT") and not settings.getbool("KEEP_TEXT"))
    if carried := {name: before[name] for name in names if not given(name)}:
        settings.update(carried, "spider")
        listed = ", ".join(f"{name}={value}" for name, value in carried.items())
        logger.info("As in the last run, unless you give another value with -s: %s.", printable(listed))


def recorded_settings(settings: BaseSettings) -> dict[str, Any]:
    """Return the settings that shape a crawl, for its record. None that may hold a password is among them."""
    plain = (name for name in DEFAULTS if not name.endswith("_URL") and not isinstance(DEFAULTS[name], dict))
    return {
        name: value if isinstance(value := settings[name], int | float | list | None) else str(value) for name in plain
    }
