"""What was crawled, whether it is whole, and the headline measures."""

from datetime import datetime
from typing import Any

from crawlproj.report.subject import Subject

TITLE, PLACE = "Overview", 0
LIMITS = ("depth", "budget", "trap")  # reasons for skipping that leave part of the scope unseen


def gather(subject: Subject) -> dict[str, Any]:
    skipped = subject.counts.skipped
    return {
        "limits": {reason: skipped[reason] for reason in LIMITS if reason in skipped},
        "behind": subject.crawl.updated_at > datetime.fromisoformat(subject.summary["analysed_at"]),
    }
