"""A crawl's report: every section that applies, with its styles, scripts and data, in one HTML file."""

import pkgutil
import re
from datetime import datetime
from importlib import import_module
from itertools import count
from typing import Any

from markupsafe import Markup

from crawlproj.api import Study
from crawlproj.report import sections
from crawlproj.report.rendering import render
from crawlproj.report.subject import Subject


def file_name(crawl: str) -> str:
    return "-".join([*re.findall(r"[A-Za-z0-9][\w.]*", crawl[:100], re.ASCII), "report.html"])


def current_summary(study: Study, renew: bool = True) -> dict[str, Any]:
    """Return the analysis, made again with the options that it had if an earlier version made it.

    With `renew`, it is also made again if the crawl has changed since.
    """
    summary = study.summary()
    if "crawled" in summary and not (renew and study.is_stale()):
        return summary
    options = summary["options"]
    dates = {name: datetime.fromisoformat(options[name]) for name in ("as_of", "since") if options[name]}
    return study.analyze(**options | dates)


def build_report(subject: Subject) -> str:
    modules = [import_module(f"{sections.__name__}.{found.name}") for found in pkgutil.iter_modules(sections.__path__)]
    shared = {"crawl": subject.crawl, "summary": subject.summary, "noun": subject.noun, "subject": subject}
    shared["figure_numbers"] = count(1)
    parts = []
    for module in sorted(modules, key=lambda module: module.PLACE):
        name = module.__name__.rpartition(".")[2]
        if (own := module.gather(subject)) is not None:
            body = Markup(render(f"sections/{name}.html", **shared, **own))
            parts.append({"name": name, "title": module.TITLE, "body": body})
    return render("report.html", sections=parts, **shared)
