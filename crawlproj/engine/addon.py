"""A Scrapy add-on that settles and checks the settings, and leaves out the parts of Scrapy that ours replace."""

import math
import os
from difflib import get_close_matches
from ipaddress import ip_address
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings
from scrapy.utils.misc import load_object

from crawlproj import settings as ours
from crawlproj.engine.carried_settings import carry_settings_over
from crawlproj.errors import UserError
from crawlproj.frontier.shortcut import only_our_components

PRESETS: dict[str, dict[str, Any]] = {
    "gentle": {"DOWNLOAD_DELAY": 10, "DOWNLOAD_DELAY_JITTER": 1, "DELAY_FACTOR": 10, "RETRY_TIMES": 1},
    "careful": {"DOWNLOAD_DELAY": 3, "DOWNLOAD_DELAY_JITTER": 0.5, "DELAY_FACTOR": 10},
    "own-site": {"DOWNLOAD_DELAY": 0.05, "DELAY_FACTOR": 1},
}
# Those of Scrapy's default components that stay if a setting calls for them, or for the sake of a user's own
# spiders and components. The others do a job that is now ours.
WITH_A_SETTING = {
    "HttpAuthMiddleware": "HTTPAUTH_USER",
    "CookiesMiddleware": "COOKIES_ENABLED",
    "HttpCacheMiddleware": "HTTPCACHE_ENABLED",
    "FeedExporter": "FEEDS",
    "MemoryUsage": "MEMUSAGE_LIMIT_MB",
}
FOR_OTHERS = ("RetryMiddleware", "RedirectMiddleware", "HttpErrorMiddleware", "RefererMiddleware", "CoreStats")
COMPONENTS = ("SPIDER_MIDDLEWARES", "DOWNLOADER_MIDDLEWARES", "ITEM_PIPELINES", "EXTENSIONS")
FRACTIONAL = ("DELAY", "JITTER", "FACTOR", "REFRESH", "DAYS", "TIMEOUT", "PATIENCE", "INTERVAL")
POSITIVE = ("FRONTIER_SITES", "LINK_LIMIT", "WORKERS")
_DEFAULTS = {name: value for name, value in vars(ours).items() if name.isupper()}
_DEFAULTS |= {name: value for name, value in vars(default_settings).items() if name.startswith("CLOSESPIDER_")}


class Policy:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: BaseSettings) -> None:
        _apply_preset(settings)
        check_settings(settings)
        carry_settings_over(settings, self._crawler.spider)
        for name in COMPONENTS:
            # A spider's own list would otherwise replace ours, and with it the rules and the database.
            for component, order in _DEFAULTS[name].items():
                settings.setdefault_in_component_priority_dict(name, load_object(component), order)
        kept = {"CloseSpider", *(component for component, switch in WITH_A_SETTING.items() if settings[switch])}
        kept.update(() if only_our_components(self._crawler) else FOR_OTHERS)
        for base in (settings[f"{name}_BASE"] for name in COMPONENTS):
            base.update({path: None for path in base if path.rpartition(".")[2] not in kept})


def _apply_preset(settings: BaseSettings) -> None:
    if name := settings["PRESET"]:
        if name.lower() not in PRESETS:
            raise UserError(f"There is no preset named {name!r}: choose one of {', '.join(PRESETS)}.")
        for setting, value in PRESETS[name.lower()].items():
            settings.set(setting, value, "project")


def check_settings(settings: BaseSettings) -> None:
    """Refuse a misspelt name or an impossible value, which would otherwise leave a default silently in force."""
    known = [*_DEFAULTS, *(name for name in vars(default_settings) if name.isupper())]
    for name in settings:
        if isinstance(name, str) and name not in known and settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"]:
            close = get_close_matches(name.upper(), known, 1, 0.85)
            if close:
                raise UserError(f"There is no setting {name}: the nearest is {close[0]}.")
    for name, default in _DEFAULTS.items():
        if isinstance(default, bool):
            _check(settings.getbool, name, "True or False")
        elif isinstance(default, int | float):
            read = settings.getfloat if name.endswith(FRACTIONAL) else settings.getint
            least, kind = int(name in POSITIVE), "number" if name.endswith(FRACTIONAL) else "whole number"
            if not least <= _check(read, name, f"a {kind}") < math.inf:
                raise UserError(f"{name} is {settings[name]}: make it {least} or more.")
        elif isinstance(default, dict):
            _check(settings.getdict, name, "a JSON object")
    for name in ("USER_AGENT", "CONTACT"):
        value = str(settings[name] or "")
        if not (value.isascii() and value.isprintable()) or (name == "USER_AGENT" and not value.strip()):
            raise UserError(f"{name} goes in a header: write it as one line of ASCII text.")
    overrides = settings.getdict("DNS_OVERRIDES").values()
    addresses = [address for value in overrides for address in ([value] if isinstance(value, str) else value or ())]
    _check(lambda _: [ip_address(address) for address in addresses], "DNS_OVERRIDES", "a map of hosts to addresses")
    if settings.getbool("CONTINUOUS") and not settings.getfloat("REVISIT_DAYS"):
        raise UserError("With REVISIT_DAYS=0 a continuous crawl would never rest: give it a number of days.")


def _check(read: Any, name: str, kind: str) -> Any:
    try:
        return read(name)
    except ValueError, TypeError:
        raise UserError(f"{name} has a value that cannot be used: make it {kind}.") from None


def in_fleet(settings: BaseSettings) -> bool:
    return bool(settings["REDIS_URL"] or os.environ.get("CRAWLPROJ_REDIS_URL") or settings.getint("WORKERS") > 1)


def recorded_settings(settings: BaseSettings) -> dict[str, Any]:
    """Return the settings that shape a crawl, for its record. None that may hold a password is among them."""
    plain = (name for name in _DEFAULTS if not name.endswith("_URL") and not isinstance(_DEFAULTS[name], dict))
    return {
        name: value if isinstance(value := settings[name], int | float | list | None) else str(value) for name in plain
    }
