"""Recognise the endless parts of a site, by their URLs and by pages that say nothing new."""

import re
from collections import Counter

from crawlproj.items import Kind, Link, Page, Skip
from crawlproj.parsing.html import Document
from crawlproj.parsing.urls import origin_of, path_of
from crawlproj.runtime.cache import RecentCache

MOST_REPEATS = 3  # of one path segment or parameter
# A URL that ends in a date, or has one in its query, with nothing but words such as "day" beside it.
_YEAR = r"[12]\d{3}"
_DATED = re.compile(
    rf"(?:[/=_-]{_YEAR}(?:[-/_.][wW]?\d\d?){{1,2}}|[/=](?:19|2\d)\d\d[01]\d(?:[0-3]\d)?|[/=]\d\d?[-/.]\d\d?[-/.]{_YEAR})"
    rf"(?:/(?:day|week|month|list|index))?(?:\.[a-z]+|/)?(?:$|[?&])|[?&][\w%-]{{0,30}}(?:year|month|week|day|date|cal)[\w%-]{{0,15}}=-?\d|[?&]y={_YEAR}"
    rf"|(?:calendar|events?)[^?]{{0,60}}/{_YEAR}(?:/[a-z]*)?/?$",
    re.IGNORECASE,
)
_NOT_LETTERS = re.compile(r"[\W\d_]+")
ENDLESS = {
    "calendar": Skip("trap", "only empty pages of a calendar link to it"),
    "query": Skip("trap", "only pages that repeat others with another query link to it"),
    "path": Skip("trap", "only pages that repeat those in the folders above link to it"),
}


def repetition(url: str) -> str | None:
    """Return the path segment or parameter that a URL repeats as only a loop would, if any."""
    if url.count("/") <= MOST_REPEATS + 2 and url.count("&") < MOST_REPEATS:
        return None
    segments = [segment for segment in path_of(url).split("/") if not segment.isdigit()]  # /0/0/0/0/ is a real path
    parts = [*filter(None, segments), *filter(None, url.partition("?")[2].replace("amp;", "").split("&"))]
    if len(parts) - len(set(parts)) < MOST_REPEATS:
        return None
    part, times = Counter(parts).most_common(1)[0]
    # A tree of initials, such as /a/a/a/a/aardvark, is real too.
    return part if times > MOST_REPEATS * (2 if len(part) == 1 else 1) else None


class EchoWatch:
    """Limits how far a site can lead a crawl from pages that only repeat earlier ones.

    Equal content alone is no trap, for a mirror has it. A page is an echo if it reads the same as
    - another page on the same path, with another query (filters, unknown session ids), or
    - two pages in folders above it (relative links that deepen for ever), or
    - but for its numbers, another page whose URL is a date (a calendar).
    An echo's links that lead on in the same way are suspect. They are followed until they have given `credit` more
    echoes than new pages, counted apart for each site and each of the three ways.
    """

    def __init__(self, credit: int) -> None:
        self._credit = credit
        self._first_seen: RecentCache[int, int] = RecentCache(100_000)
        self._debts: RecentCache[tuple[str, str], int] = RecentCache(10_000)

    def judge(self, suspect: str) -> Skip | None:
        account = _account(suspect)
        return ENDLESS[account[1]] if (self._debts.get(account) or 0) >= self._credit else None

    def review(self, page: Page, document: Document, suspect: bool) -> None:
        """Mark the page's suspect links. `suspect` says whether the page itself was reached only by such."""
        root = len(origin_of(page.url))
        leading_on = self._leading_on(page, document, page.url.partition("?")[0], root)
        if suspect:
            account = _account(page.url)
            self._debts[account] = max(0, (self._debts.get(account) or 0) + (-1 if leading_on is None else 1))
        for link in leading_on or ():
            if link.kind <= Kind.PAGE and link.target.startswith(page.url[: root + 1]):
                link.kind = Kind.SUSPECT

    def _leading_on(self, page: Page, document: Document, address: str, root: int) -> list[Link] | None:
        """Return the links that would lead deeper into a trap, or None if the page is no echo."""
        folders = [address[: end + 1] for end in range(root, len(address)) if address[end] == "/"]
        same_path = self._seen_elsewhere(page, ("path", address, page.digest))
        self._seen_elsewhere(page, ("folder", folders[-1], page.digest))
        above = [folder for folder in folders[:-1] if self._first_seen.get(hash(("folder", folder, page.digest)))]
        if len(above) >= 2:
            return [link for link in page.links if link.target.startswith(folders[-1])]
        if _DATED.search(page.url, root):
            dated = [link for link in page.links if _DATED.search(link.target, root)]
            others = frozenset(link.target for link in page.links) - {link.target for link in dated}
            if self._seen_elsewhere(page, ("date", folders[0], _NOT_LETTERS.sub("", document.text), others)):
                return dated
        return [link for link in page.links if "?" in link.target] if same_path else None

    def _seen_elsewhere(self, page: Page, content: object) -> bool:
        key, url = hash(content), hash(page.url)
        first = self._first_seen.get(key)
        if first is None:
            self._first_seen[key] = url
        return first not in (None, url)


def _account(url: str) -> tuple[str, str]:
    origin = origin_of(url)
    return origin, "calendar" if _DATED.search(url, len(origin)) else "query" if "?" in url else "path"
