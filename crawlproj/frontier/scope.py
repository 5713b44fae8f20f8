"""The domains that a crawl stays within."""

from collections.abc import Callable, Iterable

from crawlproj.parsing.domains import within
from crawlproj.parsing.urls import host_of


class Scope:
    def __init__(
        self,
        domains: list[str] | None = None,
        adopted: Iterable[str] = (),
        store: Callable[[str], None] | None = None,
    ) -> None:
        """No `domains` means the open web. Seeds' redirects added those `adopted`, and `store` records more."""
        self.given = domains
        self._domains = None if domains is None else {*domains, *adopted}
        self._store = store

    def __contains__(self, url: str) -> bool:
        return self._domains is None or within(host_of(url), self._domains)

    def replace(self, domains: Iterable[str] | None) -> None:
        """Take over the scope as it is stored, since `steer` may have widened or narrowed it."""
        self._domains = None if domains is None else set(domains)

    def widen(self, domain: str) -> None:
        if self._domains is not None and domain not in self._domains:
            self._domains.add(domain)
            if self._store:
                self._store(domain)
