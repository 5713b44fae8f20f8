"""The bow-tie as a picture, and the distribution of distances."""

from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch, Polygon

from crawlproj.report import charts
from crawlproj.report.rendering import share
from crawlproj.report.subject import Subject

TITLE, PLACE = "Shape", 30
LEAST_SCALE = 0.22  # of a part's width, so that a small one can be seen


def gather(subject: Subject) -> dict[str, Any] | None:
    if not subject.summary["edges"]:
        return None
    return {"bow_tie": _bow_tie(subject.summary), "distances": _distances(subject)}


def _distances(subject: Subject) -> Markup:
    counts, summary = subject.distributions["distance"], subject.summary
    total, about = sum(counts.values()), "" if summary["distances_exact"] else "≈ "
    with charts.chart("Distance, in links", "Share of reachable pairs", (4.2, 3.1)) as made:
        axes = made.axes
        charts.draw_bars(axes, {distance: pairs / total for distance, pairs in counts.items()}, charts.percent)
        for key, name, colour, line in (
            ("mean_distance", "Mean", charts.RED, "-"),
            ("effective_diameter", "90% within", charts.INK, "--"),
        ):
            label = f"{name} {about}{summary[key]:.1f}"
            axes.axvline(summary[key], color=colour, linestyle=line, linewidth=1.2, label=label)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderaxespad=0)
    return made.svg


def _bow_tie(summary: dict[str, Any]) -> Markup:
    largest = max(summary[part] for part in ("in", "core", "out"))
    scales = {part: max(LEAST_SCALE, (summary[part] / largest) ** 0.5) for part in ("in", "core", "out")}

    def paint(part: str, colour: str) -> dict[str, Any]:
        empty = {"fill": False, "edgecolor": charts.GREY, "linestyle": ":", "linewidth": 1}
        return {"facecolor": colour, "linewidth": 0} if summary[part] else empty

    def name(part: str, x: float, y: float) -> None:
        axes.text(x, y, part.title(), ha="center", va="bottom", weight="bold")
        amount = f"{summary[part]:,} ({share(summary[part] / summary['nodes'])})" if summary[part] else "none"
        axes.text(x, y - 0.08, amount, ha="center", va="top", fontsize=8.5, color=charts.MUTED)

    with charts.chart(size=(4.2, 3.1)) as made:
        axes = made.axes
        axes.set(xlim=(-3.6, 3.6), ylim=(-3.05, 2.2), aspect="equal")
        axes.axis("off")
        axes.add_patch(Circle((0, 0), scales["core"], **paint("core", charts.BLUE)))
        name("core", 0, -1.45)
        middles = []
        for part, side, colour in (("in", -1, charts.ORANGE), ("out", 1, charts.GREEN)):
            # At a scale of 1, this trapezium has the area of the unit circle.
            near, scale = scales["core"] + 0.5, scales[part]
            corners = np.array([(0, 0.5), (2, np.pi / 2 - 0.5), (2, 0.5 - np.pi / 2), (0, -0.5)]) * scale + (near, 0)
            axes.add_patch(Polygon(corners * (side, 1), **paint(part, colour)))
            _arrow(axes, (side * (near - 0.25) - 0.22, 0), (side * (near - 0.25) + 0.22, 0), bool(summary[part]))
            name(part, side * max(2.1, near + scale), -1.45)
            middles.append((side * (near + scale), 0.8 * scale + 0.1))
        bend = (1.3 - (middles[0][1] + middles[1][1]) / 2) * 2 / (middles[1][0] - middles[0][0])
        _arrow(axes, middles[0], middles[1], bool(summary["tubes"]), -bend)
        name("tubes", 0, 1.8)
        for part, x, colour in (("tendrils", -1.25, charts.PURPLE), ("disconnected", 1.9, charts.GREY)):
            radius = float(np.clip((summary[part] / largest) ** 0.5, 0.12, 0.45))
            axes.add_patch(Circle((x - 1.05 - radius, -2.55), radius, **paint(part, colour)))
            name(part, x, -2.55)
    return made.svg


def _arrow(axes: Axes, start: tuple[float, float], end: tuple[float, float], solid: bool, bend: float = 0) -> None:
    look: dict[str, Any] = {"color": charts.MUTED} if solid else {"color": charts.GREY, "linestyle": ":"}
    look |= {"arrowstyle": "-|>", "mutation_scale": 9, "shrinkA": 1, "shrinkB": 1}
    axes.add_patch(FancyArrowPatch(start, end, connectionstyle=f"arc3,rad={bend}", **look))
