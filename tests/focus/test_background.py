"""The judge's use of the crawl as background, tiring of a folder, and the sentence model's cache."""

import asyncio
import random

import numpy as np
import pytest

from crawlproj.focus import sentences
from crawlproj.focus.clues import Clue, Example, FetchResult, Lead, read_clues
from crawlproj.focus.evidence import FEATURES, Evidence
from crawlproj.focus.link_features import MOST_READ, sentences_of
from crawlproj.focus.prior import fitted_prior
from crawlproj.focus.profiles import Profile, page_profile
from crawlproj.focus.simulation import SimulatedCrawl
from crawlproj.focus.topic import Topic
from crawlproj.focus.words import words
from crawlproj.formats.examples import example_from
from crawlproj.parsing.html import Document
from crawlproj.parsing.pages import PageReader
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


def department():
    """Return each URL's HTML. 200 course pages speak of students throughout, and the students lie elsewhere."""
    rng = random.Random(0)

    def page(title, headings, links):
        body = "".join(f"<h2>{heading}</h2><p>{' '.join(rng.choices(SHARED, k=30))}.</p>" for heading in headings)
        items = "".join(f'<li><a href="/{path}">{anchor}</a>' for path, anchor in links)
        return f"<title>{title}</title>{body}<ul>{items}</ul>".encode()

    def notes():
        kinds = ["Student projects", "Notes for students", "Student pages", "Graduate students' homework"]
        return [(f"courses/{n}.html", f"{rng.choice(kinds)} {n}") for n in rng.sample(range(200), 8)]

    first, last = ["Ann", "Raj", "Wei", "Olga", "Tom", "Ines"], ["Berg", "Rao", "Chen", "Diaz", "Kim", "Moss"]
    people = [(f"~{one}{other}/".lower(), f"{one} {other}") for one in first for other in last]
    pages = {f"courses/{n}.html": page("Notes for students", HEADINGS["course"], notes()) for n in range(200)}
    pages |= {path: page(name, ["About me", "My advisor", "Hobbies"], []) for path, name in people}
    pages["info/index.html"] = page("General", HEADINGS["office"], [("info/list.html", "Directory")])
    pages["info/list.html"] = page("Directory", [], people[:30])
    pages[""] = page("Department", HEADINGS["office"], [*notes(), ("info/index.html", "General")])
    return {HOME + path: body for path, body in pages.items()}


@pytest.mark.parametrize("description", ["", "home pages of students"])
def test_a_whole_crawl_leaves_a_folder_of_courses_and_finds_the_students(description):
    pages = department()
    students = [url for url in pages if "~" in url]
    topic = Topic(description, [example_from(url, pages[url], None, True) for url in students[30:]])
    crawl, fetched = SimulatedCrawl(Evidence(topic), [HOME]), []
    for _ in range(60):
        fetched.append(url := crawl.choose())
        page, document = PageReader().read(url, 200, {b"content-type": [b"text/html"]}, pages[url])
        relevance = topic.observe(page_profile(document))
        crawl.see(FetchResult(url, relevance, read_clues(page, document, relevance)))
    assert sum(url in students for url in fetched) == 30


def test_the_prior_was_fitted_to_the_present_features():
    assert fitted_prior().features == list(FEATURES)


def test_the_opening_passes_over_a_table_of_facts():
    facts = "Born 3 May 1901 Died 9 June 1980 Spouse Ann Lee Awards Gold Medal Silver Medal Height 180 cm"
    assert Profile.of("Heron", f"{facts}\n{BIRDS[0]}").opening == f"Heron. {BIRDS[0]}"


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
    assert sorted(read) == ["extinct auks", "great auk", "lost auk"]


def test_a_batch_gives_what_each_text_gives_alone():
    texts = ["sea birds", "night train", "", BIRDS[0], Profile.of("Trains", TRAINS[0]).opening]
    assert np.allclose(sentences._run(texts), [sentences._run([text])[0] for text in texts], atol=0.03)
