"""The distributions of in-degree and out-degree, with the laws fitted to their tails."""

from typing import Any

import numpy as np
from markupsafe import Markup
from scipy.special import log_ndtr, zeta

from crawlproj.analysis.methods import describe_fit
from crawlproj.report import charts
from crawlproj.report.subject import Subject

TITLE, PLACE = "Degrees", 20
MOST_POINTS = 400


def gather(subject: Subject) -> dict[str, Any] | None:
    if not subject.summary["edges"]:
        return None
    return {
        "describe_fit": describe_fit,
        "figures": {
            way: _tail_chart(
                subject.distributions[f"{way}_degree"], subject.summary[f"{way}_degree_fit"], way, subject.noun
            )
            for way in ("in", "out")
        },
    }


def fitted_tails(fit: dict[str, Any], degrees: Any, nodes: int) -> tuple[Any, Any]:
    """Return the share of all nodes with at least each degree, by the power law and by the log-normal."""
    power = zeta(fit["alpha"], degrees) / zeta(fit["alpha"], fit["xmin"])
    logs = log_ndtr((fit["lognormal_mu"] - np.log(np.append(degrees, fit["xmin"]) - 0.5)) / fit["lognormal_sigma"])
    return power * fit["tail"] / nodes, np.exp(logs[:-1] - logs[-1]) * fit["tail"] / nodes


def _tail_chart(counts: dict[int, int], fit: dict[str, Any] | None, way: str, noun: str) -> Markup:
    degrees, numbers = np.array(list(counts)), np.array(list(counts.values()))
    nodes = int(numbers.sum())
    degrees, at_least = degrees[degrees > 0], (np.cumsum(numbers[::-1])[::-1] / nodes)[degrees > 0]
    # Of points that would lie on top of each other, one is drawn.
    along = np.log(degrees) - np.log(at_least)
    shown = np.unique(np.round(along / (along[-1] or 1) * MOST_POINTS), return_index=True)[1]
    with charts.chart(f"{way.title()}-degree k", f"Share of {noun}s with degree ≥ k", (4.2, 3.1)) as made:
        axes = made.axes
        axes.plot(degrees[shown], at_least[shown], "o", color=charts.BLUE, markersize=3.4, mew=0, label="Observed")
        charts.log_log(axes)
        axes.set(xlim=(0.8, max(11, 1.5 * degrees[-1])), ylim=(min(0.09, at_least[-1] / 2.5), 1.4))
        if fit and fit["alpha"]:
            line = np.geomspace(fit["xmin"], degrees[-1], 80)
            power, lognormal = fitted_tails(fit, line, nodes)
            axes.plot(line, power, color=charts.RED, linewidth=1.4, label=f"Power law, α = {fit['alpha']:.2f}")
            axes.plot(line, lognormal, "--", color=charts.INK, linewidth=1, label="Log-normal")
            axes.legend(loc="lower left")
    return made.svg
