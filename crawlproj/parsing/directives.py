"""What robots meta tags and X-Robots-Tag headers ask, and what that means for a page."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from crawlproj.items import Kind, Page, Skip
from crawlproj.parsing.extensions import IMAGES
from crawlproj.parsing.urls import extension_of

DIRECTIVES = (
    *("all", "none", "index", "noindex", "follow", "nofollow"),
    *("archive", "noarchive", "serve", "noserve", "noimageindex", "noimageclick", "nosnippet"),
)
# A directive with a value, as in "max-image-preview: none", whose value is no directive and whose name is no robot.
# A date has spaces, colons and commas of its own. It ends where a directive or another robot's name begins.
_DATE = rf"(?:(?!\b(?:{'|'.join(DIRECTIVES)})\b|\b[a-z][a-z_-]{{3,40}}\s*:)[^;])*"
_TOKEN = re.compile(
    rf"(?P<limit>max-[\w-]+)\s*[:=]\s*(?P<value>[^\s,;]*)|unavailable_after\s*:(?P<date>{_DATE})"
    r"|(?P<word>[^\s,;:]+)(?P<colon>\s*:)?"
)
LONGEST = 2_000  # characters of one value
NOFOLLOW, NOIMAGEINDEX = Skip("nofollow"), Skip("noimageindex")


def read_directives(values: Iterable[str], agent: str) -> list[str]:
    """Return the directives in these header values or meta contents that apply to the robot named `agent`.

    Of those with a value the strictest counts, spelt as `max-snippet:80` or `unavailable_after:2030-01-31T12:00:00Z`.
    """
    tokens = [token for value in values for token in _addressed(value[:LONGEST].lower(), agent)]
    words = {token["word"] for token in tokens}
    if "none" in words:
        words |= {"noindex", "nofollow"}
    directives = [directive for directive in DIRECTIVES if directive in words]
    limits = [token["value"] for token in tokens if token["limit"] == "max-snippet"]
    if lengths := [int(limit) for limit in limits if re.fullmatch("[0-9]{1,9}", limit)]:  # -1 is no limit
        directives.append(f"max-snippet:{min(lengths)}")
    if dates := [date for token in tokens if token["date"] and (date := _date(token["date"]))]:
        directives.append(f"unavailable_after:{min(dates).replace(tzinfo=None).isoformat(timespec='seconds')}Z")
    return directives


def strictest(directives: Iterable[str]) -> list[str]:
    """Merge directives that `read_directives` gave."""
    return read_directives(directives, "*")


def _addressed(value: str, agent: str) -> Iterator[re.Match[str]]:
    ours = True
    for token in _TOKEN.finditer(value):
        if token["colon"]:
            ours = token["word"] in (agent, "*", "robots")
        elif ours:
            yield token


def _date(written: str) -> datetime | None:
    """Read a date of ISO 8601, RFC 822 or RFC 850, in UTC unless it has a zone. A day alone means its start."""
    written = written.upper().strip(", \t\r\n")
    with suppress(ValueError, OverflowError):
        if re.match(r"\d{4}", written):
            date = datetime.fromisoformat(re.sub(r" (?:UTC|GMT)$", "", written.partition(",")[0]))
        else:
            date = parsedate_to_datetime(written if ":" in written else f"{written} 00:00")
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    return None


def obey_directives(page: Page) -> None:
    """Mark the links that the page does not want followed, and drop the text that it does not want kept.

    A prohibition wins over any permission.
    """
    if page.redirect:
        return
    nofollow, noindex, no_images = (word in page.robots for word in ("nofollow", "noindex", "noimageindex"))
    if noindex:
        page.title, page.fields = None, {}
    for link in page.links:
        if nofollow or link.nofollow:
            link.nofollow, link.skip = True, NOFOLLOW
        elif no_images and (link.tag == "img" or extension_of(link.target) in IMAGES):
            link.skip = NOIMAGEINDEX
        elif no_images and link.kind == Kind.PAGE:
            link.kind = Kind.NOT_AN_IMAGE
        if noindex:
            link.anchor, link.caption = "", None


def may_be_archived(robots: Collection[str], verdict: str | None) -> bool:
    return "noarchive" not in robots and verdict != "offensive"


def text_may_be_kept(robots: Collection[str], verdict: str | None) -> bool:
    return "noindex" not in robots and "noarchive" not in robots and verdict in (None, "kept")
