"""Matching a URL against the Allow and Disallow paths of a robots.txt (RFC 9309, sections 2.2.2 and 2.2.3).

A rule and a URL are compared in two spellings, and a match in either counts:

- as written, where only the escapes of letters, digits and `-._~` are undone;
- as a server reads them, where `%3A` is `:`, and a query's value may have `/` or `%2F`. An escape never equals the
  delimiter that it hides, so `/a%3Fb` has no query.

Protego is not used, since it takes `%3F` for `?`, and `Allow: /a/index.html` to allow `/a/` as well.
"""

import re
import string
from collections.abc import Iterable
from urllib.parse import quote

_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_DATA = frozenset(":@!'(),[]=")  # reserved, yet the same to a server whether escaped or not
_ESCAPE = re.compile(r"%([\da-fA-F]{2})")
_PLAIN = re.compile(r"[\w./~-]*", re.ASCII)
_VALUE = re.compile(r"(?<==)[^&]+")
_IN_VALUE = str.maketrans({"/": "%2F", "?": "%3F", "=": "%3D"})

type Spellings = tuple[str, str]


class PathRule:
    """One rule's path, in which `*` stands for any characters and a final `$` for the end of the URL."""

    def __init__(self, path: str, allow: bool, line: int) -> None:
        self.path, self.allow, self.line = path, allow, line
        self._anchored = path.endswith("$")
        spellings = _spellings(path.removesuffix("$"))
        self._pieces = [spelling.split("*") for spelling in spellings]
        self.length = len(spellings[1]) + self._anchored
        self.prefixes = None if "*" in path else spellings

    def matches(self, target: Spellings) -> bool:
        return self._fits(self._pieces[0], target[0]) or self._fits(self._pieces[1], target[1])

    def _fits(self, pieces: list[str], target: str) -> bool:
        if not target.startswith(pieces[0]):
            return False
        if self._anchored and len(pieces) == 1:
            return target == pieces[0]
        end = len(pieces[0])
        for piece in pieces[1:]:
            if (start := target.find(piece, end)) < 0:
                return False
            end = start + len(piece)
        return not self._anchored or target.endswith(pieces[-1])


class PathRules:
    def __init__(self, rules: Iterable[PathRule]) -> None:
        self._rules = sorted(rules, key=lambda rule: (-rule.length, not rule.allow))
        # Most rules are plain prefixes that most URLs lack, which one call can show.
        self._prefixes = tuple({prefix for rule in self._rules for prefix in rule.prefixes or ()})
        self._wildcards = [rule for rule in self._rules if not rule.prefixes]

    def deciding(self, url: str) -> PathRule | None:
        """Return the longest rule that matches an absolute URL. Of two as long, Allow wins."""
        if not self._rules:
            return None
        path = "/" + "".join(url.partition("#")[0].split("/", 3)[3:])
        if path == "/robots.txt":
            return None
        target = _spellings(path.replace("*", "%2A"))
        any_prefix = any(spelling.startswith(self._prefixes) for spelling in set(target))
        return next((rule for rule in (self._rules if any_prefix else self._wildcards) if rule.matches(target)), None)


def _spellings(text: str) -> Spellings:
    if _PLAIN.fullmatch(text):
        return text, text
    written = _unescaped(quote(text, safe="%*/?&;+:@!'(),[]="), _UNRESERVED)
    read = _unescaped(written, _DATA)
    # In a rule, the query may begin within a wildcard.
    query = found.end() if (found := re.search(r"[?*]", read)) else len(read)
    return written, read[:query] + _VALUE.sub(lambda value: value[0].translate(_IN_VALUE), read[query:])


def _unescaped(text: str, characters: frozenset[str]) -> str:
    def spelt(escape: re.Match[str]) -> str:
        character = chr(int(escape[1], 16))
        return character if character in characters else escape[0].upper()

    return _ESCAPE.sub(spelt, text)
