from crawlproj.items import Page, Target
from crawlproj.middlewares.rule import Rule
from crawlproj.parsing.directives import NOFOLLOW, obey_directives
from crawlproj.parsing.html import Document


class RobotsMetaMiddleware(Rule):
    """Obeys robots meta tags, X-Robots-Tag and rel=nofollow."""

    reason = NOFOLLOW.reason

    def review(self, page: Page, document: Document | None, target: Target) -> None:
        obey_directives(page)
