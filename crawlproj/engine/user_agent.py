"""The crawler's name: what it sends, and what robots.txt and meta tags address."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import useragent
from scrapy.settings import BaseSettings

from crawlproj.parsing.robots import robot_name


def user_agent(settings: BaseSettings) -> str:
    contact = settings["CONTACT"]
    return f"{settings['USER_AGENT']} (+{contact})" if contact else str(settings["USER_AGENT"])


def robot_name_from(settings: BaseSettings) -> str:
    return robot_name(settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"])


class UserAgentMiddleware(useragent.UserAgentMiddleware):
    """Scrapy's downloader middleware, with CONTACT added."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = super().from_crawler(crawler)
        middleware.user_agent = user_agent(crawler.settings)
        return middleware
