from scrapy import Spider
from scrapy.commands import runspider

from crawlproj.commands.shared.crawling import run_spider
from crawlproj.engine.command import CrawlingCommand


class Command(CrawlingCommand, runspider.Command):
    def short_desc(self) -> str:
        return "Crawl with a spider from a file of your own"

    def long_desc(self) -> str:
        return f"{self.short_desc()}. Example: crawlproj runspider my_spider.py -a seeds=https://www.example.edu"

    def run_spider(self, spider: type[Spider] | str, arguments: dict[str, str]) -> None:
        run_spider(self, spider, arguments)
