from scrapy.commands import check

from crawlproj.engine.preview import PreviewCommand


class Command(PreviewCommand, check.Command):
    """Scrapy's `check`, with the crawl's manners and without its database."""
