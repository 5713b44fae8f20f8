"""Harvest curves as a plot, or as a table of the pages behind them."""

import csv
import io
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path

from crawlproj.errors import UserError
from crawlproj.formats.exports import replacing
from crawlproj.formats.spreadsheets import escape_formula

FORMATS = (".svg", ".png", ".pdf", ".csv")
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#555555", "#e69f00", "#56b4e9")  # Okabe and Ito's
DASHES = ("solid", "dashed", "dashdot", (0, (5, 1, 1, 1, 1, 1)), "dotted")

type Curves = Mapping[str, Sequence[tuple[str, float]]]  # by method: each page's URL, and the harvest ratio after it


def check_destination(path: Path) -> None:
    """Refuse now what would fail only after the crawl."""
    if path.suffix.lower() not in FORMATS:
        raise UserError(f"The format of {path.name} is unknown: end the name in one of {', '.join(FORMATS)}.")
    if not path.parent.is_dir():
        raise UserError(f"There is no folder {path.parent}: make it, or choose another place.")


def write_curves(path: Path, curves: Curves, wanted_label: str) -> None:
    data = _table(curves) if path.suffix.lower() == ".csv" else _plot(curves, wanted_label, path.suffix.lower()[1:])
    with replacing(path) as file:
        file.write(data)


def _table(curves: Curves) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["method", "pages", "url", "harvest"])
    for name, curve in curves.items():
        writer.writerows([escape_formula(name), n, url, round(share, 6)] for n, (url, share) in enumerate(curve, 1))
    return text.getvalue().encode()


def _plot(curves: Curves, wanted_label: str, extension: str) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure((7.5, 4), dpi=200, layout="constrained")
    axes = figure.subplots()
    lines = [
        axes.plot(range(1, len(curve) + 1), [share for _, share in curve], color=colour, linestyle=dashes)[0]
        for curve, colour, dashes in zip(curves.values(), cycle(COLOURS), cycle(DASHES))
    ]
    axes.set(
        xlabel="Pages fetched after the warm-up", ylabel=f"Harvest ratio (share {wanted_label})", ylim=(-0.01, 1.01)
    )
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e5e5e5")
    figure.legend(lines, [name.replace("$", r"\$") for name in curves], loc="outside right upper", frameon=False)
    figure.savefig(image := io.BytesIO(), format=extension)
    return image.getvalue()
