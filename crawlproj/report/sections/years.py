"""Pages and keywords by year of publication, for the whole graph and its largest communities."""

from typing import Any

from matplotlib.ticker import StrMethodFormatter

from crawlproj.report import charts
from crawlproj.report.subject import Subject
from crawlproj.store.queries import reports

TITLE, PLACE = "Years", 45
MOST_COMMUNITIES = 20


def gather(subject: Subject) -> dict[str, Any] | None:
    rows = reports.years(subject.database, subject.key, MOST_COMMUNITIES)
    if not (whole := [row for row in rows if row.community is None]):
        return None
    with charts.chart("Year of publication", "Pages") as made:
        charts.draw_bars(made.axes, {row.year: row.pages for row in whole})
        made.axes.xaxis.set_major_formatter(StrMethodFormatter("{x:.0f}"))
    communities = reports.communities(subject.database, subject.key, MOST_COMMUNITIES)
    own = [(community, [row for row in rows if row.community == community.community]) for community in communities]
    return {"chart": made.svg, "whole": whole, "communities": [entry for entry in own if entry[1]]}
