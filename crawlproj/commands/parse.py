from scrapy.commands import parse

from crawlproj.engine.preview import PreviewCommand


class Command(PreviewCommand, parse.Command):
    """Scrapy's `parse`, with the crawl's manners and without its database."""
