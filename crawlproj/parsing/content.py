"""The phrases, figures and images of a page, less what a server would write for any request.

That is the words of the page's own URL, dates, clock times, timings, random tokens, and the figures in footers.
"""

import calendar
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby, pairwise

from crawlproj.parsing.html import Document
from crawlproj.parsing.url_shapes import TOKEN, WORD

LONGEST_TEXT = 400_000  # characters that are read
SHORTEST_RUN = 5  # of numbers that count up, as in a calendar's grid
_FOOTERS = "footer, [role=contentinfo], #footer, .footer"
_MEDIA = "img, source, video, audio, embed, object"
_DATE_WORDS = frozenset(
    name.lower()
    for names in (calendar.month_name, calendar.month_abbr, calendar.day_name, calendar.day_abbr)
    for name in names
)
_PHRASE = re.compile(r"\b[^\W\d]++(?: [^\W\d]++)*\b")
_DIGIT = re.compile(r"\d")
_FIGURE = re.compile(r"\b[^\W\d]*+\d\w*+(?:[.,]\d++)*+")
_VOLATILE = re.compile(
    r"(?<![\d.,])\d(?:\d*+[.,]\d{2,}+\s*+(?:s\b|se[ckg]|сек|秒)|[\d.,]*+\s*+(?:ms\b|msec|millis)"  # a timing
    r"|\d?:\d\d:\d\d[\d.]*+|\d{0,3}+([-/.])\d\d?\1\d{1,4}+(?:t[\d:.]++z?)?)"  # a clock's time, or a date
)
_RANGE = re.compile(r"(?<![\d,])\d[\d,]*+\s?(?:-|–|to)\s?\d[\d,]*+")


def read_text(document: Document) -> str:
    """Return the text in lower case, a line for each text node, without what changes from one request to the next."""
    body = document.tree.body
    if body is None:
        return ""
    text = body.text(separator="\n")[:LONGEST_TEXT]
    footers = {line for node in body.css(_FOOTERS)[:5] for line in node.text(separator="\n").split("\n")}
    lines = [
        _without_volatile(line.lower()) if _DIGIT.search(line) else line
        for line in text.split("\n")
        if line and not (line in footers and _DIGIT.search(line))
    ]
    return "\n".join(lines).lower().replace("_", " ")


def _without_volatile(line: str) -> str:
    return _VOLATILE.sub("\n", TOKEN.sub("\n", line))


def phrases(text: str, quoted: frozenset[str]) -> set[str]:
    """Return the runs of words between marks, numbers, the `quoted` words, and the names of days and months."""
    found, breaks = set(_PHRASE.findall(text)), quoted | _DATE_WORDS
    for phrase in [phrase for phrase in found if not breaks.isdisjoint(phrase.split(" "))]:
        found.discard(phrase)
        found.update(" ".join(run) for broken, run in groupby(phrase.split(" "), breaks.__contains__) if not broken)
    return found


def figures(text: str, quoted: frozenset[str], anchors: Collection[str], paged: bool, dated: bool) -> list[str]:
    """Return in order the numbers, and words with digits, that are neither `quoted` nor in one of the `anchors`.

    Also left out are ranges ("41 to 50") if the URL is `paged`, and years and a grid of days if it is `dated`.
    """
    text = "\n".join(line for line in filter(_DIGIT.search, text.split("\n")) if line.strip() not in anchors)
    found: Iterable[str] = _FIGURE.findall(_RANGE.sub("", text) if paged else text)
    if dated:
        found = _outside_runs([figure for figure in found if not re.fullmatch(r"(?:1[5-9]|2\d)\d\d", figure)])
    return [figure for figure in found if not quoted.issuperset(_plain_words(figure))]


def _plain_words(figure: str) -> Iterator[str]:
    return (word.lstrip("0") or "0" for word in WORD.findall(re.sub(r"(?<=\d)(?:st|nd|rd|th)$", "", figure)))


def _outside_runs(found: list[str]) -> list[str]:
    """Leave out the numbers up to 53 if they count up for long enough: they are the days and weeks of a grid."""
    small = {index: int(figure) for index, figure in enumerate(found) if len(figure) <= 2 and figure.isdecimal()}
    numbers, run = list(small.values()), 1
    for before, number in pairwise(numbers):
        run = run + 1 if number == before + 1 or (number == 1 and 28 <= before <= 31) else 1
        if run == SHORTEST_RUN:
            return [figure for index, figure in enumerate(found) if small.get(index, 99) > 53]
    return found


def media(document: Document) -> list[str]:
    """Return the addresses of images, sounds and videos as written, without tokens in their queries."""
    found = []
    for node in document.tree.css(_MEDIA):
        attributes = node.attributes
        if attributes.get("width") not in ("0", "1"):  # a tracking pixel
            for address in filter(None, map(attributes.get, ("src", "data-src", "srcset", "data"))):
                path, _, query = address.partition("?")
                found.append(f"{path.partition(';')[0]}?{TOKEN.sub('', query)}")
    return found
