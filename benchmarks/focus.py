"""Measure the harvest of every method, and what a page costs, on webs held in memory.

    python -m benchmarks.focus ENCYCLOPEDIA_FOLDER harvest [METHOD...]
    python -m benchmarks.focus ENCYCLOPEDIA_FOLDER cost
    python -m benchmarks.focus APACHE_MANUAL_FOLDER languages [METHOD...]

The folder holds Wikispeedia as pages.tar.xz, labels.tsv (path and subject) and topics.jsonl.
"""

import argparse
import gc
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from benchmarks.focus_webs import HTML, campus_tasks, encyclopedia, held_out_tasks, manual_tasks, parse
from crawlproj.focus.clues import FetchResult, read_clues
from crawlproj.focus.experience import Experience
from crawlproj.focus.profiles import page_profile
from crawlproj.focus.registry import BUILT_IN, find_method
from crawlproj.focus.simulation import SimulatedCrawl
from crawlproj.parsing.pages import PageReader

UNCLUSTERED = "experience, one cluster"


class Unclustered(Experience):
    clusters = 1


def harvest(folder: Path, web, names: list[str]) -> None:
    groups = {kind: held_out_tasks(folder, web, kind) for kind in ("broad", "narrow")}
    groups["campus"] = campus = campus_tasks(range(10, 16))
    groups["campus, example URLs alone"] = [replace(task, given="examples urls") for task in campus]
    show(groups, names)


def show(groups: dict[str, list], names: list[str]) -> None:
    print("method", *groups, sep="\t")
    for name in names or [*BUILT_IN, UNCLUSTERED]:
        method = Unclustered if name == UNCLUSTERED else find_method(name)
        means = [fmean(task.harvest(method) for task in tasks) for tasks in groups.values()]
        print(name, *(f"{mean:.3f}" for mean in means), sep="\t", flush=True)


def cost(folder: Path, web, pages: dict[str, bytes], budget: int = 1_000) -> None:
    """CPU from the parsed page to the next choice: main text, judge, clues, learning and ranking."""
    task = held_out_tasks(folder, web, "broad")[0]
    topic = task.topic()
    simulation, seconds = SimulatedCrawl(find_method("evidence")(topic), task.seeds), 0.0
    for _ in range(budget):
        url = simulation.choose()
        page, document = PageReader().read(url, 200, HTML, pages[url])
        began = time.process_time()
        relevance = topic.observe(page_profile(document))
        simulation.see(FetchResult(url, relevance, read_clues(page, document, relevance)))
        seconds += time.process_time() - began
    print(f"{seconds / budget * 1000:.1f} ms of CPU a page")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("what", choices=["harvest", "cost", "languages"])
    parser.add_argument("methods", nargs="*")
    options = parser.parse_args()
    if options.what == "languages":
        show(
            {language: manual_tasks(options.folder, language) for language in ("en", "ja", "ko", "fr")}, options.methods
        )
        raise SystemExit
    pages = encyclopedia(options.folder)
    web = parse(pages)
    gc.freeze()
    if options.what == "harvest":
        harvest(options.folder, web, options.methods)
    else:
        cost(options.folder, web, pages)
