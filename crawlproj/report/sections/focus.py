"""A focused crawl's harvest over time, its best pages, and the words that it learnt."""

from typing import Any

from matplotlib.ticker import FuncFormatter, MaxNLocator

from crawlproj.report import charts
from crawlproj.report.rendering import clip
from crawlproj.report.subject import Subject
from crawlproj.store.queries import harvest

TITLE, PLACE = "Topic", 5
MOST_WORDS = 12  # in the chart


def gather(subject: Subject) -> dict[str, Any] | None:
    database, crawl = subject.database, subject.crawl
    # In a crawl for children, `relevance` holds how easy a page is, which the section on reading shows.
    if subject.for_children or not (curve := harvest.harvest_curve(database, crawl.id)):
        return None
    with charts.chart("Pages judged", "Share so far", (4.2, 3.1)) as progress:
        axes, pages, marker = progress.axes, [row.pages for row in curve], "o" if len(curve) < 10 else ""
        axes.plot(pages, [row.harvest for row in curve], color=charts.BLUE, marker=marker, label="Relevant pages")
        axes.plot(pages, [row.mean_relevance for row in curve], "--", color=charts.RED, label="Mean relevance")
        axes.set(xlim=(0, None), ylim=(0, 1.02))
        axes.xaxis.set(major_locator=MaxNLocator(6, integer=True), major_formatter=FuncFormatter(charts.short))
        axes.yaxis.set_major_formatter(FuncFormatter(charts.percent))
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderaxespad=0)
    words = harvest.learnt_words(database, crawl.id)
    return {
        "curve": progress.svg,
        "last": curve[-1],
        "threshold": harvest.RELEVANT,
        "best": harvest.best_pages(database, crawl.id),
        "words": words,
        "weights": words and _weights(words),
    }


def _weights(words: list[harvest.LearntWord]) -> str:
    shown = sorted(sorted(words, key=lambda row: -abs(row.weight))[:MOST_WORDS], key=lambda row: row.weight)
    with charts.chart("Weight, in log odds", size=(4.2, 3.1)) as made:
        made.axes.barh(
            range(len(shown)),
            [row.weight for row in shown],
            0.62,
            color=[charts.BLUE if row.weight > 0 else charts.ORANGE for row in shown],
            tick_label=[f"{clip(row.word, 16)} ({clip(row.place, 16)})" for row in shown],
        )
        made.axes.axvline(0, color=charts.MUTED, linewidth=0.7)
        made.axes.grid(False)
        made.axes.tick_params(axis="y", length=0, labelcolor=charts.INK)
    return made.svg
