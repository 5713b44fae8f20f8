from scrapy.commands import fetch

from crawlproj.engine.preview import PreviewCommand


class Command(PreviewCommand, fetch.Command):
    """Scrapy's `fetch`, with the crawl's manners and without its database."""
