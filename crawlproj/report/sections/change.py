"""Change over time: what revisits found, and who gained or lost influence."""

from collections import defaultdict
from datetime import UTC, timedelta
from typing import Any

from markupsafe import Markup
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import FuncFormatter, MaxNLocator

from crawlproj.report import charts
from crawlproj.report.subject import Subject
from crawlproj.store.queries import changes, reports

TITLE, PLACE = "Change", 80
UNITS = {"minute": 60, "hour": 3600, "day": 86_400, "week": 604_800, "month": 2_629_800, "year": 31_557_600}
MOST_BARS = 100


def gather(subject: Subject) -> dict[str, Any] | None:
    since, until = subject.moment("since"), subject.moment("as_of")
    if not since or not subject.span:
        return None
    period = subject.database, subject.crawl, since, until
    seconds = (min(subject.span.last, until or subject.span.last) - max(since, subject.span.first)).total_seconds()
    unit = next((unit for unit, length in UNITS.items() if seconds <= MOST_BARS * length), "year")
    timeline = changes.timeline(*period, unit)
    differences = defaultdict(list)
    for row in changes.first_differences(*period):
        differences[row.what, row.change].append(row)
    dates = ["--since", since.isoformat(), *(["--as-of", until.isoformat()] if until else [])]
    return {
        "since": since,
        "until": until,
        "unit": unit,
        "differences": differences,
        "command": subject.command("diff", *dates),
        "edited": changes.edited_pages(*period),
        "anything": bool(timeline),
        "timelines": len(timeline) > 1 and {what: _timeline(timeline, what, unit) for what in ("pages", "links")},
        "movers": reports.greatest_changes(subject.database, subject.key),
    }


def _timeline(rows: list[changes.ChangePeriod], what: str, unit: str) -> Markup:
    length = timedelta(seconds=UNITS[unit])
    days, width = date2num([row.at for row in rows]), length / timedelta(days=1)  # type: ignore[no-untyped-call]
    with charts.chart("Time (UTC)", f"Changes to {what} per {unit}") as made:
        axes = made.axes
        axes.bar(days, [getattr(row, what) for row in rows], 0.85 * width, align="edge", color=charts.BLUE)
        axes.set(xlim=(days[0] - 3 * width, days[-1] + 4 * width), ylim=(0, max(1, axes.get_ylim()[1])))
        locator = AutoDateLocator(UTC, minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator, UTC))  # type: ignore[no-untyped-call]
        axes.yaxis.set(major_locator=MaxNLocator(5, integer=True), major_formatter=FuncFormatter(charts.short))
    return made.svg
