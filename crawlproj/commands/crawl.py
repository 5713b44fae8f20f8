from scrapy.commands import crawl

from crawlproj.engine.spider_command import SpiderCommand


class Command(SpiderCommand, crawl.Command):
    def syntax(self) -> str:
        return "SPIDER -a seeds=URLS [-a domains=DOMAINS] [-a crawl=NAME] [-s SETTING=VALUE]"

    def short_desc(self) -> str:
        return "Start a crawl, or carry one on"

    def long_desc(self) -> str:
        return f"{self.short_desc()}. Example: crawlproj crawl domain -a seeds=https://www.example.edu"
