"""Which settings may be stored with a crawl, and in what form."""

import json
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.python import global_object_name

from crawlproj.engine.settings_check import DEFAULTS

ONE_RUN = (
    *("LOG_*", "LOGSTATS_*", "PERIODIC_LOG_*", "STATS_DUMP", "*_DEBUG", "TELNETCONSOLE_*", "REMOTE_CONTROL_*"),
    *("FEED*", "JOBDIR*", "CLOSESPIDER_*", "CONTINUOUS", "RETRY_ERRORS", "ACCEPT_SITES"),
    *("WORKERS", "DATABASE_URL", "REDIS_URL", "SPIDER_MODULES", "COMMANDS_MODULE"),
)
PATHS = ("WARC_STORE", "FILES_STORE", "IMAGES_STORE", "COOKIES_FILE")
PATTERN_LISTS = ("URL_ALLOW", "URL_DENY")  # separated by spaces
_SECRET_NAME = re.compile(
    r"passw|passphrase|secret|token|credential|apikey|authoriz|webhook"
    r"|(?<![a-z])(?:pass|pwd?|keys?|auth|cookies?|dsn|session(?:id)?|login|bearer|jwt|csrf)(?![a-z])",
    re.IGNORECASE,
)
_HARMLESS = ("COOKIES_ENABLED", "COOKIES_FILE", "REDIS_START_URLS_KEY", "FIELDS", "DNS_OVERRIDES", "DOWNLOAD_SLOTS")
# A password in a URL, a query or a connection string.
_SECRET_TEXT = re.compile(r"://[^/\s]*@|^[^/\s:]+:[^/\s@]+@[\w.-]+:\d|(?:password|secret|token|key)=[\w%-]{4}", re.I)


def belongs_to_one_run(name: str, value: Any) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in ONE_RUN) or (name == "REVISIT_DAYS" and not value)


def is_secret(name: str, value: Any) -> bool:
    """Judge by the name, and by the names and URLs within the value, such as an Authorization header."""
    if name in _HARMLESS or name in PATTERN_LISTS:
        return False
    if "." not in name and _SECRET_NAME.search(name):  # a name with a dot is a host's or a component's
        return True
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, dict):
        return any(is_secret(key, each) for key, each in value.items())
    if isinstance(value, list):
        return any(is_secret("", each) for each in value)
    return isinstance(value, str) and bool(_SECRET_TEXT.search(value))


def stored_value(settings: BaseSettings, name: str) -> Any:
    """Return a setting as JSON can hold it, and in one form whether it was typed or written in Python."""
    value, default = settings[name], DEFAULTS.get(name, getattr(default_settings, name, None))
    if isinstance(value, str):
        with suppress(ValueError, TypeError):
            if name in PATTERN_LISTS:
                return value.split()
            if isinstance(default, bool):
                return settings.getbool(name)
            if isinstance(default, int | float):
                return int(value) if value.strip().isdecimal() else float(value)
            if isinstance(default, dict):
                return settings.getdict(name)
            if isinstance(default, list):
                return settings.getlist(name)
    if name in PATHS and value and "://" not in str(value):
        return str(Path(value).expanduser().absolute())  # the next run may start in another folder
    return _plain(value)


def _plain(value: Any) -> Any:
    if isinstance(value, dict | BaseSettings):
        return {str(_plain(key)): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=str)
    if value is None or isinstance(value, int | float | str):
        return value
    return global_object_name(value) if hasattr(value, "__qualname__") else re.sub(r" at 0x\w+", "", str(value))


def recorded_settings(settings: BaseSettings) -> dict[str, Any]:
    """Return the settings that the view `crawls` and the report show. None that may hold a password is among them."""
    plain = (
        name for name in DEFAULTS if not name.endswith("_URL") and not isinstance(DEFAULTS[name], dict | frozenset)
    )
    values = {n: value if isinstance(value := settings[n], int | float | list | None) else str(value) for n in plain}
    return {name: value for name, value in values.items() if not is_secret(name, value)}
