"""Recognise the endless parts of a site, by pages that add nothing to what the site has shown."""

import re

from crawlproj.items import Kind, Page, Skip
from crawlproj.parsing.domains import registered_domain, within
from crawlproj.parsing.fingerprints import Fingerprint
from crawlproj.parsing.seen_features import SeenFeatures
from crawlproj.parsing.url_shapes import has_token, is_dated
from crawlproj.parsing.urls import host_of, origin_of
from crawlproj.runtime.cache import RecentCache

REPAYMENT = 3  # redundant pages that one page with something new makes up for
SKIPS = {
    "calendar": Skip("trap", "only pages that add nothing link to it, as in an empty calendar"),
    "query": Skip("trap", "only pages that add nothing link to it, as with filters or session ids"),
    "path": Skip("trap", "only pages that add nothing link to it, as with paths that grow for ever"),
    "host": Skip("trap", "only hosts that repeat others in their domain link to it"),
}


class TrapDetector:
    """Limits how far a crawl follows the links of redundant pages.

    A page is redundant if every feature of its fingerprint has been seen on its site, and its links there are then
    suspect. A suspect that turns out redundant too adds to a debt, and one that does not repays some. Once a debt has
    reached `credit`, the suspects that it counts are refused. A site has a debt for each shape of URL, and a domain has
    one for the hosts whose first page only repeats the other hosts.
    """

    def __init__(self, credit: int) -> None:
        self._credit = credit
        self._seen = SeenFeatures()
        self._debts: RecentCache[tuple[str, str], int] = RecentCache(10_000)
        self._is_copy: RecentCache[str, bool] = RecentCache(20_000)  # by host

    def is_original(self, url: str) -> bool:
        """Say whether the URL's host has shown something that the other hosts of its domain had not."""
        return self._is_copy.get(host_of(url)) is False

    def judge(self, suspect: str) -> Skip | None:
        host, accounts = host_of(suspect), [_account(suspect)]
        if not self.is_original(suspect):
            accounts.append((registered_domain(host) or host, "host"))
        return next((SKIPS[way] for scope, way in accounts if self._debt((scope, way)) >= self._credit), None)

    def review(self, page: Page, fingerprint: Fingerprint, suspect: bool) -> None:
        """Mark the page's suspect links. `suspect` says whether the page itself was reached only by such."""
        origin = origin_of(page.url)
        redundant = not self._adds_to_site(origin, fingerprint)
        is_copy = self._review_host(page, fingerprint, suspect)
        if suspect and not is_copy:
            self._charge(_account(page.url), redundant)
        if redundant or (suspect and is_copy):
            year = None if is_copy else _sole_year(page.url)
            for link in page.links:
                if link.kind <= Kind.PAGE and link.target.startswith(f"{origin}/"):
                    link.kind = link.kind if year and year in link.target else Kind.SUSPECT

    def _adds_to_site(self, origin: str, fingerprint: Fingerprint) -> bool:
        seen = self._seen
        news = [seen.add(origin, fingerprint.content), seen.add(f"{origin} links", fingerprint.links)]
        # Folders side by side may well list the same names. A folder that lists those of one above it leads nowhere.
        for base, names in fingerprint.below.items():
            if seen.add(base, names) and not any(news):
                above = (base[: end + 1] for end in range(len(origin), len(base) - 1) if base[end] == "/")
                news.append(is_dated(base) or not any(seen.has_all(folder, names) for folder in above))
        return any(news)

    def _review_host(self, page: Page, fingerprint: Fingerprint, suspect: bool) -> bool:
        """Say whether the page and its host only repeat other hosts. If so, its links to further hosts are suspect."""
        host, domain = host_of(page.url), fingerprint.domain
        if domain is None or (known := self._is_copy.get(host)) is False:
            return False
        reads_alike = not self._seen.add(f"{domain} hosts", fingerprint.content)
        redundant = not self._seen.add(f"{domain} paths", fingerprint.paths) and reads_alike
        if known is None:
            self._is_copy[host] = reads_alike
        if suspect:
            self._charge((domain, "host"), reads_alike if known is None else redundant)
        for link in page.links if reads_alike else ():
            other = host_of(link.target)
            # A new path is a new page on a host that has been visited. On a new host, it may be as made up as the name.
            unproven = redundant or self._is_copy.get(other) is None
            if link.kind <= Kind.PAGE and other != host and unproven and within(other, [domain]):
                link.kind = Kind.SUSPECT
        return redundant

    def _debt(self, account: tuple[str, str]) -> int:
        return self._debts.get(account) or 0

    def _charge(self, account: tuple[str, str], redundant: bool) -> None:
        self._debts[account] = max(0, self._debt(account) + (1 if redundant else -REPAYMENT))


def _account(url: str) -> tuple[str, str]:
    return origin_of(url), "calendar" if is_dated(url) else "query" if "?" in url or has_token(url) else "path"


def _sole_year(url: str) -> str | None:
    """Return the year, if that is all the URL's date. Its months are followed, since only their days may have news."""
    numbers = re.findall(r"\d+", url[len(origin_of(url)) :])
    return numbers[0] if len(numbers) == 1 and len(numbers[0]) == 4 and is_dated(url) else None
