"""Learn which query parameters a site uses as session ids, and drop those from its links."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from crawlproj.items import Link, Page
from crawlproj.parsing.html import merge_link
from crawlproj.parsing.url_shapes import TOKEN
from crawlproj.parsing.urls import origin_of, path_of, without_parameters
from crawlproj.runtime.cache import RecentCache

LEAST_PAGES = 3  # that must show it
MOST_TOKENS = 4  # of one URL that are looked at
_USUAL_NAME = re.compile(r"s|sid|sess(?:ion)?(?:_?id)?", re.IGNORECASE)
_FRONT_PAGE = re.compile(r"/(?:(?:index|default)\.\w+)?$")


@dataclass
class _Trial:
    """What came of fetching URLs that differ only in one parameter."""

    equal: set[int] = field(default_factory=set)  # the digest of each page that was the same under two values
    unequal: int = 0


class SessionIds:
    """A parameter is a session id if its values are random tokens, and the site has shown one of two things.

    - Several different pages were each the same under two of its values, and few pages were not.
    - It has a session id's usual name, and a page whose own URL lacks the value has added that one value to most of
      its links, the front page among them.

    `on_learnt` is given the site's origin, the parameter's name, and the evidence in words.
    """

    def __init__(self, on_learnt: Callable[[str, str, str], None]) -> None:
        self._on_learnt = on_learnt
        self._names: RecentCache[str, frozenset[str]] = RecentCache(50_000)  # by origin
        self._trials: RecentCache[tuple[str, str], _Trial] = RecentCache(10_000)
        self._fetched: RecentCache[int, tuple[str, int]] = RecentCache(20_000)  # by URL less a token: it, and digest

    def add(self, origin: str, name: str) -> None:
        self._names[origin] = (self._names.get(origin) or frozenset()) | {name}

    def repeated(self, url: str) -> str | None:
        """Return the URL's session id parameter, if the same page has been fetched under another value."""
        if "=" in url and (names := self._names.get(origin_of(url))):
            for name, value in _tokens(url):
                earlier = self._fetched.get(_key(url, name)) if name in names else None
                if earlier and earlier[0] != value:
                    return name
        return None

    def review(self, page: Page, digest: int | None) -> None:
        """Learn from a page, given its fingerprint's digest, and drop the known session ids from its links."""
        origin = origin_of(page.url)
        if digest is not None:
            self._compare(page.url, origin, digest)
        with_query = [link for link in page.links if "=" in link.target and link.target.startswith(f"{origin}/")]
        if digest is None and len(with_query) >= LEAST_PAGES:
            self._look_for_stamp(page, origin, with_query)
        if with_query and (names := self._names.get(origin)):
            _drop(page, with_query, names)

    def _compare(self, url: str, origin: str, digest: int) -> None:
        for name, value in _tokens(url):
            earlier = self._fetched.get(key := _key(url, name))
            if earlier is None:
                self._fetched[key] = value, digest
            elif earlier[0] != value and name not in (self._names.get(origin) or ()):
                trial = self._trials[origin, name] = self._trials.get((origin, name)) or _Trial()
                if earlier[1] != digest:
                    trial.unequal += 1
                elif len(trial.equal) < 100:
                    trial.equal.add(digest)
                if len(trial.equal) >= max(LEAST_PAGES, 2 * trial.unequal):
                    evidence = f"{len(trial.equal)} pages were each the same under two of its values, such as {url}"
                    self._learn(origin, name, evidence)

    def _look_for_stamp(self, page: Page, origin: str, with_query: list[Link]) -> None:
        for name, value in _tokens(with_query[len(with_query) // 2].target):
            if not _USUAL_NAME.fullmatch(name) or value in page.url or name in (self._names.get(origin) or ()):
                continue
            stamped = [link.target for link in with_query if f"{name}={value}" in link.target]
            paths = set(map(path_of, stamped))
            inward = sum(link.tag == "a" and link.target.startswith(f"{origin}/") for link in page.links)
            if len(paths) >= LEAST_PAGES and 2 * len(stamped) > inward and any(map(_FRONT_PAGE.search, paths)):
                self._learn(origin, name, f"{page.url} added one value of it to {len(stamped):,} of its links")

    def _learn(self, origin: str, name: str, evidence: str) -> None:
        self.add(origin, name)
        self._on_learnt(origin, name, evidence)


def without_session_ids(url: str, names: frozenset[str]) -> str:
    """Return the URL less the parameters of these names whose values are tokens."""
    unwanted = {f"{name}={value}" for name, value in _tokens(url) if name in names}
    return without_parameters(url, unwanted.__contains__) if unwanted else url


def _tokens(url: str) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each parameter whose value is a random token."""
    pairs = (parameter.partition("=") for parameter in url.partition("?")[2].split("&"))
    tokens = [
        (name, value) for name, _, value in pairs if len(name) <= 50 and len(value) <= 200 and TOKEN.search(value)
    ]
    return iter(tokens[:MOST_TOKENS])


def _key(url: str, name: str) -> int:
    return hash((without_session_ids(url, frozenset([name])), name))


def _drop(page: Page, with_query: list[Link], names: frozenset[str]) -> None:
    """Where a page links to one URL under several values, the values choose content, and they stay."""
    spellings: dict[str, list[Link]] = defaultdict(list)
    for link in with_query:
        if (bare := without_session_ids(link.target, names)) != link.target:
            spellings[bare].append(link)
    if not spellings:
        return
    for bare, links in spellings.items():
        if len(links) == 1:
            links[0].target = bare
    merged: dict[str, Link] = {}
    for link in page.links:
        if link.target != page.url:
            merge_link(merged, link)
    page.links = list(merged.values())
