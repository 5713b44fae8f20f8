"""What the spelling of a URL suggests: a date, a random token, or a loop."""

import re
from collections import Counter
from urllib.parse import unquote

from crawlproj.parsing.urls import origin_of, path_of

MOST_REPEATS = 3  # of one path segment or parameter
# A URL that ends in a date, or has one in its query, with nothing but words such as "day" beside it.
_YEAR = r"[12]\d{3}"
_DATED = re.compile(
    rf"(?:[/=_-]{_YEAR}(?:[-/_.][wW]?\d\d?){{1,2}}|[/=](?:19|2\d)\d\d[01]\d(?:[0-3]\d)?|[/=]\d\d?[-/.]\d\d?[-/.]{_YEAR})"
    rf"(?:/(?:day|week|month|list|index))?(?:\.[a-z]+|/)?(?:$|[?&])|[?&][\w%-]{{0,30}}(?:year|month|week|day(?!s)|date|cal)[\w%-]{{0,15}}=-?\d|[?&]y={_YEAR}"
    rf"|(?:calendar|events?)[^?]{{0,60}}/{_YEAR}(?:/[a-z]*)?/?$",
    re.IGNORECASE,
)
# A word that no person would write: a UUID, a very long word or number, or letters and digits that alternate.
TOKEN = re.compile(
    r"(?<![a-z\d])(?=[a-z\d]{8})(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[a-z\d]{24}|\d{9}"
    r"|[a-z]++\d++[a-z]|\d++[a-z]++\d)[a-z\d]*+",
    re.IGNORECASE | re.ASCII,
)
WORD = re.compile(r"[^\W_]+")


def is_dated(url: str) -> bool:
    return bool(_DATED.search(url, len(origin_of(url))))


def has_token(url: str) -> bool:
    return bool(TOKEN.search(url, len(origin_of(url))))


def url_words(text: str) -> frozenset[str]:
    """Return the words of a URL or of a part of one, in lower case. Numbers lose their leading zeros."""
    # A URL that quotes a URL that quotes another has been escaped that many times.
    plain = unquote(re.sub(r"%(?:25)+(?=[\dA-Fa-f]{2})", "%", text)) if "%" in text else text
    return frozenset(word.lstrip("0") or "0" for word in WORD.findall(plain.lower()))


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
