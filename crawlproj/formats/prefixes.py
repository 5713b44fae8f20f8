"""A table of groups: the start of a URL, and the name of its group, on each line."""

import re
from pathlib import Path

from crawlproj.errors import UserError
from crawlproj.formats.delimited import PairColumns, Pairs
from crawlproj.parsing.urls import normalise

PREFIXES = PairColumns(
    "a prefix and its group",
    ("(?:url)?prefix(?:es)?(?:asurl)?|urls?|address", "group(?:name)?|(?:web)?entity(?:name)?|name|label|category"),
    "head them prefix and group",
)
SCHEME = r"(?i)^https?://"


def read_prefixes(path: Path, are_urls: bool) -> dict[str, str]:
    """Return each prefix's group. A prefix has no scheme, and that of a URL is in the crawl's spelling."""
    pairs, groups = Pairs(path, PREFIXES), dict[str, str]()
    for text, group in pairs:
        if are_urls and re.match(SCHEME, group) and not re.match(SCHEME, text):
            text, group = group, text
        prefix = re.sub(SCHEME, "", text).removesuffix("*")
        if are_urls:
            if prefix.startswith(("/", "*")) or not (url := normalise(f"http://{prefix}")):
                raise pairs.fault(f"has the prefix {text[:80]!r}: begin it with a host, as in www.example.edu/physics/")
            prefix = url.removeprefix("http://")
        if groups.setdefault(prefix, group) != group:
            raise pairs.fault(f"puts {text[:80]} in a second group: keep one")
    if not groups:
        raise UserError(f"{path} holds no group: write a prefix and its group on each line.")
    return groups
