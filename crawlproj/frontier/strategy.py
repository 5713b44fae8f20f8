"""The interface of a ranking of links that follows the crawl, and may change its mind about a URL that waits."""

from typing import TYPE_CHECKING

from crawlproj.frontier.limiter import Funnel
from crawlproj.items import Link, Page, Target

if TYPE_CHECKING:
    from crawlproj.frontier.frontier import Frontier


class Guide:
    """A spider's `ranking` may return one in place of a plain function."""

    funnel: Funnel | None = None  # without one, every site is fetched from as soon as it has rested

    def __call__(self, page: Page, link: Link) -> float:
        """Return the priority with which a link is offered. Asked after `see`."""
        return 0.0

    async def open(self, frontier: Frontier) -> None:
        """Get ready. No page is fetched until this returns."""

    def see(self, target: Target, page: Page) -> None:
        """Hear of a page as it enters the batch, so that whatever is added to the batch commits with it."""

    def before_commit(self, last: bool) -> None:
        """Add to the batch, such as new `priorities`. The last call comes even if `open` failed."""

    async def after_commit(self) -> None:
        """Read from the record what others have added."""
