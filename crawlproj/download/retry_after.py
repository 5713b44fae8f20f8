"""The Retry-After header."""

import time
from email.utils import mktime_tz, parsedate_tz

from scrapy.http import Headers

LONGEST_RETRY_AFTER = 7 * 86400


def retry_after(headers: Headers) -> float:
    """Return the seconds that Retry-After asks for. A date is read against the server's own clock."""
    value = (headers.get(b"Retry-After") or b"").decode("latin-1").strip()
    try:
        seconds = float(value)
    except ValueError:
        then, now = _timestamp(value), _timestamp((headers.get(b"Date") or b"").decode("latin-1"))
        seconds = then - (now or time.time()) if then else 0.0
    return min(seconds, LONGEST_RETRY_AFTER) if seconds > 0 else 0.0


def _timestamp(date: str) -> float | None:
    try:
        parts = parsedate_tz(date)
        return mktime_tz(parts) if parts else None
    except ValueError, OverflowError:
        return None
