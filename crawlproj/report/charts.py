"""Matplotlib figures as inline SVG, sized for one column of a paper.

The colours are Okabe and Ito's, which people with colour blindness can tell apart. A figure is drawn for white paper;
static/style.css swaps INK, MUTED, GRID, PAPER and BLUE on a dark screen.
"""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from io import StringIO
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from crawlproj.report.rendering import clip, share

INK, MUTED, GRID, PAPER = "#1c2128", "#59636e", "#e4e7eb", "#ffffff"
BLUE, ORANGE, GREEN, RED, PURPLE, GREY = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#9aa3ad",
)
MOST_BARS = 60
STYLE: dict[Any, Any] = {
    **dict.fromkeys(("text.color", "axes.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), MUTED),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon", "text.parse_math"), False),
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": GRID,
    "axes.linewidth": 0.7,
    "font.size": 9,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "legend.fontsize": 8.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "crawlproj",
}
FONTS = "font-family: Helvetica, Arial, 'Liberation Sans', sans-serif"


class Chart:
    """Draw on `axes` inside `with chart(...)`; after it, `svg` is the figure."""

    svg: Markup

    def __init__(self, axes: Axes) -> None:
        self.axes = axes


@contextmanager
def chart(xlabel: str = "", ylabel: str = "", size: tuple[float, float] = (4.2, 2.7)) -> Iterator[Chart]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # the user's own matplotlibrc would spoil the swap of colours
        matplotlib.rcParams.update(STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser sets the text, in its own fonts
        figure = Figure(size, layout="constrained")
        made = Chart(figure.add_subplot(xlabel=xlabel, ylabel=ylabel))
        yield made
        text = StringIO()
        figure.savefig(text, format="svg", transparent=True)
    svg = text.getvalue()
    svg = re.sub(r"(?s)<metadata>.*?</metadata>|<style.*?</style>|(?<=<g) id=\"[^\"]*\"", "", svg[svg.index("<svg") :])
    made.svg = Markup(re.sub(r'(<text style="[^"]*?)font-family: [^;"]*', rf"\1{FONTS}", svg))


def short(value: float, _: object = None) -> str:
    """Label a tick: 2,000 as 2k."""
    for suffix, unit in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value) >= unit:
            return f"{value / unit:g}{suffix}"
    return f"{value:g}"


def percent(value: float, _: object = None) -> str:
    return f"{100 * value:g}%"


def power_of_ten(value: float, _: object = None) -> str:
    exponent = int(f"{value:e}".partition("e")[2])
    return (
        f"{value:g}"
        if exponent in (0, 1)
        else "10" + str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    )


def log_log(axes: Axes) -> None:
    axes.set(xscale="log", yscale="log")
    axes.grid(True, axis="both")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(power_of_ten))
        axis.set_minor_formatter(NullFormatter())


def draw_bars(axes: Axes, counts: Mapping[int, float], label: Callable[..., str] = short) -> None:
    """Draw a histogram of whole numbers, in wider bins if they span many."""
    least = min(counts)
    width = (max(counts) - least) // MOST_BARS + 1
    bins: dict[float, float] = {}
    for value, number in counts.items():
        middle = least + (value - least) // width * width + (width - 1) / 2
        bins[middle] = bins.get(middle, 0) + number
    axes.bar(list(bins), list(bins.values()), 0.85 * width, color=BLUE)
    if max(counts) - least < 3:
        axes.set_xlim(max(-0.6, least - 1.6), max(counts) + 1.6)
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=label is short, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(label))


def histogram(counts: Mapping[int, int], xlabel: str, ylabel: str) -> Markup:
    with chart(xlabel, ylabel) as made:
        draw_bars(made.axes, counts)
    return made.svg


def ranked_bars(counts: Mapping[Any, int], xlabel: str, most: int = 7) -> Markup:
    """Draw the commonest labels as horizontal bars, each with its count and share."""
    rows = [(clip(label, 26), number) for label, number in sorted(counts.items(), key=lambda row: -row[1])]
    if len(rows) > most:
        rows[most - 1 :] = [(f"{len(rows) - most + 1:,} others", sum(number for _, number in rows[most - 1 :]))]
    numbers = [number for _, number in rows]
    with chart(xlabel) as made:
        axes = made.axes
        bars = axes.barh(range(len(rows)), numbers, 0.62, color=BLUE, tick_label=[label for label, _ in rows])
        axes.bar_label(bars, [f"{n:,} ({share(n / sum(numbers))})" for n in numbers], padding=4, fontsize=8.5)
        margin = max(0, 4 - len(rows)) / 2 + 0.6
        axes.set(xlim=(0, 1.55 * max(numbers)), ylim=(len(rows) - 1 + margin, -margin))
        axes.grid(False)
        axes.tick_params(axis="y", length=0, labelcolor=INK)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.xaxis.set_major_formatter(FuncFormatter(short))
    return made.svg
