"""What robots meta tags and X-Robots-Tag headers ask, and what that means for a page."""

import re
from collections.abc import Iterable, Iterator

from crawlproj.items import Kind, Page, Skip
from crawlproj.parsing.extensions import IMAGES
from crawlproj.parsing.urls import extension_of

DIRECTIVES = (
    *("all", "none", "index", "noindex", "follow", "nofollow"),
    *("archive", "noarchive", "serve", "noserve", "noimageindex", "noimageclick"),
)
# A directive with a value, as in "max-image-preview: none", whose value is no directive and whose name is no robot.
_VALUED = re.compile(r"\b(?:max-[\w-]+|unavailable_after)\s*:\s*(?:[\w-]+,\s*(?=\d))?[^,;]*")
_WORD = re.compile(r"([^\s,;:]+)(\s*:)?")
LONGEST = 2_000  # characters of one value
NOFOLLOW, NOIMAGEINDEX = Skip("nofollow"), Skip("noimageindex")


def read_directives(values: Iterable[str], agent: str) -> list[str]:
    """Return the directives in these header values or meta contents that apply to the robot named `agent`."""
    words = {word for value in values for word in _addressed(value[:LONGEST].lower(), agent)}
    if "none" in words:
        words |= {"noindex", "nofollow"}
    return [directive for directive in DIRECTIVES if directive in words]


def _addressed(value: str, agent: str) -> Iterator[str]:
    ours = True
    for word, colon in _WORD.findall(_VALUED.sub("", value)):
        if colon:
            ours = word in (agent, "*", "robots")
        elif ours:
            yield word


def obey_directives(page: Page) -> None:
    """Mark the links that the page does not want followed, and drop the text that it does not want kept.

    A prohibition wins over any permission.
    """
    if page.redirect:
        return
    nofollow, noindex, no_images = (word in page.robots for word in ("nofollow", "noindex", "noimageindex"))
    if noindex:
        page.title = None
    for link in page.links:
        if nofollow or link.nofollow:
            link.nofollow, link.skip = True, NOFOLLOW
        elif no_images and (link.tag == "img" or extension_of(link.target) in IMAGES):
            link.skip = NOIMAGEINDEX
        elif no_images and link.kind == Kind.PAGE:
            link.kind = Kind.NOT_AN_IMAGE
        if noindex:
            link.anchor = ""
