"""The webs on which the methods are measured, parsed once and held in memory, and the tasks set on them."""

import json
import random
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import quote

from benchmarks.focus_campus import DESCRIPTIONS, campus
from crawlproj.focus.clues import Clue, Example, FetchResult, read_clues, url_hash
from crawlproj.focus.forms import form_of
from crawlproj.focus.profiles import Profile
from crawlproj.focus.simulation import SimulatedCrawl
from crawlproj.focus.topic import Topic
from crawlproj.focus.words import link_names
from crawlproj.parsing.maintext import main_text
from crawlproj.parsing.pages import PageReader
from crawlproj.parsing.urls import normalise

HTML = {b"content-type": [b"text/html; charset=utf-8"]}
MANUAL_TOPICS = {  # the descriptions are model-written
    "auth|access": {
        "en": "authentication, authorization and access control",
        "ja": "認証と承認、アクセス制御",
        "ko": "인증과 권한 부여, 접근 제어",
        "fr": "authentification et contrôle d'accès",
    },
    "proxy|lbmethod": {
        "en": "proxying and load balancing",
        "ja": "プロキシと負荷分散",
        "ko": "프록시와 부하 분산",
        "fr": "mandataire et répartition de charge",
    },
    "cach": {
        "en": "caching of content",
        "ja": "コンテンツのキャッシュ",
        "ko": "내용 캐시",
        "fr": "mise en cache du contenu",
    },
    "/programs/": {
        "en": "the server and its supporting programs",
        "ja": "サーバとサポートプログラム",
        "ko": "서버와 지원 프로그램",
        "fr": "programmes et utilitaires",
    },
}
type Web = dict[str, tuple[Example, dict[str, Clue]]]


@dataclass
class Task:
    """Find the wanted pages in as many requests as there are of them. The examples are taken off the web."""

    web: Web
    description: str
    examples: list[str]
    seeds: list[str]
    wanted: set[str]
    given: str = "description examples"  # which of these the crawl is told; with "urls", where the examples stood
    relevances: dict[str, float] = field(default_factory=dict)  # as the last crawl judged them

    def topic(self) -> Topic:
        examples = [self.web[url][0]._replace(url=url if "urls" in self.given else "") for url in self.examples]
        return Topic(self.description * ("description" in self.given), examples * ("examples" in self.given))

    def crawl(self, simulation: SimulatedCrawl, topic: Topic) -> Iterator[str]:
        """Yield each page as it is fetched, seeds aside."""
        left, self.relevances = len(self.wanted), {}
        while left and (url := simulation.choose()):
            if url in self.examples or url not in self.web:
                simulation.see(FetchResult(url))
                continue
            page, clues = self.web[url]
            relevance = self.relevances[url] = topic.observe(profile_of(page, url))
            simulation.see(
                FetchResult(url, relevance, {to: Clue(url, relevance, *clue[2:]) for to, clue in clues.items()})
            )
            if url not in self.seeds:
                left -= 1
                yield url

    def harvest(self, method) -> float:
        topic = self.topic()
        return len(self.wanted.intersection(self.crawl(SimulatedCrawl(method(topic), self.seeds), topic))) / len(
            self.wanted
        )


@cache
def profile_of(page: Example, url: str) -> Profile:
    return Profile.of(page.title, page.text, page.form, url)


def parse(pages: dict[str, bytes]) -> Web:
    web = {}
    for url, body in pages.items():
        page, document = PageReader().read(url, 200, HTML, body)
        clues = read_clues(page, document, 0.0)
        web[url] = Example(page.title or "", main_text(document), link_names(clues), form_of(document)), clues
    return web


def address(path: str) -> str:
    return normalise(f"http://wiki.test/{quote(path)}")


def encyclopedia(folder: Path) -> dict[str, bytes]:
    with tarfile.open(folder / "pages.tar.xz") as archive:
        return {address(entry.name): archive.extractfile(entry).read() for entry in archive if entry.isfile()}


def labelled(folder: Path, label: str) -> set[str]:
    rows = (line.split("\t") for line in (folder / "labels.tsv").read_text("utf-8").splitlines())
    return {address(path) for path, given in rows if f"{given}.".startswith(f"{label}.")}


def held_out_tasks(folder: Path, web: Web, kind: str) -> list[Task]:
    """The encyclopedia's own topics, "broad" or "narrow", on which nothing was fitted."""
    tasks = []
    for topic in map(json.loads, (folder / "topics.jsonl").read_text("utf-8").splitlines()):
        members = labelled(folder, topic["label"]) if topic["kind"] == kind else None
        for draw in topic["draws"] if members else ():
            examples, seeds = (list(map(address, draw[part])) for part in ("examples", "seeds"))
            tasks.append(Task(web, topic["description"], examples, seeds, members - set(examples)))
    return tasks


def fitting_tasks(folder: Path, web: Web, seed: int) -> list[Task]:
    rng, tasks = random.Random(seed), []
    for line in Path(__file__).with_name("focus_topics.tsv").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            label, description = line.split("\t")
            members = labelled(folder, label)
            examples, seeds = rng.sample(sorted(members), 5), rng.sample(sorted(web.keys() - members), 3)
            tasks.append(Task(web, description, examples, seeds, members - set(examples)))
    return tasks


def manual_tasks(folder: Path, language: str) -> list[Task]:
    """One language of Apache's manual, with topics that its file names give away, and three examples of each."""
    files = sorted((folder / language).rglob("*.html"))
    root = f"http://manual.test/{language}/"
    web = parse({root + file.relative_to(folder / language).as_posix(): file.read_bytes() for file in files})
    web = {url: (page, {to: clue for to, clue in clues.items() if to in web}) for url, (page, clues) in web.items()}
    tasks = []
    for pattern, descriptions in MANUAL_TOPICS.items():
        members = sorted((url for url in web if re.search(pattern, url)), key=url_hash)
        tasks.append(Task(web, descriptions[language], members[:3], [f"{root}index.html"], set(members[3:])))
    return tasks


def campus_tasks(seeds: range) -> list[Task]:
    tasks = []
    for seed in seeds:
        pages, kinds, homes = campus(seed)
        web, rng = parse(pages), random.Random(seed)
        for kind, description in DESCRIPTIONS.items():
            members = [url for url in web if kinds[url] == kind]
            examples = rng.sample(members, 5)
            tasks.append(Task(web, description, examples, homes, set(members) - set(examples)))
    return tasks
