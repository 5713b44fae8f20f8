"""How the figures came about, in a form that can be pasted into a paper."""

from typing import Any

from crawlproj.analysis.methods import describe_cut, describe_missing
from crawlproj.report.subject import PRIVATE, Subject
from crawlproj.store.queries.hosts import changes_shaping

TITLE, PLACE = "Methods", 100
MOST_SEEDS = 200


def gather(subject: Subject) -> dict[str, Any]:
    stored = {name: _text(value) for name, value in sorted(subject.crawl.settings.items()) if name not in PRIVATE}
    return {
        "settings": [{"name": name, "value": value} for name, value in stored.items()],
        "stored": stored,
        "cut": describe_cut(subject.summary),
        "missing": describe_missing(subject.summary),
        "obeyed": stored.get("ROBOTSTXT_OBEY", "").lower() in ("true", "1"),
        "rendered": subject.scripted_sites[0] if subject.scripted_sites else None,
        "steering": changes_shaping(subject.database, subject.crawl),
        "seeds": subject.crawl.seeds[:MOST_SEEDS],
    }


def _text(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
