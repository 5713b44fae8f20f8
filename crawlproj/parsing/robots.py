"""robots.txt, by RFC 9309.

Protego matches the paths. The groups are chosen here, since Protego matches a robot by part of its name and lets
a Crawl-delay line end a group.
"""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from protego import Protego

SIZE_LIMIT = 512 * 1024
_LINE = re.compile(
    rb"\s*(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>di[as]+l+[ao]w)|(?P<sitemap>site-?maps?)"
    rb"|(?P<delay>crawl[- ]?delay)|(?P<rate>request[- ]?rate))(?=\s*:|\s+[^\s#])",
    re.IGNORECASE,
)
_BYTE_ORDER_MARK = re.compile(rb"\A\xef(?:\xbb\xbf?)?")  # or what a faulty editor left of one


class Line(NamedTuple):
    number: int
    field: str
    value: str


def robot_name(user_agent: str) -> str:
    """Return the name that robots.txt and meta tags are matched on: the first word, less any version."""
    return re.split(r"[\s/;(]", user_agent.strip(), maxsplit=1)[0].lower()


class Robots:
    """What one robots.txt asks of one robot."""

    def __init__(self, body: bytes, agent: str) -> None:
        lines = list(_lines(body))
        self.sitemaps = [line.value for line in lines if line.field == "sitemap"]
        ours = _lines_for(lines, re.compile(rf"{re.escape(agent)}(?![a-z_-])", re.IGNORECASE))
        ours = ours or _lines_for(lines, re.compile(r"\*(?:\s|$)"))
        self._rules = [line for line in ours if line.field in ("allow", "disallow") and line.value]
        self._matcher = _matcher(self._rules) if self._rules else None
        self.delay = max((_seconds(line) for line in ours if line.field in ("delay", "rate")), default=0.0)

    def allows(self, url: str) -> bool:
        return self._matcher is None or self._matcher.can_fetch(url, "*")

    def forbidding_line(self, url: str) -> Line | None:
        """Return the line that forbids the URL."""
        if self.allows(url):
            return None
        matching = [line for line in self._rules if not _matcher([line]).can_fetch(url, "*")]
        return max(matching, key=lambda line: len(line.value))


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


def _matcher(rules: list[Line]) -> Protego:
    # Protego takes "Allow: /a/index.html" to allow "/a/" as well. A final * on every rule stops that, and keeps
    # both what they match and their order.
    star = "*" if any(rule.field == "allow" and rule.value.endswith("/index.html") for rule in rules) else ""
    text = "".join(f"{rule.field}: {rule.value}{'' if rule.value.endswith('$') else star}\n" for rule in rules)
    return Protego.parse(f"user-agent: *\n{text}")


def _seconds(line: Line) -> float:
    if line.field == "delay":
        number = re.match(r"\d{0,9}[.,]\d+|\d{1,9}", line.value)  # people also write "2,5" and "10s"
        return float(number[0].replace(",", ".")) if number else 0.0
    rate = Protego.parse(f"user-agent: *\nrequest-rate: {line.value[:30]}").request_rate("*")
    return rate.seconds / rate.requests if rate else 0.0
