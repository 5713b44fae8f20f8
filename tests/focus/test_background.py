"""The judge's use of the crawl as background, tiring of a folder, and the sentence model's cache."""

import asyncio
import random

import numpy as np

from crawlproj.focus import sentences
from crawlproj.focus.clues import Clue, Example, FetchResult, Lead
from crawlproj.focus.evidence import Evidence
from crawlproj.focus.link_features import MOST_READ, sentences_of
from crawlproj.focus.profiles import Profile, page_profile
from crawlproj.focus.simulation import SimulatedCrawl
from crawlproj.focus.topic import Topic
from crawlproj.focus.words import words
from crawlproj.formats.examples import example_from
from crawlproj.parsing.html import Document
from tests.support.topics import BIRDS, TRAINS

HOME = "http://a.test/"
SHARED = "computer science department university systems theory networks logic design software data research".split()
HEADINGS = {"course": ["Syllabus", "Grading", "Textbook"], "paper": ["Abstract", "Results"], "office": ["Parking"]}


def department_page(kind, number):
    """All kinds have the same subject, and differ in their headings and URLs."""
    rng = random.Random(f"{kind}{number}")
    body = "".join(f"<h2>{heading}</h2><p>{' '.join(rng.choices(SHARED, k=40))}.</p>" for heading in HEADINGS[kind])
    return f"{HOME}{kind}/{number}.html", body.encode()


def test_the_crawls_own_pages_teach_the_judge_a_kind_of_page():
    topic = Topic(examples=[example_from(*department_page("course", n), None, True) for n in range(4)])

    def profile(kind, number):
        return page_profile(Document(*department_page(kind, number)))

    assert topic.relevance_of(profile("paper", 99)) > 0.5
    for number in range(10, 26):
        for kind in ("paper", "office", "course" if number % 4 == 0 else "paper"):
            topic.observe(profile(kind, number))
    assert topic.relevance_of(profile("paper", 99)) < 0.5 < topic.relevance_of(profile("course", 99))


def test_a_crawl_of_nothing_but_relevant_pages_does_not_raise_the_bar():
    topic = Topic(examples=[example_from(*department_page("course", n), None, True) for n in range(4)])
    found = [topic.observe(page_profile(Document(*department_page("course", n)))) for n in range(10, 70)]
    assert np.mean(np.array(found[30:]) >= 0.5) > 0.9


def test_a_crawl_tires_of_a_folder_that_promises_much_and_gives_nothing():
    crawl, fetched = SimulatedCrawl(Evidence(Topic("birds and their habitat")), [HOME]), []
    clues = {f"{HOME}shop/{n}": Clue(HOME, 0.1, "birds and their habitat") for n in range(100)}
    crawl.see(FetchResult(crawl.choose(), 0.1, clues | {f"{HOME}misc/{n}": Clue(HOME, 0.1, "item") for n in range(50)}))
    for _ in range(40):
        fetched.append(url := crawl.choose())
        crawl.see(FetchResult(url, 0.9 if "misc" in url else 0.3))
    assert "shop" in fetched[0]
    assert sum("misc" in url for url in fetched) >= 20


def test_a_description_in_another_script_is_sought_in_the_words_around_a_link():
    contexts = ["ログの書式", "プロキシの設定", "環境変数の設定"]
    leads = [Lead(f"{HOME}{n}", [Clue(HOME, 0.1, "m", after=" ".join(words(text)))]) for n, text in enumerate(contexts)]
    logs, proxies, variables = Evidence(Topic("プロキシと負荷分散")).rank(leads)
    assert proxies > 2 * max(logs, variables)


def test_the_model_reads_no_pages_in_a_language_that_it_can_only_spell():
    finnish = ["Lintujen pesimäalueet sijaitsevat metsäjärvien rannoilla.", "Muuttolinnut palaavat keväällä."]
    assert not Topic(examples=[Example("", text) for text in finnish]).reads_pages
    assert Topic(examples=[Example("", text) for text in BIRDS]).reads_pages


def test_all_that_ranking_asks_of_the_model_is_read_ahead_and_once(monkeypatch):
    method, read, run = Evidence(Topic("birds")), [], sentences._run
    monkeypatch.setattr(sentences, "_run", lambda texts: read.extend(texts) or run(texts))
    near = [Lead(f"{HOME}great-auk-{n}", [Clue(HOME, 0.5, "lost auk", title="Extinct auks")]) for n in range(3)]
    leads = [*near, Lead(f"{HOME}dodo", [Clue(HOME, 0.5, "far down", place=MOST_READ)])]

    async def read_twice():
        await asyncio.gather(*(sentences.embed_ahead(sentences_of(leads)) for _ in range(2)))

    asyncio.run(read_twice())
    method.rank(leads)
    assert sorted(read) == ["Extinct auks", "great auk", "lost auk"]


def test_a_batch_gives_what_each_text_gives_alone():
    texts = ["sea birds", "night train", "", BIRDS[0], Profile.of("Trains", TRAINS[0]).opening]
    assert np.allclose(sentences._run(texts), [sentences._run([text])[0] for text in texts], atol=0.03)
