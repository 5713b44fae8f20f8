"""When no component could tell the difference, requests skip Scrapy's engine, which costs a third of a crawl's time.

They still go through the same downloader, spider and record. Any pipeline, middleware, feed or signal handler of the
user's, or a spider with its own `parse`, turns the shortcut off.
"""

import logging

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions.closespider import CloseSpider
from scrapy.utils.conf import build_component_list
from scrapy.utils.misc import load_object

from crawlproj.engine.internals import receivers
from crawlproj.middlewares.rule import Rule
from crawlproj.spiders.graph import GraphSpider

NEEDING_THE_ENGINE = (
    "FEEDS",
    "CLOSESPIDER_ITEMCOUNT",
    "CLOSESPIDER_ERRORCOUNT",
    "CLOSESPIDER_TIMEOUT_NO_ITEM",
    "CLOSESPIDER_PAGECOUNT_NO_ITEM",
    "HTTPCACHE_ENABLED",
)
FOR_EACH_REQUEST = (signals.response_received, signals.item_scraped, signals.scheduler_empty)


def only_our_components(crawler: Crawler) -> bool:
    settings, spider = crawler.settings, crawler.spider
    if not isinstance(spider, GraphSpider) or type(spider).parse is not GraphSpider.parse:
        return False
    if any(settings[name] for name in NEEDING_THE_ENGINE) or settings["LOG_LEVEL"] in ("DEBUG", logging.DEBUG):
        return False
    components = {
        name: [load_object(path) for path in build_component_list(settings[name])]
        for name in ("SPIDER_MIDDLEWARES", "DOWNLOADER_MIDDLEWARES", "EXTENSIONS", "ITEM_PIPELINES")
    }
    foreign = [cls for found in components.values() for cls in found if not cls.__module__.startswith("crawlproj.")]
    plain_rules = all(issubclass(cls, Rule) and not hasattr(cls, "process_spider_output") for cls in foreign)
    return plain_rules and [cls.__name__ for cls in components["ITEM_PIPELINES"]] == ["PostgresPipeline"]


def may_skip_engine(crawler: Crawler) -> bool:
    listeners = (
        getattr(handler, "__self__", None) for signal in FOR_EACH_REQUEST for handler in receivers(crawler, signal)
    )
    return only_our_components(crawler) and all(isinstance(listener, CloseSpider) for listener in listeners)
