"""Domains: name suffixes, matched on whole labels."""

import ipaddress
from collections.abc import Callable, Collection
from functools import cache
from typing import Any


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def within(host: str, domains: Collection[str]) -> bool:
    """Say whether the host is one of the domains, or lies under one."""
    while host:
        if host in domains:
            return True
        host = host.partition(".")[2]
    return False


def registered_domain(host: str) -> str | None:
    """Return the public suffix and one more label, or None for a host that is itself a public suffix."""
    if is_address(host):
        return host
    suffix_labels = suffix_list()(host).suffix.count(".") + 1  # an unlisted last label counts as a suffix too
    labels = host.split(".")
    return ".".join(labels[-suffix_labels - 1 :]) if len(labels) > suffix_labels else None


def same_site(host: str, other: str) -> bool:
    """Say whether a browser would let one host's page make requests with the other's cookies."""
    return host == other or (registered_domain(host) or host) == (registered_domain(other) or other)


def has_public_suffix(host: str) -> bool:
    """Say whether the name ends as a host's on the internet does: example.org, but not Node.js or john.smith."""
    return bool(suffix_list()(host).suffix)


def own_domain(host: str) -> str:
    """Return the host less `www.`, unless that leaves a public suffix."""
    bare = host.removeprefix("www.")
    return bare if bare != host and registered_domain(bare) else host


@cache
def suffix_list() -> Callable[[str], Any]:
    """Return what splits a host by the public suffix list that tldextract comes with."""
    from tldextract import TLDExtract

    return TLDExtract(cache_dir=None, suffix_list_urls=(), include_psl_private_domains=True)
