"""Measure the kids spider's orders: the share of pages kept, on two webs that are held in memory.

    python -m benchmarks.kids_order READING_FOLDER PAGES

The first web is generated, with real texts: a few sites for children among many others, and some directories. The
second is a folder of real pages that link to each other, such as an encyclopedia, crawled for grade 9.
"""

import argparse
import random
from pathlib import Path
from urllib.parse import quote

import numpy as np

from benchmarks.kids_pages import paragraphs
from crawlproj.focus.clues import FetchResult
from crawlproj.focus.evidence import Evidence
from crawlproj.focus.method import Parent
from crawlproj.focus.simulation import SimulatedCrawl
from crawlproj.parsing.pages import PageReader
from crawlproj.parsing.urls import normalise
from crawlproj.spiders.kids import KidsSpider
from tools.fit_grade import load

TELLING = ["Stories for kids", "Fun and games", "Children's corner", "Read a fairy tale", "Bedtime"]


def generated_web(folder, rng):
    """Return 200 sites of 30 pages. One in eight is for children, and one in five of the anchors to those says so."""
    easy = [s["text"] for s in load(folder, "innocent") if s["source"] == "picturebooks"]
    others = [s["text"] for s in load(folder, "clear") if s["label"] > 0.5]
    sites = [f"http://site{n}.test" for n in range(200)]
    for_children, directories = sites[:25], sites[25:30]
    pages = {}
    for site in sites:
        for n in range(30):
            text = rng.choice(easy if site in for_children and rng.random() < 0.7 else others)
            share, number = (0.3, 1) if site in for_children else (0.7, 6) if site in directories else (0.03, 2)
            outward = [rng.choice(for_children if rng.random() < share else sites[25:]) for _ in range(number)]
            anchors = ""
            for target in [site] * 4 + outward:
                telling = rng.random() < (0.2 if target in for_children else 0.02)
                anchor = rng.choice(TELLING) if telling else " ".join(rng.sample(rng.choice(others).split(), 2))
                anchors += f'<li><a href="{target}/{rng.randrange(30)}">{anchor}</a>'
            pages[f"{site}/{n}"] = f"<ul>{anchors}</ul><div>{paragraphs(text)}</div>".encode()
    return pages


class Web:
    """Judges each page once, with the spider itself."""

    def __init__(self, pages, max_grade):
        self.pages, self.spider, self._seen = pages, KidsSpider(max_grade, crawl="benchmark"), {}

    def visit(self, url):
        if url not in self.pages:
            return FetchResult(url), False
        if url not in self._seen:
            page, document = PageReader().read(url, 200, {b"content-type": [b"text/html"]}, self.pages[url])
            self.spider.examine(page, document)
            self._seen[url] = self.spider.result_of(page), page.verdict == "kept"
        return self._seen[url]

    def share_kept(self, method, seeds, budget):
        simulation, kept = SimulatedCrawl(method, seeds), []
        while len(kept) < budget and (url := simulation.choose()):
            result, is_kept = self.visit(url)
            simulation.see(result)
            kept.append(is_kept)
        return np.mean(kept)

    def report(self, name, seed_lists, budget):
        make = self.spider.make_method
        topic = make("best_first").topic
        methods = {
            "best_first": lambda: make("best_first"),
            "evidence alone": lambda: Evidence(topic),
            "parent alone": lambda: Parent(topic),
            "breadth_first": lambda: make("breadth_first"),
        }
        for label, method in methods.items():
            shares = [self.share_kept(method(), seeds, budget) for seeds in seed_lists]
            print(f"{name:14}{label:16}{np.mean(shares):.2f}  ({min(shares):.2f} to {max(shares):.2f})", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reading", type=Path)
    parser.add_argument("pages", type=Path)
    options, rng = parser.parse_args(), random.Random(0)
    pages = generated_web(options.reading, rng)
    elsewhere = list(pages)[30 * 30 :]
    Web(pages, 5).report("generated", [rng.sample(elsewhere, 3) for _ in range(5)], 400)
    files = options.pages.rglob("*.htm*")
    pages = {normalise(f"http://a.test/{quote(str(f.relative_to(options.pages)))}"): f.read_bytes() for f in files}
    Web(pages, 9).report(options.pages.name, [rng.sample(sorted(pages), 3) for _ in range(3)], 300)


if __name__ == "__main__":
    main()
