"""What the pages are like: size, type, URL length, depth and status."""

from typing import Any

from markupsafe import Markup
from matplotlib.ticker import FuncFormatter

from crawlproj.report import charts
from crawlproj.report.rendering import size
from crawlproj.report.subject import Subject

TITLE, PLACE = "Pages", 40
LONG_TAIL = 0.005  # this share of the longest URLs may be left off the chart


def gather(subject: Subject) -> dict[str, Any] | None:
    found = subject.distributions
    if not subject.summary["nodes"] or (subject.summary["edge_list"] and not subject.summary["hosts"]):
        return None
    lengths, beyond = dict(found["url_length"]), 0
    usual = 2 * subject.summary["distributions"]["url_length"]["median"]
    while max(lengths) > usual and beyond + lengths[max(lengths)] <= LONG_TAIL * subject.summary["pages"]:
        beyond += lengths.pop(max(lengths))
    return {
        "sizes": "size" in found and _sizes(found["size"]),
        "types": "mime" in found and charts.ranked_bars(found["mime"], "Pages"),
        "lengths": charts.histogram(lengths, "URL length, in characters", "Pages"),
        "beyond": beyond,
        "depths": "depth" in found and charts.histogram(found["depth"], "Clicks from a seed", "Pages"),
        "statuses": sorted(found.get("status", {}).items(), key=lambda row: -row[1]),
    }


def _sizes(counts: dict[int, int]) -> Markup:
    with charts.chart("Size, in doubling bins", "Pages") as made:
        charts.draw_bars(made.axes, {least.bit_length(): number for least, number in counts.items()})
        made.axes.xaxis.set_major_formatter(FuncFormatter(lambda bits, _: size(int(2 ** (bits - 1)))))
    return made.svg
