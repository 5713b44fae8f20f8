import re

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlproj.errors import UserError
from crawlproj.items import Kind, Skip, Target
from crawlproj.middlewares.rule import Rule


class PatternMiddleware(Rule):
    """Refuses a URL that matches URL_DENY and, if URL_ALLOW is set, a linked page that does not match that."""

    reason = "pattern"

    def __init__(self, crawler: Crawler) -> None:
        self._allow, self._deny = (_patterns(name, crawler.settings[name]) for name in ("URL_ALLOW", "URL_DENY"))
        if not self._allow and not self._deny:
            raise NotConfigured
        self.setup = [[pattern.pattern for pattern in patterns] for patterns in (self._allow, self._deny)]

    def judge(self, target: Target) -> Skip | None:
        for pattern in self._deny:
            if pattern.search(target.url):
                return Skip(self.reason, f"URL_DENY has {pattern.pattern}")
        linked = target.depth > 0 and target.kind <= Kind.PAGE and not target.checked_despite
        if self._allow and linked and not any(pattern.search(target.url) for pattern in self._allow):
            return Skip(self.reason, "nothing in URL_ALLOW matches")
        return None


def _patterns(name: str, setting: str | list[str] | None) -> list[re.Pattern[str]]:
    """From the command line, patterns are separated by spaces: no URL holds one, while a pattern may hold commas."""
    try:
        return [re.compile(pattern) for pattern in (setting.split() if isinstance(setting, str) else setting or ())]
    except re.error as error:
        raise UserError(f"{error.pattern!r} in {name} is not a regular expression ({error.msg}): correct it.") from None
