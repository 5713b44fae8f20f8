"""What was crawled, whether it is whole, and the headline measures."""

from datetime import datetime
from typing import Any

from crawlproj.report.subject import Subject

TITLE, PLACE = "Overview", 0


def gather(subject: Subject) -> dict[str, Any]:
    return {
        "unseen": subject.gaps,
        "behind": subject.crawl.updated_at > datetime.fromisoformat(subject.summary["analysed_at"]),
    }
