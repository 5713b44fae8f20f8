"""What was crawled, whether it is whole, how it became the graph, and the headline measures."""

from datetime import datetime
from typing import Any

from crawlproj.analysis.methods import describe_choices
from crawlproj.analysis.steps import link_steps, page_steps
from crawlproj.report.subject import PRIVATE, Subject
from crawlproj.store.queries.status import seed_troubles

TITLE, PLACE = "Overview", 0


def gather(subject: Subject) -> dict[str, Any]:
    summary = subject.summary
    return {
        "unseen": subject.gaps,
        "behind": subject.crawl.updated_at > datetime.fromisoformat(summary["analysed_at"]),
        "failure": _failure(subject),
        "troubles": _troubles(subject),
        "choices": describe_choices(summary),
        "steps": {"Pages": page_steps(summary), "Links": link_steps(summary)},
    }


def _failure(subject: Subject) -> str | None:
    text = subject.crawl.failure
    for name in PRIVATE:
        if text and (value := subject.crawl.settings.get(name)):
            text = text.replace(str(value), name)
    return text


def _troubles(subject: Subject) -> dict[str, str]:
    """Return the sites in trouble, and the seeds on other sites that gave nothing, each with the cause."""
    sites = next((gap.examples for gap in subject.gaps if gap.kind == "sites"), {})
    seeds = [seed for seed in seed_troubles(subject.database, subject.crawl.id) if seed.why != "not tried"]
    return sites | {seed.url: seed.why for seed in seeds if not seed.url.startswith(tuple(f"{s}/" for s in sites))}
