from scrapy.commands import view

from crawlproj.engine.preview import PreviewCommand


class Command(PreviewCommand, view.Command):
    """Scrapy's `view`, with the crawl's manners and without its database."""
