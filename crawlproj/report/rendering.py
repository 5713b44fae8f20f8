"""The template engine of the report and the site. It escapes every value, so crawled text stays text."""

import base64
import gzip
import hashlib
import json
import re
from datetime import UTC, datetime
from functools import cache
from importlib import resources
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from crawlproj import __version__
from crawlproj.runtime.terminal import count, duration, printable

SCRIPTS = ("saving", "painters", "names", "network", "tables", "live")
LONGEST_LINK = 600  # characters; a longer URL is shown cut, and is no link


@cache
def asset(path: str) -> str:
    return resources.files("crawlproj.report").joinpath(path).read_text("utf-8")


def script() -> str:
    return "\n".join(asset(f"static/{name}.js") for name in SCRIPTS)


def content_policy() -> str:
    """Let a page run our one script, and load nothing from elsewhere."""
    digest = base64.b64encode(hashlib.sha256(script().encode()).digest()).decode()
    return f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; base-uri 'none'"


def clip(text: object, most: int = 120) -> str:
    """Return the text without control characters, in at most so many characters."""
    whole = str(text)
    return printable(whole if len(whole) <= most else f"{whole[: most - 1]}…")


def is_link(url: str) -> bool:
    """An edge list's label may be anything, `javascript:` too."""
    return len(url) <= LONGEST_LINK and url.lower().startswith(("http://", "https://"))


def bare(url: str) -> str:
    return re.sub(r"^https?://", "", url)


def number(value: float | None) -> str:
    """Return a count whole, and a measure to three significant figures."""
    if value is None:
        return "–"
    if isinstance(value, int) or abs(value) >= 100 or not value:
        return f"{value:,.0f}".replace("-", "−")
    return (f"{value:#.3g}".rstrip(".") if abs(value) >= 1e-4 else f"{value:.2e}").replace("-", "−")


def share(value: float) -> str:
    return (
        "<0.1%" if 0 < value < 0.0005 else ">99.9%" if 0.9995 <= value < 1 else f"{value:.1%}".replace("100.0", "100")
    )


def size(value: float) -> str:
    for unit, length in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if value >= length:
            return f"{round(value / length, 1):g} {unit}"
    return f"{value:.0f} B"


def date(when: datetime | str, with_time: bool = False) -> str:
    moment = (datetime.fromisoformat(when) if isinstance(when, str) else when).astimezone(UTC)
    return f"{moment.day} {moment:%B %Y}" + (f", {moment:%H:%M} UTC" if with_time else "")


def listed(names: list[Any], most: int = 3) -> str:
    most += len(names) == most + 1  # "and 1 more" would save nothing
    words = [clip(name, 200) for name in names[:most]] + [f"{len(names) - most:,} more"] * (len(names) > most)
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def packed(data: object) -> str:
    """Return data for a script as gzipped JSON in Base64, which is small and can close no element."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


@cache
def environment() -> Environment:
    made = Environment(
        loader=FunctionLoader(lambda name: asset(f"templates/{name}")),
        autoescape=True,
        undefined=StrictUndefined,
    )
    filters = (bare, clip, date, duration, listed, number, packed, share, size)
    made.filters |= {function.__name__: function for function in filters} | {"counted": count}
    made.tests["link"] = is_link
    made.globals |= {"version": __version__, "policy": content_policy(), "next": next}
    made.globals |= {"script": Markup(script()), "styles": Markup(asset("static/style.css"))}
    return made


def render(template: str, **variables: Any) -> str:
    return environment().get_template(template).render(variables)
