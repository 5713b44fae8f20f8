from scrapy.commands import runspider

from crawlproj.engine.spider_command import SpiderCommand


class Command(SpiderCommand, runspider.Command):
    def short_desc(self) -> str:
        return "Crawl with a spider from a file of your own"

    def long_desc(self) -> str:
        return f"{self.short_desc()}. Example: crawlproj runspider my_spider.py -a seeds=https://www.example.edu"
