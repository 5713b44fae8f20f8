from scrapy.crawler import Crawler

from crawlproj.items import Kind, Skip, Target
from crawlproj.middlewares.rule import Rule
from crawlproj.parsing.urls import extension_of

BINARY = Skip("extension")


class ExtensionMiddleware(Rule):
    """Leaves alone the URLs whose extension, one of BINARY_EXTENSIONS, promises something other than a page."""

    reason = BINARY.reason
    limits_following = True

    def __init__(self, crawler: Crawler) -> None:
        listed = {word.strip(". ").lower() for word in crawler.settings.getlist("BINARY_EXTENSIONS")}
        listed -= {"pdf"} if crawler.settings.getbool("READ_PDF") else set()
        self._extensions = listed - {""} - getattr(crawler.spider, "wanted_extensions", frozenset())
        self.setup = sorted(self._extensions)

    def judge(self, target: Target) -> Skip | None:
        binary = extension_of(target.url) in self._extensions and target.request is None  # unless a spider asked
        return BINARY if binary and target.kind <= Kind.PAGE and not target.is_seed else None
