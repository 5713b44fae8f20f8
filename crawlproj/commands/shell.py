from scrapy.commands import shell

from crawlproj.engine.preview import PreviewCommand


class Command(PreviewCommand, shell.Command):
    """Scrapy's `shell`, with the crawl's manners and without its database."""
