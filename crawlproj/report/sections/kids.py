"""A crawl for children: verdicts, grades, the formulas' agreement, the best hubs, and the depth of readable pages."""

from collections import Counter
from typing import Any

from markupsafe import Markup
from matplotlib.ticker import MaxNLocator

from crawlproj.reading.verdicts import Verdict
from crawlproj.report import charts
from crawlproj.report.subject import Subject
from crawlproj.store.queries import readable

TITLE, PLACE = "Reading", 5


def gather(subject: Subject) -> dict[str, Any] | None:
    database, crawl = subject.database, subject.crawl
    if not subject.for_children or not (rows := readable.verdict_counts(database, crawl.id)):
        return None
    from crawlproj.reading.agreement import agreements  # scipy.stats takes most of a second to import

    verdicts: Counter[str] = Counter()
    for row in rows:
        verdicts[row.verdict] += row.pages
    sample = readable.graded_sample(database, crawl.id)
    kept_at = _tally(rows, "depth", kept=True)
    return {
        "max_grade": crawl.arguments["max_grade"],
        "verdicts": verdicts,
        "grades": sample and _kept_and_others(rows, "grade", "Grade, rounded up", "Others"),
        "depths": _kept_and_others(rows, "depth", "Clicks from a seed", "Others"),
        "median_depth": _median(kept_at),
        "deepest": max(kept_at, default=None),
        "graded": sum(row.pages for row in rows if row.grade is not None),
        "sampled": len(sample),
        "agreements": agreements(sample, crawl.arguments["max_grade"]) if sample else [],
        "hubs": readable.best_hubs(database, crawl.id),
        "kept": readable.kept_pages(database, crawl.id),
        "unrated": readable.unrated_pages(database, crawl.id),
    }


def _tally(rows: list[readable.VerdictCount], measure: str, kept: bool) -> Counter[int]:
    tally: Counter[int] = Counter()
    for row in rows:
        if (value := getattr(row, measure)) is not None and (row.verdict == Verdict.KEPT) == kept:
            tally[value] += row.pages
    return tally


def _median(tally: Counter[int]) -> int | None:
    below = 0
    for value in sorted(tally):
        below += tally[value]
        if 2 * below >= tally.total():
            return value
    return None


def _kept_and_others(rows: list[readable.VerdictCount], measure: str, xlabel: str, others: str) -> Markup:
    kept, rest = _tally(rows, measure, kept=True), _tally(rows, measure, kept=False)
    values = sorted(kept | rest)
    lower = [kept[value] for value in values]
    with charts.chart(xlabel, "Pages") as made:
        axes = made.axes
        axes.bar(values, lower, 0.85, color=charts.BLUE, label="Kept")
        axes.bar(values, [rest[value] for value in values], 0.85, bottom=lower, color=charts.GREY, label=others)
        axes.set(xlim=(-0.6, max([4, *values]) + 0.6), ylim=(0, 1.05 * max((kept + rest).values(), default=1)))
        axes.legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0)
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(charts.short)
    return made.svg
