"""Search for children, who misspell and ask questions."""

from crawlproj.search.filters import Filters
from crawlproj.search.indexing import fresh_index
from crawlproj.search.results import search_for_children
from crawlproj.store.crawls import get_crawl
from tests.search.test_search import A, B, store

SUBJECTS = "Dinosaurs Elephants Frogs Giraffes Whales Volcanoes Penguins Butterflies Pyramids Knights Octopus Hats"
MISSPELT = {
    "Dinosaurs": "dinosor dinasore dynosaurs",
    "Elephants": "elefant elifants elphant",
    "Frogs": "forg frogz FORGS",
    "Giraffes": "jiraf girafe",
    "Volcanoes": "volkano valcanos",
    "Penguins": "pengwin pinguins",
    "Butterflies": "buterfly",
    "Pyramids": "piramid",
    "Octopus": "oktapus",
}


def titles(database, words):
    index = fresh_index(database, get_crawl(database, "test"), progress=False)
    return [result.title for result in search_for_children(database, index, words, Filters(verdict="kept"), 8).results]


def test_misspelt_words_and_questions_find_their_pages(database):
    pages = {name: {"title": name, "text": f"{name} are big."} for name in SUBJECTS.split()}
    pages["weather"] = {"title": "Weather", "text": "Fog can form for days. We eat with a fork in the fort."}
    store(database, {A + name: page | {"verdict": "kept", "grade": 1} for name, page in pages.items()})
    store(database, {B: {"title": "Dinosor", "verdict": "too_hard", "grade": 9}})
    expected = {word: [name] for name, words in MISSPELT.items() for word in words.split()}
    expected |= {q: ["Frogs"] for q in ("what do frogs eat?", "What's a frog's food", "wat do forgs eat", '"-frog')}
    expected |= {"tell me how big elefants get": ["Elephants"], "what do unicorns eat": [], "cats": [], "xqzzy": []}
    assert {words: titles(database, words) for words in expected} == expected


def test_the_easier_of_two_pages_comes_first(database):
    store(database, {
        A: {"title": "Harder", "text": "Frogs jump. Frogs swim.", "verdict": "kept", "grade": 5},
        B: {"title": "Easier", "text": "Frogs jump. Fish swim.", "verdict": "kept", "grade": 1},
    })  # fmt: skip
    assert titles(database, "frogs") == titles(database, "") == ["Easier", "Harder"]
