from scrapy import Spider
from scrapy.commands import crawl

from crawlproj.commands.shared.crawling import run_spider
from crawlproj.engine.command import CrawlingCommand


class Command(CrawlingCommand, crawl.Command):
    def syntax(self) -> str:
        return "SPIDER -a seeds=URLS [-a domains=DOMAINS] [-a crawl=NAME] [-s SETTING=VALUE]"

    def short_desc(self) -> str:
        return "Start a crawl, or carry one on"

    def long_desc(self) -> str:
        return f"{self.short_desc()}. Example: crawlproj crawl domain -a seeds=https://www.example.edu"

    def run_spider(self, spider: type[Spider] | str, arguments: dict[str, str]) -> None:
        run_spider(self, spider, arguments)
