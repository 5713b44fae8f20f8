"""A page as a set of hashed features, by which `traps` tells whether it adds anything to its site.

Only a page that could be part of a trap gets one: its URL has a query, a date or a token, or it links to longer forms
of its own URL or to other hosts of its domain. The parser processes compute it.
"""

import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote
from zlib import crc32

from xxhash import xxh3_64_intdigest

from crawlproj.items import Kind
from crawlproj.parsing import content
from crawlproj.parsing.domains import registered_domain, within
from crawlproj.parsing.html import Document
from crawlproj.parsing.url_shapes import TOKEN, has_token, is_dated, url_words
from crawlproj.parsing.urls import host_of, origin_of, path_of

MOST_FEATURES = 2_000  # of a larger page, a sample that depends only on the features themselves
_PAGING = re.compile(r"[?&](?:p|pg|\w*page\w*|start|offset|from|skip)=\d", re.IGNORECASE)
_PARAMETER = re.compile(r"[?&]([^=&]*)")


@dataclass(frozen=True, slots=True)
class Fingerprint:
    content: array[int]  # phrases, figures and images
    links: array[int]  # those that are no variant of the page's own URL
    below: dict[str, array[int]]  # for the page's folder, and its path as a folder: the rest of each link into it
    domain: str | None  # set if it links to other hosts in its registered domain
    paths: array[int]  # with `domain`: of its links within that, whatever their host
    digest: int | None  # of the whole page, tokens and timings aside; set if its query has a token


def fingerprint(document: Document) -> Fingerprint | None:
    return _fingerprint(document, None)


def fingerprint_across_hosts(document: Document) -> Fingerprint | None:
    """As `fingerprint`, for a host that may only repeat the others of its domain."""
    return _fingerprint(document, _shared_domain(document.url, document.known_links))


def _fingerprint(document: Document, domain: str | None) -> Fingerprint | None:
    url = document.url
    dated, tokened, longer = is_dated(url), has_token(url), _longer_forms(url, document.known_links)
    if not ("?" in url or dated or tokened or longer or domain or _leads_below(url, document.known_links)):
        return None
    links = [link for link in document.known_links.values() if link.kind == Kind.PAGE and not link.asset]
    site = f"{origin_of(url)}/"
    inward = [link.target for link in links if link.target.startswith(site)]
    variants = longer | _variants(url, inward, dated, tokened)
    below = _below(url, [target for target in inward if not (dated and target in variants)])

    text, images = content.read_text(document), content.media(document)
    quoted = url_words(url.partition("//")[2])
    host, folder = host_of(url), url.partition("?")[0].rpartition("/")[0]
    features = content.phrases(text, quoted)
    features.update(f"<{image.replace(host, '')}" for image in images)
    if dated:  # each day's folder may have its own strip.png
        features.update(f"<{folder}/{image}" for image in images if "/" not in image)
    if not tokened:  # beside a session id, any figure may be a counter
        anchors = {link.anchor.lower() for link in links}
        features.update(_figure_features(url, text, quoted, anchors, dated))
    others = [link.target for link in links if link.target not in variants]
    paths = [path_of(link.target) for link in links if within(host_of(link.target), [domain])] if domain else []
    digest = None
    if TOKEN.search(url.partition("?")[2]):
        targets = sorted({_without_tokens(link.target) for link in links} - {_without_tokens(url)})
        digest = xxh3_64_intdigest("\n".join([text, *images, *targets]).encode(errors="replace"))
    link_features = {" ".join(sorted(url_words(_without_tokens(target)) - quoted)) for target in others}
    return Fingerprint(_hashed(features), _hashed(link_features), below, domain, _hashed(paths), digest)


def _variants(url: str, inward: list[str], dated: bool, tokened: bool) -> set[str]:
    """Return the links that a trap would make out of the page's own URL. However new, they add nothing."""
    address, mark, _ = url.partition("?")
    names = set(_PARAMETER.findall(url, len(address)))
    found = set()
    if mark:
        found |= {
            target
            for target in inward
            if target.startswith(f"{address}?") or not names.isdisjoint(_PARAMETER.findall(target))
        }
    if dated:
        found |= set(filter(is_dated, inward))
    if tokened:
        found |= set(filter(has_token, inward))
    return found


def _longer_forms(url: str, targets: Iterable[str]) -> set[str]:
    """Return the links that quote the page's name and have all its URL's words, as a wiki's page about it does."""
    address, site = url.partition("?")[0], f"{origin_of(url)}/"
    name = address[len(site) :].rstrip("/").rpartition("/")[2]
    escaped = quote(name, safe="")
    likely = (
        [t for t in targets if (name in t or escaped in t) and len(t) > len(url) and t.startswith(site)] if name else []
    )
    own = url_words(url[len(site) :]) if likely else frozenset[str]()
    return {t for t in likely if not t.startswith(address) and own <= url_words(t[len(site) :])}


def _leads_below(url: str, targets: Iterable[str]) -> bool:
    """Say whether a link extends the page's path, or goes from its folder into one with a name that the path has."""
    folder, listed = url[: url.rindex("/") + 1], "\n" + "\n".join(targets)
    starts = [url.removesuffix("/"), *(folder + name for name in folder.split("/")[3:-1])]
    return any(f"\n{start}/" in listed for start in starts)


def _below(url: str, inward: list[str]) -> dict[str, array[int]]:
    address = url.partition("?")[0]
    folder, as_folder = address[: address.rindex("/") + 1], address.removesuffix("/") + "/"
    found = {as_folder: [t[len(as_folder) :].partition("?")[0] for t in inward if t.startswith(as_folder)]}
    if folder != as_folder and path_of(folder) != "/":
        rests = (target[len(folder) :].partition("?")[0] for target in inward if target.startswith(folder))
        found[folder] = [rest for rest in rests if "/" in rest]
    return {base: _hashed(filter(None, rests)) for base, rests in found.items() if any(rests)}


def _shared_domain(url: str, targets: Iterable[str]) -> str | None:
    host, site = host_of(url), f"{origin_of(url)}/"
    ending = "." + ".".join(host.split(".")[-2:])
    others = {host_of(target) for target in targets if not target.startswith(site)}
    near = [other for other in others if other != host and other.endswith(ending)]
    domain = registered_domain(host) if near else None
    return domain if domain and any(within(other, [domain]) for other in near) else None


def _figure_features(url: str, text: str, quoted: frozenset[str], anchors: set[str], dated: bool) -> list[str]:
    """Where one value names the page, its figures are one feature. Filters would give any number of such sequences."""
    query, paged = url.partition("?")[2], bool(_PAGING.search(url))
    if query and "&" not in query and not (dated or paged):
        quoted = frozenset(word for word in quoted if not word.isdigit())  # "Item 17" does describe ?id=17
    found = content.figures(text, quoted, anchors, paged, dated)
    return [" ".join(found)] if found and (dated or "&" not in query) else found


def _without_tokens(url: str) -> str:
    address, mark, query = url.partition("?")
    return address + mark + TOKEN.sub("", query) if mark else url


def _hashed(features: Iterable[str]) -> array[int]:
    hashes = {crc32(feature.encode(errors="replace")) for feature in features}
    return array("I", sorted(hashes)[:MOST_FEATURES] if len(hashes) > MOST_FEATURES else hashes)
