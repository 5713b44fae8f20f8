"""How the figures came about, in a form that can be pasted into a paper."""

from typing import Any

from crawlproj import settings as defaults
from crawlproj.report.subject import Subject

TITLE, PLACE = "Methods", 100
PRIVATE = ("CONTACT", "FILES_STORE")  # a report is passed around, and these say nothing about the data
MOST_SEEDS = 200


def gather(subject: Subject) -> dict[str, Any]:
    stored = subject.crawl.settings
    rows = [
        {
            "name": name,
            "value": _text(value),
            "changed": "" if _text(value) == _text(getattr(defaults, name, value)) else "changed",
        }
        for name, value in stored.items()
        if name not in PRIVATE
    ]
    return {
        "settings": sorted(rows, key=lambda row: (not row["changed"], row["name"])),
        "stored": {name: _text(value) for name, value in stored.items()},
        "obeyed": _text(stored.get("ROBOTSTXT_OBEY")).lower() in ("true", "1"),
        "seeds": subject.crawl.seeds[:MOST_SEEDS],
    }


def _text(value: object) -> str:
    """A setting from the command line is stored as a string, so values are compared as they read."""
    return ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
