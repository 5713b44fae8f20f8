"""What is missing: what the crawl could not see, pending URLs, broken links, and skipped URLs."""

from typing import Any

from crawlproj.report.subject import Subject
from crawlproj.store.queries import reports

TITLE, PLACE = "Gaps", 70
EXAMPLES = 10  # of each reason
MEANINGS = {
    "scope": "Outside the domains of the crawl",
    "depth": "Too many clicks from a seed",
    "length": "The URL is too long",
    "budget": "Its host had used its page budget",
    "pattern": "Ruled out by an allow or deny pattern",
    "extension": "Its name is that of a binary file",
    "asset": "A style sheet, an icon or the like",
    "robots.txt": "Forbidden by the site’s robots.txt",
    "nofollow": "Every link to it is marked nofollow",
    "noimageindex": "The pages that show it say NOIMAGEINDEX",
    "unsuitable": "The pages that link to it are not fit for children",
    "trap": "In an endless part of a site, such as a calendar",
    "redirects": "At the end of too many redirects",
    "address": "On an address that may not be fetched",
    "housekeeping": "A robots.txt, which is not fetched as a page",
    "spider": "The spider did not ask for it",
    "middleware": "Turned away by a middleware",
    "blocked": "Blocked with steer",
    "logout": "It may end the login",
    "lost": "It could not be stored",
}


def gather(subject: Subject) -> dict[str, Any] | None:
    if subject.summary["edge_list"]:
        return None
    database, crawl, skipped = subject.database, subject.crawl, subject.counts.skipped
    return {
        "unseen": [(gap, [{"name": n, "problem": why} for n, why in gap.examples.items()]) for gap in subject.gaps],
        "broken": reports.broken_targets(database, subject.key),
        "reasons": [{"reason": key, "meaning": MEANINGS.get(key), "urls": urls} for key, urls in skipped.items()],
        "examples": [row for reason in skipped for row in reports.skipped_examples(database, crawl, reason, EXAMPLES)],
    }
