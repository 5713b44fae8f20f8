"""robots.txt, by RFC 9309.

The groups are chosen here, since Protego matches a robot by part of its name and lets a Crawl-delay line end a group.
"""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from protego import Protego

from crawlproj.parsing.robot_paths import PathRule, PathRules

SIZE_LIMIT = 512 * 1024
_LINE = re.compile(
    rb"\s*(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>di[as]+l+[ao]w)|(?P<sitemap>site-?maps?)"
    rb"|(?P<delay>crawl[- ]?delay)|(?P<rate>request[- ]?rate))(?=\s*:|\s+[^\s#])",
    re.IGNORECASE,
)
_BYTE_ORDER_MARK = re.compile(rb"\A\xef(?:\xbb\xbf?)?")  # or what a faulty editor left of one
_ADDRESS = re.compile(r"(?:https?://|mailto:|www\.)[^\s;)]*|[^\s;(@]*@[^\s;)]*")
_NAME = r"(?<![\w./:-])([a-z][\w.-]*)"
# Where a robot that poses as a browser puts its own name, surest first.
_PLACES = [
    re.compile(pattern)
    for pattern in (
        rf"compatible[;,]?\s+{_NAME}",
        r"(?<![\w./:-])([\w.-]*(?:bot|crawl|spider)[\w.-]*)",
        rf"{_NAME}/",
        rf"{_NAME}(?![^(]*\))",  # outside any brackets
        rf"{_NAME}[\s;,]*\+",  # before its contact address
        rf"\({_NAME}\)",
    )
]
_BROWSER_WORDS = frozenset(
    """mozilla opera applewebkit webkit khtml gecko like trident presto compatible version mobile build
    chrome chromium headlesschrome crios safari firefox fxios msie edg edge opr konqueror
    windows macintosh x11 linux ubuntu android iphone ipad""".split()
)


class Line(NamedTuple):
    number: int
    field: str
    value: str


def robot_name(user_agent: str) -> str:
    """Return the first word less its version or, if that is a browser's, the robot named further on. In lower case."""
    text = user_agent.strip().lower()
    first = re.split(r"[\s/;(]", text, maxsplit=1)[0]
    if first not in ("mozilla", "opera"):
        return first
    text = _ADDRESS.sub("", text)
    return next((name for place in _PLACES for name in place.findall(text) if name not in _BROWSER_WORDS), first)


class Robots:
    """What one robots.txt asks of one robot."""

    def __init__(self, body: bytes, agent: str) -> None:
        lines = list(_lines(body))
        self.sitemaps = [line.value for line in lines if line.field == "sitemap"]
        ours = _lines_for(lines, re.compile(rf"{re.escape(agent)}(?![a-z_-])", re.IGNORECASE))
        ours = ours or _lines_for(lines, re.compile(r"\*(?:\s|$)"))
        rules = (line for line in ours if line.field in ("allow", "disallow") and line.value)
        self._rules = PathRules(PathRule(line.value, line.field == "allow", line.number) for line in rules)
        self.delay = max((_seconds(line) for line in ours if line.field in ("delay", "rate")), default=0.0)

    def allows(self, url: str) -> bool:
        return self.forbidding_line(url) is None

    def forbidding_line(self, url: str) -> Line | None:
        rule = self._rules.deciding(url)
        return Line(rule.line, "disallow", rule.path) if rule and not rule.allow else None


def _lines(body: bytes) -> Iterator[Line]:
    lines = _BYTE_ORDER_MARK.sub(b"", body[:SIZE_LIMIT]).splitlines()
    if len(body) > SIZE_LIMIT:
        lines.pop()  # half a rule may say something else
    for number, line in enumerate(lines, 1):
        if found := _LINE.match(line):
            value = line[found.end() :].partition(b"#")[0].strip().removeprefix(b":").strip()
            yield Line(number, str(found.lastgroup), quote(value, safe=string.punctuation + " "))


def _lines_for(lines: list[Line], name: re.Pattern[str]) -> list[Line]:
    """Return the lines of every group that names the robot.

    Only a rule ends a group's list of robots, but a delay is meant for those named just before it.
    """
    chosen, in_group, just_named, had_rule, previous = [], False, False, False, ""
    for line in (line for line in lines if line.field != "sitemap"):
        if line.field == "agent":
            named = bool(name.match(line.value))
            in_group = named or (in_group and not had_rule)
            just_named = named or (just_named and previous == "agent")
            had_rule, wanted = False, named
        elif line.field in ("allow", "disallow"):
            had_rule, wanted = True, in_group
        else:
            wanted = just_named
        if wanted:
            chosen.append(line)
        previous = line.field
    return chosen


def _seconds(line: Line) -> float:
    if line.field == "delay":
        number = re.match(r"\d{0,9}[.,]\d+|\d{1,9}", line.value)  # people also write "2,5" and "10s"
        return float(number[0].replace(",", ".")) if number else 0.0
    rate = Protego.parse(f"user-agent: *\nrequest-rate: {line.value[:30]}").request_rate("*")
    return rate.seconds / rate.requests if rate else 0.0
