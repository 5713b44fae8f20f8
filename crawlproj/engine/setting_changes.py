"""What a run says of its settings: which it keeps, which have changed, and which restrictions that lifts."""

import logging
import math
from collections.abc import Iterator
from typing import Any

from crawlproj.engine.kept_settings import Restored
from crawlproj.engine.settings_check import DEFAULTS
from crawlproj.parsing.robots import robot_name
from crawlproj.runtime.terminal import printable
from crawlproj.store.setups import as_typed

logger = logging.getLogger(__name__)
LIMITS = (  # 0 is none
    *("DEPTH_LIMIT", "HOST_PAGE_BUDGET", "TRAP_CREDIT", "URLLENGTH_LIMIT"),
    *("REDIRECT_MAX_TIMES", "DOWNLOAD_MAXSIZE", "MEDIA_MAXSIZE"),
)
PAUSES = ("DOWNLOAD_DELAY", "DOWNLOAD_DELAY_JITTER", "DELAY_FACTOR")
SAFEGUARDS = {
    "ROBOTSTXT_OBEY": "robots.txt is no longer obeyed",
    "DOWNLOAD_VERIFY_CERTIFICATES": "certificates are no longer checked",
    "CONTACT": "webmasters are no longer told whom to contact",
}

type Values = dict[str, Any]


def log_settings(restored: Restored) -> None:
    last, now = restored.last.in_force, restored.now.in_force
    if restored.carried:
        kept = ", ".join(f"{name}={as_typed(restored.now.kept[name])}" for name in restored.carried)
        logger.info("Kept from earlier runs: %s.", printable(kept))
    for name in restored.missing:
        cure = "give it again, or forget it with `steer --drop`"
        logger.warning("An earlier run was given %s, which may be a secret and is not kept: %s.", printable(name), cure)
    if not last:
        return
    # One of ours that the last run lacked is new in this version.
    names = sorted(name for name in {*last, *now} if name in last or name not in DEFAULTS or name in restored.now.kept)
    # One that this run lacks has a value for this run alone, as REVISIT_DAYS=0 is.
    names = [name for name in names if name in now or name not in DEFAULTS]
    if changes := [_change(name, last, now) for name in names if _text(last, name) != _text(now, name)]:
        logger.info("Changed since the last run: %s.", printable("; ".join(changes)))
    for lifted in lifts(last, now):
        logger.warning("This run lifts a restriction: %s.", printable(lifted))


def lifts(last: Values, now: Values) -> Iterator[str]:
    """Yield each way in which a run may fetch more, or faster, than the last."""
    last, now = _complete(last), _complete(now)
    if gone := _only_in(last["URL_DENY"], now["URL_DENY"]):
        yield f"URL_DENY no longer has {gone}"
    if last["URL_ALLOW"] and not now["URL_ALLOW"]:
        yield f"URL_ALLOW no longer keeps the crawl to {as_typed(last['URL_ALLOW'])}"
    elif last["URL_ALLOW"] and (more := _only_in(now["URL_ALLOW"], last["URL_ALLOW"])):
        yield f"URL_ALLOW now also allows {more}"
    if gone := _only_in(last["BINARY_EXTENSIONS"], now["BINARY_EXTENSIONS"]):
        yield f"BINARY_EXTENSIONS no longer has {gone}"
    yield from (_change(name, last, now) for name in LIMITS if 0 < float(last[name]) < (float(now[name]) or math.inf))
    yield from (_change(name, last, now) for name in PAUSES if float(now[name]) < float(last[name]))
    for host, slot in last["DOWNLOAD_SLOTS"].items():
        delay = now["DOWNLOAD_SLOTS"].get(host, {}).get("delay", now["DOWNLOAD_DELAY"])
        if float(delay) < float(slot.get("delay", 0)):
            yield f"the pause at {host} falls from {slot['delay']} s to {delay} s"
    yield from (what for name, what in SAFEGUARDS.items() if last[name] and not now[name])
    was, robot = (robot_name(values["ROBOTSTXT_USER_AGENT"] or values["USER_AGENT"]) for values in (last, now))
    if was != robot:
        yield f"what robots.txt forbids to {was} no longer applies, since the robot is now {robot}"
    for rule, order in now["SPIDER_MIDDLEWARES"].items():
        if order is None and last["SPIDER_MIDDLEWARES"].get(rule, 0) is not None:
            yield f"{rule} is turned off"


def _complete(values: Values) -> Values:
    """Add what an earlier version lacked, and put an empty value of the right type in place of None."""
    return {name: values.get(name, default) or type(default)() for name, default in DEFAULTS.items()}


def _change(name: str, last: Values, now: Values) -> str:
    return f"{name} goes from {_text(last, name)[:200]} to {_text(now, name)[:200]}"


def _text(values: Values, name: str) -> str:
    return as_typed(values.get(name)) or "none"


def _only_in(these: list[str] | None, those: list[str] | None) -> str:
    return " ".join(each for each in these or () if each not in (those or ()))
