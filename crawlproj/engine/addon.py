"""The Scrapy add-on: it settles and checks the settings, and puts our components in place of those they replace."""

import logging
from typing import Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawlproj.download.handlers.tls import tls_options
from crawlproj.engine.definition import definition_of
from crawlproj.engine.kept_settings import Restored, restore_settings
from crawlproj.engine.preview import is_preview
from crawlproj.engine.settings_check import DEFAULTS, PRESETS, check_settings
from crawlproj.engine.unsupported_settings import ineffective_settings
from crawlproj.errors import UserError
from crawlproj.runtime.terminal import printable

logger = logging.getLogger(__name__)
COMPONENTS = ("SPIDER_MIDDLEWARES", "DOWNLOADER_MIDDLEWARES", "ITEM_PIPELINES", "EXTENSIONS")
# Scrapy's components whose job is done by one of ours. All others stay.
REPLACED = (
    "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware",
    "scrapy.downloadermiddlewares.cookies.CookiesMiddleware",
    "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware",
    "scrapy.downloadermiddlewares.useragent.UserAgentMiddleware",
    "scrapy.extensions.logstats.LogStats",
    "scrapy.extensions.spiderstate.SpiderState",
    "scrapy.extensions.throttle.AutoThrottle",
    "scrapy.spidermiddlewares.depth.DepthMiddleware",
    "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware",
)
# These would turn themselves off without their setting, but only after a slow import.
SWITCHED = {
    "scrapy.downloadermiddlewares.httpcache.HttpCacheMiddleware": "HTTPCACHE_ENABLED",
    "scrapy.extensions.feedexport.FeedExporter": "FEEDS FEED_URI",
    "scrapy.extensions.remote_control.RemoteControl": "REMOTE_CONTROL_ENABLED",
    "scrapy.extensions.telnet.TelnetConsole": "TWISTED_REACTOR_ENABLED",
}
HTTP_HANDLER = "crawlproj.download.handlers.http.HttpDownloadHandler"


class Addon:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self.restored: Restored | None = None  # for a crawl that is recorded

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: BaseSettings) -> None:
        spider, restored = self._crawler.spidercls, None
        if not is_preview(settings):
            restored = restore_settings(settings, spider, definition_of(self._crawler))
            if restored.carried:
                spider.update_settings(settings)  # it may derive settings from those
        _apply_preset(settings)
        check_settings(settings)
        self.restored = restored and restored.settled(settings)
        tls_options(settings)  # Scrapy would only log a handler's refusal of them
        for sentence in ineffective_settings(settings):
            logger.warning("%s", printable(sentence))
        _install_components(settings)
        if not is_preview(settings):
            _check_components(settings)


def _apply_preset(settings: BaseSettings) -> None:
    if name := settings["PRESET"]:
        if name.lower() not in PRESETS:
            raise UserError(f"There is no preset named {name!r}: choose one of {', '.join(PRESETS)}.")
        for setting, value in PRESETS[name.lower()].items():
            settings.set(setting, value, "project")


def _install_components(settings: BaseSettings) -> None:
    # A spider's own list would otherwise replace ours, and with it the rules and the database.
    for name in COMPONENTS:
        for component, order in DEFAULTS[name].items():
            settings.setdefault_in_component_priority_dict(name, load_object(component), order)
    handlers = dict.fromkeys(("http", "https"), HTTP_HANDLER) | settings.getdict("DOWNLOAD_HANDLERS")
    settings.set("DOWNLOAD_HANDLERS", handlers, settings.getpriority("DOWNLOAD_HANDLERS") or "project")

    unused = {path for path, switches in SWITCHED.items() if not any(settings[name] for name in switches.split())}
    unused.update(REPLACED[1:] if is_preview(settings) else REPLACED)  # a preview has no scope but `allowed_domains`
    for base in (settings[f"{name}_BASE"] for name in COMPONENTS):
        base.update(dict.fromkeys(unused.intersection(base)))


def _check_components(settings: BaseSettings) -> None:
    for name, job in (("SCHEDULER", "keeps the crawl in PostgreSQL"), ("DOWNLOADER", "keeps the pauses")):
        # To `issubclass`, any class with a scheduler's methods is a subclass of any scheduler.
        if load_object(f"crawlproj.engine.{name.lower()}.{name.title()}") not in load_object(settings[name]).__mro__:
            raise UserError(f"{name} cannot be replaced, since crawlproj's {job}: subclass that, or use a middleware.")
    pipelines = [load_object(path) for path, order in settings.getdict("ITEM_PIPELINES").items() if order is not None]
    if not any(issubclass(cls, load_object("crawlproj.pipelines.postgres.PostgresPipeline")) for cls in pipelines):
        raise UserError("PostgresPipeline cannot be turned off, since links are followed from the database.")
