"""Pages a second of real `best_first` and `kids` crawls, on real pages served on loopback with no pauses.

    python -m benchmarks.focus_speed ENCYCLOPEDIA_FOLDER MANUALS_FOLDER [--pages N] [--spiders SPIDER ...]

A crawl's first pages are its slowest, since every link's name is new to the sentence model.
"""

import argparse
import random
import resource
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.bench import NO_DELAY, bench, seal
from benchmarks.focus_webs import encyclopedia, labelled
from benchmarks.webs import Manuals, served
from crawlproj.parsing.urls import normalise

EXAMPLES = 5


class Encyclopedia:
    hosts = 1

    def __init__(self, pages: dict[str, bytes]) -> None:
        self._pages = pages
        self.start = urlsplit(random.Random(0).choice(sorted(pages))).path

    def answer(self, host, path):
        body = self._pages.get(normalise(f"http://wiki.test{path}"))
        return body and ("text/html", body, 0)


def measure(web, spider: str, pages: int, topic: str, examples: list[bytes]) -> str:
    with bench() as place, served(web) as site:
        (folder := place.folder / "examples").mkdir()
        for number, example in enumerate(examples):
            (folder / f"{number}.html").write_bytes(example)
        options = {"topic": topic, "examples": folder} if spider == "best_first" else {}
        options |= {"domains": ",".join(urlsplit(seed).hostname for seed in site.seeds), "DEPTH_LIMIT": 0, **NO_DELAY}
        before = _cpu_seconds()
        seconds = place.crawl("timed", site.seeds, spider, CLOSESPIDER_PAGECOUNT=pages, **options).seconds
        cpu, times = _cpu_seconds() - before, [began for _, _, is_page, began, _ in site.take_log() if is_page]
    later = times[len(times) // 2 :]
    return (
        f"{len(times) / seconds:.0f} pages a second over {len(times):,}, start-up included, and "
        f"{len(later) / (later[-1] - later[0]):.0f} in the second half; {cpu / len(times) * 1000:.0f} ms of CPU each"
    )


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("encyclopedia", type=Path)
    parser.add_argument("manuals", type=Path)
    parser.add_argument("--pages", type=int, default=2_000)
    parser.add_argument("--spiders", nargs="+", default=["best_first", "kids"])
    given = parser.parse_args()
    seal()
    articles = encyclopedia(given.encyclopedia)
    birds = [articles[url] for url in sorted(labelled(given.encyclopedia, "Science.Biology.Birds"))[:EXAMPLES]]
    on_security = [file.read_bytes() for file in sorted(given.manuals.rglob("auth-*.html"))[:EXAMPLES]]
    webs = {
        "encyclopedia": (Encyclopedia(articles), "birds and their habitat", birds),
        "manuals": (Manuals(given.manuals), "authentication, passwords and access control", on_security),
    }
    for spider in given.spiders:
        for name, (web, *topic) in webs.items():
            print(f"{spider}, {name}: {measure(web, spider, given.pages, *topic)}", flush=True)
