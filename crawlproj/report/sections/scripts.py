"""The sites whose pages were rendered in a browser, and why."""

from typing import Any

from crawlproj.analysis.methods import WHY_RENDERED
from crawlproj.items import RenderReason
from crawlproj.report.subject import Subject

TITLE, PLACE = "Scripts", 65


def gather(subject: Subject) -> dict[str, Any] | None:
    sites = [site._asdict() | {"why": WHY_RENDERED[RenderReason(site.reason)]} for site in subject.scripted_sites]
    return {"sites": sites} if sites else None
