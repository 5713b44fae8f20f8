"""Refuses settings that cannot be used, which would otherwise leave a default silently in force."""

import math
import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings

from crawlproj import settings as ours
from crawlproj.download.gate import Pace
from crawlproj.errors import UserError
from crawlproj.formats.seeds import read_domains
from crawlproj.parsing.domains import within
from crawlproj.parsing.fields import compile_fields
from crawlproj.parsing.urls import host_of

FRACTIONAL = ("DELAY", "JITTER", "FACTOR", "REFRESH", "DAYS", "TIMEOUT", "PATIENCE", "INTERVAL")
POSITIVE = ("FRONTIER_SITES", "LINK_LIMIT", "WORKERS")
PRESETS: dict[str, dict[str, Any]] = {
    "gentle": {"DOWNLOAD_DELAY": 10, "DOWNLOAD_DELAY_JITTER": 1, "DELAY_FACTOR": 10, "RETRY_TIMES": 1},
    "careful": {"DOWNLOAD_DELAY": 3, "DOWNLOAD_DELAY_JITTER": 0.5, "DELAY_FACTOR": 10},
    "own-site": {"DOWNLOAD_DELAY": 0.05, "DELAY_FACTOR": 1},
}
DEFAULTS = {name: value for name, value in vars(ours).items() if name.isupper()}
DEFAULTS |= {name: value for name, value in vars(default_settings).items() if name.startswith("CLOSESPIDER_")}


def check_settings(settings: BaseSettings) -> None:
    """Refuse a misspelt name or an impossible value."""
    known = [*DEFAULTS, "CONCURRENT_REQUESTS_PER_IP", *(name for name in vars(default_settings) if name.isupper())]
    for name in settings:
        if isinstance(name, str) and name not in known and settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"]:
            close = get_close_matches(name.upper(), known, 1, 0.85)
            if close:
                raise UserError(f"There is no setting {name}: the nearest is {close[0]}.")
    for name, default in DEFAULTS.items():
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
    for name in ("CONCURRENT_CONNECTIONS_PER_HANDLER", "DOWNLOAD_WARNSIZE"):
        if settings[name] is not None and _check(settings.getint, name, "a whole number") < 0:
            raise UserError(f"{name} is {settings[name]}: make it 0 or more.")
    slot_paces(settings, Pace(0, 0, 0))
    if settings["RENDER"] not in ("auto", "always", "never"):
        raise UserError(f"RENDER is {settings['RENDER']!r}: make it auto, always or never.")
    chromium_path(settings)
    compile_fields(settings.getdict("FIELDS"))
    if settings.getbool("CONTINUOUS") and not settings.getfloat("REVISIT_DAYS"):
        raise UserError("With REVISIT_DAYS=0 a continuous crawl would never rest: give it a number of days.")


def _check(read: Any, name: str, kind: str) -> Any:
    try:
        return read(name)
    except ValueError, TypeError:
        raise UserError(f"{name} has a value that cannot be used: make it {kind}.") from None


def chromium_path(settings: BaseSettings) -> str | None:
    if not (name := settings["RENDER_CHROMIUM"]):
        if settings.getlist("RENDER_CHROMIUM_DOMAINS"):
            raise UserError("RENDER_CHROMIUM_DOMAINS needs a browser: add -s RENDER_CHROMIUM=chromium.")
        return None
    if not (path := shutil.which(str(name))):
        raise UserError(f"RENDER_CHROMIUM is {name!r}, which is no program: give the name or the path of Chromium.")
    return str(Path(path).absolute())


def in_fleet(settings: BaseSettings) -> bool:
    return bool(settings["REDIS_URL"] or os.environ.get("CRAWLPROJ_REDIS_URL") or settings.getint("WORKERS") > 1)


def slot_paces(settings: BaseSettings, usual: Pace) -> dict[str, Pace]:
    """Return the pace of each entry of DOWNLOAD_SLOTS. An entry is named by its host, or by `meta["download_slot"]`."""
    paces = {}
    for name, slot in _check(settings.getdict, "DOWNLOAD_SLOTS", "a JSON object").items():
        try:
            pace = replace(usual, **{key: float(value) for key, value in slot.items() if key in ("delay", "jitter")})
            usable = 0 <= pace.delay < math.inf and 0 <= pace.jitter < math.inf
            usable &= slot.keys() <= {"delay", "jitter", "concurrency", "randomize_delay"} and "/" not in name
        except AttributeError, TypeError, ValueError:
            usable = False
        if not usable:
            raise UserError(f'DOWNLOAD_SLOTS has an unusable entry {name!r}: write {{"HOST": {{"delay": SECONDS}}}}.')
        paces[name] = paces[name.lower()] = pace
    return paces


def accepted_sites(settings: BaseSettings) -> Callable[[str], bool]:
    """Return a test of whether ACCEPT_SITES names a site, by its host or by a domain above that."""
    names = [name for entry in settings.getlist("ACCEPT_SITES") for name in entry.lower().split()]
    if "all" in names:
        return lambda _: True
    domains = set(read_domains(",".join(names))) if names else set()
    return lambda origin: within(host_of(origin), domains)
